"""Visual fields: an estimate from the optic disc, a forecast, and their back-tests."""
