"""What a clinician does with a screening: the worklist, signing, and the release of results."""
