"""The named parts of a material: its sites, its dopants, its support."""
