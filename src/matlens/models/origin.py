"""What a model remembers of the study that made it."""

from typing import Any

from matlens.storage.protection import TableMark, table_marks
from matlens.storage.records import record


@record("origin")
class Origin:
    """The study's tables, and whether the model failed to beat the baseline there."""

    tables: tuple[TableMark, ...] = ()
    failed_baseline: bool = False

    @staticmethod
    def of(results: dict[str, Any], beats_baseline: bool = True) -> "Origin":
        """From a study's results, which judge its best model, and the verdict on this one."""
        return Origin(
            tuple(table_marks(results)), not (beats_baseline and results["beats_baseline"])
        )
