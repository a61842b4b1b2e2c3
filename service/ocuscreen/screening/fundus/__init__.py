"""The pipeline for fundus photographs."""
