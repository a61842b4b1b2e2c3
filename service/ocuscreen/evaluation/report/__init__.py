"""The validation report: its figures, its plots and its page."""
