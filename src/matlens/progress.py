"""What a face can say of work in progress."""


def seconds_left(elapsed: float, done: float) -> float:
    """How much longer work will take, of which the share ``done`` took ``elapsed`` seconds."""
    return elapsed * (1 / done - 1)
