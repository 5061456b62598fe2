"""Messages name an option, and the face that is in use spells it: by default, as Python does.

An option is spelled as its sentence is made. No finished text is searched, so nothing that a user
wrote can be taken for an option.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar


class Spelling:
    """Options as Python's keywords. Another face overrides the methods."""

    def option(self, name: str, value: object, typed: str | None) -> str:
        """See `option`."""
        return f"`{name}`" if value is None else f"{name}={_literal(value)}"

    def study(self, table: str, test: str | None, options: Mapping[str, object]) -> str:
        """What repeats a study. A table is given by its name, which is empty for a DataFrame."""
        words = [_literal(table) if table else "table"]
        words += [self.option(name, value, None) for name, value in options.items()]
        if test is not None:
            words.append(f"test={_literal(test) if test else 'test'}")
        return f"matlens.study({', '.join(words)})"


_spelling: ContextVar[Spelling | None] = ContextVar("spelling", default=None)


def current_spelling() -> Spelling:
    """That of the face in use."""
    return _spelling.get() or Spelling()


@contextmanager
def spelled_by(spelling: Spelling) -> Iterator[None]:
    """Spell options this way inside the block, and in the threads of `map_threads`."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def option(name: str, value: object = None, typed: str | None = None) -> str:
    """An option for a message. Call this as the message is made, never on import.

    Parameters
    ----------
    name : str
        Its Python keyword.
    value : optional
        Its value in Python, with ``...`` for what the user must fill in.
    typed : str, optional
        How to show that value where it is typed as plain text, if not simply as it is.
    """
    return current_spelling().option(name, value, typed)


def _literal(value: object) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case (low, high):
            return f"({_literal(low)}, {_literal(high)})"
        case dict():
            return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return "..." if value is ... else repr(value)
