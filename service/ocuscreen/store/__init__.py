"""Tables, queries and image files."""
