"""All that is known of earlier formats: how each one's content becomes the next one's.

A step changes one type of record in place. Steps see plain content, never today's classes, so
they stay right as the code moves on. Inner records are migrated before those that hold them, and
the steps of one type run in the order written.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from matlens.storage.records import Plain, map_records

Step = Callable[[Plain], None]


class Migration:
    """A function from one format's plain content to the next one's."""

    def __init__(self) -> None:
        self._steps: dict[str, list[Step]] = defaultdict(list)

    def step(self, name: str) -> Callable[[Step], None]:
        """Apply the decorated function to every record that was saved under ``name``."""
        return self._steps[name].append

    def __call__(self, content: Any) -> Any:
        return map_records(content, self._apply)

    def _apply(self, saved: Plain) -> Plain:
        for step in self._steps.get(saved.name, []):
            step(saved)
        return saved


from_1 = Migration()
MIGRATIONS = {1: from_1}


def migrate(content: Any, number: int) -> Any:
    """Bring the plain content of format ``number`` up to the current format."""
    for earlier in range(number, len(MIGRATIONS) + 1):
        content = MIGRATIONS[earlier](content)
    return content


@from_1.step("results")
def _raise_format(results: Plain) -> None:
    results["summary"]["format"] = 2
