"""Running, checkpointing and saving a study, and its verdict."""
