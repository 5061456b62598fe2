"""Running, checkpointing and saving a study; screening candidates."""
