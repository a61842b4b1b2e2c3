"""From OCT B-scans to biomarkers, a stage of AMD and findings."""
