"""The phosphor paper."""
