"""The band-gap paper's method: explanation-guided selection over repeated random splits."""
