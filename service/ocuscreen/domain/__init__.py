"""The values that every other layer speaks in."""
