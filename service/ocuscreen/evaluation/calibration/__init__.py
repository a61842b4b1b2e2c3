"""Fits temperatures, thresholds and bands of uncertainty to labelled images."""
