"""Running saved models over many candidates."""
