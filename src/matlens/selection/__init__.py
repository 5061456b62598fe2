"""Choosing descriptors: redundancy, rankers, stability and size."""
