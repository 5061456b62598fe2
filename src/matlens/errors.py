"""Errors that a user can mend. The command line shows them without a traceback."""

from collections.abc import Iterable


class MatlensError(ValueError):
    """Bad input. The message names the place, the value and the remedy.

    ``asks`` holds the options whose value would mend it, each with its choices (none if any text
    will do), so that a form can put them as questions.
    """

    def __init__(self, message: str, **asks: Iterable[object]) -> None:
        super().__init__(message)
        self.asks = {name: tuple(choices) for name, choices in asks.items()}


class FormulaError(MatlensError):
    """Text that does not fix a composition.

    ``cause`` is the kind of fault in a few words, the same for every text that has it.
    """

    def __init__(self, message: str, cause: str = "not a formula") -> None:
        super().__init__(message)
        self.cause = cause


def quoted(value: object) -> str:
    """A user's value for a message: in quotes, on one line and cut short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
