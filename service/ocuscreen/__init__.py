"""Eye screening for hospitals: photographs in, triaged results out."""

__version__ = "0.1.0"
