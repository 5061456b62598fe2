"""The band-gap paper."""
