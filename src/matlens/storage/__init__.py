"""Records, the file format, its migrations, and safe writing."""
