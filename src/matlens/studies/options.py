"""What a study is asked to do."""

import dataclasses
from typing import Literal, get_args

from matlens.chemistry.formulas.definitions import Define
from matlens.errors import MatlensError
from matlens.models.contract import Effort
from matlens.models.kinds import KINDS, METHODS
from matlens.option_checks import check_choice, check_whole
from matlens.spelling import current_spelling, option
from matlens.tables.inputs.pairs import Pairs, as_pairs
from matlens.tables.inputs.roles import Names, as_list
from matlens.tables.inputs.target import Task
from matlens.tables.opening import Table
from matlens.validation.splits import SplitKind

_CHOICES = {
    "model": tuple(KINDS),
    "method": tuple(METHODS),
    "task": get_args(Task),
    "effort": get_args(Effort),
    "split": get_args(SplitKind),
    "basis": ("atomic", "weight"),
}


@dataclasses.dataclass(frozen=True)
class Options:
    """The options of ``matlens fit`` that decide the result."""

    target: Names = None
    formula: str | None = None
    feature: Names = None
    all_columns: bool = False
    ignore: Names = None
    dopant: Names = None
    dopant_charge: Names = None
    dopant_amount: Names = None
    basis: Literal["atomic", "weight"] | None = None
    balance: str | None = None
    define: Define = None
    pair: Pairs = None
    task: Task | None = None
    log_target: bool | None = None
    positive: str | float | None = None
    sheet: str | None = None
    encoding: str | None = None
    model: Names = None
    method: str | None = None
    max_terms: int | None = None
    max_variables: int | None = None
    max_features: int | None = None
    effort: Effort = "normal"
    split: SplitKind | None = None
    group: str | None = None
    folds: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            # Columns of a DataFrame, NumPy numbers and the like become what JSON can hold.
            if hasattr(value := getattr(self, field.name), "tolist"):
                object.__setattr__(self, field.name, value.tolist())
        if self.pair:
            object.__setattr__(self, "pair", as_pairs(self.pair))
        for name, choices in _CHOICES.items():
            for value in as_list(getattr(self, name)):
                check_choice(name, value, choices)
        check_whole("folds", self.folds, 2, 100)
        check_whole("seed", self.seed, 0, 2**31 - 1)
        if self.log_target not in (None, True, False):
            raise MatlensError(f"log_target is {self.log_target!r}. Use True, False or None.")
        if self.method and self.model:
            raise MatlensError(
                f"{option('method')} fits only that paper's model. Leave out {option('model')}."
            )
        for name, most in self.limits:
            check_whole(name, most, 1)
            if name not in {KINDS[kind].limit for kind in self.kinds}:
                raise MatlensError(
                    f"{option(name)} is for a model that is not fitted. Leave it out."
                )
        if self.split and self.group:
            raise MatlensError(
                f"{option('split')} and {option('group')} both say how to make folds. Give only "
                "one."
            )

    @property
    def kinds(self) -> list[str]:
        """The models to fit, the most readable first."""
        named = [METHODS[self.method].kind] if self.method else as_list(self.model)
        return [kind for kind in KINDS if not named or kind in named]

    @property
    def limits(self) -> tuple[tuple[str, int], ...]:
        """Each `Kind.limit` that is set, with its value."""
        given = [(kind.limit, getattr(self, kind.limit)) for kind in KINDS.values() if kind.limit]
        return tuple((name, most) for name, most in given if most is not None)

    def changed(self) -> dict[str, object]:
        """The options that differ from their defaults."""
        fields = dataclasses.fields(self)
        values = {field.name: getattr(self, field.name) for field in fields}
        return {f.name: values[f.name] for f in fields if values[f.name] not in (f.default, [], ())}

    def command(self, table: Table, test: Table | None) -> str:
        """What repeats the study, in the face that ran it."""
        names = [given.name if given.path else "" for given in (table, test) if given]
        return current_spelling().study(names[0], names[1] if test else None, self.changed())
