"""From files to pixels and headers; geometry and heat maps."""
