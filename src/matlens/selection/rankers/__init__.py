"""Ways of ordering descriptors from the most useful."""
