"""Commands, progress and messages: the only part that prints."""
