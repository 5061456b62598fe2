"""The next samples to make, from the table alone."""
