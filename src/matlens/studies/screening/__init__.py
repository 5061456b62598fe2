"""Running models over many candidates, to choose what to make next."""
