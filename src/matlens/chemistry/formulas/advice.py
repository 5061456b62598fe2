"""Errors that suggest a spelling, and the check that the spelling can be read."""

from collections.abc import Callable

from matlens.errors import FormulaError

_MOST_FAULTS = 3


class Misspelling(FormulaError):
    """A fault that other ``spellings`` may mend. They take the place of {} in ``advice``."""

    def __init__(self, fault: str, cause: str, advice: str, *spellings: str) -> None:
        listed = " or ".join(f"'{spelling}'" for spelling in spellings)
        super().__init__(f"{fault}. {advice.format(listed)}", cause)
        self.fault, self.advice, self.spellings = fault, advice, spellings


def with_working_advice(
    error: FormulaError, read: Callable[[str], object], faults: int = 1
) -> FormulaError:
    """The error with only spellings that ``read`` takes; if there is none, with the next fault."""
    if not isinstance(error, Misspelling):
        return error
    working, refusals = [], []
    for spelling in error.spellings:
        try:
            read(spelling)
            working.append(spelling)
        except FormulaError as refusal:
            refusals.append(refusal)
    if working:
        return Misspelling(error.fault, error.cause, error.advice, *working)
    if faults == _MOST_FAULTS or refusals[0].cause == error.cause:
        return FormulaError(
            f"{error.fault}. Write element symbols and amounts, as in 'Fe2O3'.", error.cause
        )
    following = with_working_advice(refusals[0], read, faults + 1)
    return FormulaError(f"{error.fault}; also, {following}", error.cause)
