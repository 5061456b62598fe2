"""What a model remembers of the study that made it."""

from typing import Any

from matlens.protection import TableMark, table_marks
from matlens.records import record


@record("origin")
class Origin:
    """The study's tables, and whether the model lost to its baseline. Empty without a study."""

    tables: tuple[TableMark, ...] = ()
    failed_baseline: bool = False

    @staticmethod
    def of(results: dict[str, Any], beats_baseline: bool = True) -> "Origin":
        """From a study's results, which judge its best model, and the verdict on this one."""
        return Origin(
            tuple(table_marks(results)), not (beats_baseline and results["beats_baseline"])
        )

    def cautions(self, kind: str, target: str) -> list[str]:
        """What must be said beside the model's predictions."""
        return [
            f"In its study, the {kind} model of {target} did not beat the baseline by more than "
            "chance allows. Do not rely on these predictions."
        ] * self.failed_baseline
