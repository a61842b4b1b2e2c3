"""Accept, screen and deliver: once each, for every way in."""
