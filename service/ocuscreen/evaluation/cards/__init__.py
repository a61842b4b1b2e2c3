"""Model cards, written from what each bundle records."""
