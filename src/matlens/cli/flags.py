"""Options as the command line spells them."""

import shlex
from collections.abc import Mapping, Sequence

from matlens.spelling import Spelling


class Flags(Spelling):
    """``--basis weight`` for Python's ``basis="weight"``."""

    def option(self, name: str, value: object, typed: str | None) -> str:
        flag = name.replace("_", "-")
        if typed is not None:
            return f"--{flag} {typed}"
        if value is None or isinstance(value, bool):
            return f"--no-{flag}" if value is False else f"--{flag}"
        if isinstance(value, dict):
            value = [f"{key}={setting}" for key, setting in value.items()]
        if isinstance(value, list) and value and isinstance(value[0], list | tuple):
            return " ".join(f"--{flag} {shlex.join(map(str, words))}" for words in value)
        texts = map(str, value if isinstance(value, list | tuple) else [value])
        return " ".join(
            f"--{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}" for text in texts
        )

    def study(self, table: str, test: str | None, options: Mapping[str, object]) -> str:
        return self.command("fit", [table], {**options, "test": test} if test else options)

    def command(self, name: str, arguments: Sequence[str], options: Mapping[str, object]) -> str:
        """A whole line, for a shell."""
        flags = [self.option(key, value, None) for key, value in options.items()]
        return " ".join(["matlens", name, *map(shlex.quote, arguments), *flags])
