"""The property to be modelled, between the user's values and the numbers that models fit."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.audit.outliers import wild_values
from matlens.tables.inputs.encoding import bounded_numbers, label_texts
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.bound_cells import split_bounds
from matlens.tables.reading.cells import is_blank, to_numbers

Task = Literal["classes", "values"]
# A class with fewer rows is set aside; in a table too small for that, one with fewer than the next.
ROWS_TO_LEARN, FEWEST_PER_CLASS = 5, 3
MOST_CLASSES = 20
TOO_RARE = "is too rare a class to learn"
_FEW_VALUES = 10
# A logarithm is fitted when these ratios part the values, less these shares at either end.
_SPANS_FOR_LOG = {0.02: 1000, 0.1: 50}
# More zeros than this share are a finding, not a few readings under a limit of detection.
_STRAY_ZEROS = 0.05


@record("target")
class Target:
    """What is predicted. A row's measured value is a number, or its class's place in ``classes``.

    Attributes
    ----------
    classes : of two, the negative and then the positive
    log : whether natural logarithms are fitted
    cut : see `matlens.validation.scores.class_cut`
    set_aside : the labels that were too rare to learn
    least_positive : with ``log``, a zero counts as a bound below this value
    """

    feature: Feature
    classes: tuple[Any, ...] | None = None
    log: bool = False
    cut: float | np.ndarray = 0.5
    set_aside: tuple[Any, ...] = ()
    least_positive: float = 0.0

    @property
    def classify(self) -> bool:
        """Whether the target has classes."""
        return self.classes is not None

    @property
    def multiclass(self) -> tuple[str, ...]:
        """The names of three or more classes; empty for two classes, and for numbers."""
        return tuple(map(str, self.classes)) if self.classes and len(self.classes) > 2 else ()

    def against_rest(self, place: int) -> "Target":
        """The two-class target that asks whether a row is of this one of `multiclass`."""
        name = self.multiclass[place]
        return Target(self.feature, (f"not {name}", name))

    def place_of(self, label: object) -> int | None:
        """Which of ``classes`` a user means, however it is typed; None if none."""
        *keys, wanted = class_keys(pd.Series([*(self.classes or ()), label], dtype=object))
        return keys.index(wanted) if wanted in keys else None

    def to_fitted(self, values: np.ndarray) -> np.ndarray:
        """From the user's unit to the scale on which models are fitted."""
        return np.log(values) if self.log else values

    def to_shown(self, values: np.ndarray) -> np.ndarray:
        """From the fitted scale to the user's unit."""
        return np.exp(np.minimum(values, 700.0)) if self.log else values

    def labels(self, places: np.ndarray) -> np.ndarray:
        """The classes at these places."""
        mixed = len({isinstance(label, str) for label in self.classes or ()}) > 1
        return np.asarray(np.array(self.classes, object if mixed else None)[places.astype(int)])

    def read(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        """Measured values, NaN if unusable; their sides; and why each is unusable, if not blank.

        A bound's value is its limit. Its side is −1 if the truth lies below that, and 1 if above.
        """
        if self.classes is None:
            values, sides, reasons = self._read_numbers(column)
        else:
            known = class_keys(pd.Series([*self.classes, *self.set_aside], dtype=object))
            keys = class_keys(column)
            places, sides = pd.Index(known).get_indexer(keys), np.zeros(len(keys), np.int8)
            values = np.where((places >= 0) & (places < len(self.classes)), places, np.nan)
            whys = f"{TOO_RARE}.", f"is neither {' nor '.join(map(str, self.classes))}."
            reasons = {
                row: f"{_plain_label(column.iloc[row])!r} {whys[int(places[row] < 0)]}"
                for row in (np.isnan(values) & (keys != "")).nonzero()[0].tolist()
            }
        values = values.copy()
        values[list(reasons)] = np.nan
        return values, sides, {row: f"{column.name}: {reason}" for row, reason in reasons.items()}

    def without_rare(self, measured: np.ndarray) -> "Target":
        """This target with the classes set aside of which ``measured`` has too few to learn."""
        if not (self.classes and self.multiclass):
            return self
        rare = rare_classes(measured, len(self.classes))
        labels = np.array(self.classes, dtype=object)
        aside = (*self.set_aside, *labels[rare])
        return replace(self, classes=tuple(labels[~rare]), set_aside=aside) if rare.any() else self

    def _read_numbers(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        limits, sides = split_bounds(column)
        values, reasons = to_numbers(limits) if self.log else bounded_numbers(limits)
        if self.log:
            zeros = (values == 0) & (sides <= 0)
            values, sides = (
                np.where(zeros, self.least_positive, values),
                sides | -zeros.astype("i1"),
            )
            for row in (values <= 0).nonzero()[0].tolist():
                reasons[row] = (
                    f"{values[row]:g} has no logarithm. Use {option('log_target', False)} to keep "
                    "it."
                )
        return values, sides, reasons


def find_target(
    column: pd.Series, log: bool | None = None, positive: object = None, task: Task | None = None
) -> Target:
    """Decide the task, unless it is given: labels or two values are classes, and other numbers not.

    With ``log`` None, `wants_logarithm` decides.
    """
    header = str(column.name)
    feature = Feature(*unit_of(header), column=header)
    filled = column[~is_blank(column)].rename(None)
    limits, sides = split_bounds(filled)
    numbers = to_numbers(limits)[0]
    # Without measured values beside them, "<5" and ">5" are the names of classes.
    if task != "values" and len(np.unique(numbers[(sides == 0) & ~np.isnan(numbers)])) < 3:
        numbers = np.where(sides, np.nan, numbers)
    is_number = ~np.isnan(numbers)
    numeric = 2 * is_number.sum() > len(filled)
    if numeric and task != "classes":
        filled, numbers = filled[is_number], numbers[is_number]
    distinct = len(np.unique(numbers) if numeric and task != "classes" else set(class_keys(filled)))
    if distinct < 2:
        held = f"only the value {_plain_label(filled.iloc[0])!r}" if distinct else "no values"
        blanks = (
            " Cells that are empty, or say NA or -, count as not measured; if those are the other "
            "class, give it a name."
        )
        raise MatlensError(
            f"The target {header!r} has {held}: it is constant, or has one class, so there is "
            f"nothing to learn. Choose another column with {option('target')}."
            + blanks
            * (0 < len(filled) < len(column))
        )
    if task == "values" and not numeric:
        raise MatlensError(
            f"Most cells of {header!r} are not numbers, such as {filled[~is_number].iloc[0]!r}. "
            f"Leave out {option('task')} to take them as classes."
        )
    if task == "classes" or not numeric or (distinct == 2 and not task):
        if log:
            raise MatlensError(f"{header!r} has classes, so leave out {option('log_target')}.")
        return _with_positive(_find_classes(feature, filled, numbers), positive)
    if positive is not None:
        raise MatlensError(f"{header!r} is not two classes, so leave out {option('positive')}.")
    return numeric_target(feature, numbers, wants_logarithm(numbers) if log is None else bool(log))


def numeric_target(feature: Feature, values: np.ndarray, log: bool) -> Target:
    """The target for these numbers."""
    positive = values[(values > 0) & ~wild_values(values)] if log else values[:0]
    return Target(feature, log=log, least_positive=float(min(positive, default=0.0)))


def rare_classes(measured: np.ndarray, count: int) -> np.ndarray:
    """Which of ``count`` classes have too few rows to learn; none if that would not leave two."""
    sizes = np.bincount(measured.astype(int), minlength=count)
    enough = [least for least in (ROWS_TO_LEARN, FEWEST_PER_CLASS) if (sizes >= least).sum() >= 2]
    return np.asarray(sizes < max(enough, default=0))


def may_be_codes(values: np.ndarray) -> bool:
    """Whether values are a few whole numbers that repeat, as the codes of classes are."""
    distinct = np.unique(values)
    return bool(0 < len(distinct) <= min(_FEW_VALUES, len(values) / 2) and not (distinct % 1).any())


def wants_logarithm(values: np.ndarray) -> bool:
    """Whether values span orders of magnitude, and all but a few zeros are positive.

    The bulk must be wide too, so that neither a placeholder nor a few values near zero decide.
    """
    values = values[~wild_values(values)]
    positive = np.sort(values[values > 0])
    zeros = len(values) - len(positive)
    if len(positive) < 3 or values.min() < 0 or zeros > max(1, _STRAY_ZEROS * len(values)):
        return False
    return all(
        # Whole decades are common, and a rounding error must not tip them.
        positive[-1 - end] / positive[end] > ratio * (1 - 1e-9)
        for share, ratio in _SPANS_FOR_LOG.items()
        for end in [max(1, int(share * len(positive)))]
    )


def _find_classes(feature: Feature, cells: pd.Series, numbers: np.ndarray) -> Target:
    """Numbers in rising order, then any words in the order of the alphabet."""
    keys = class_keys(cells)
    order = pd.DataFrame({"number": numbers, "key": keys}).sort_values(["number", "key"])
    ordered = pd.Index(order["key"].unique())
    places = ordered.get_indexer(keys)
    rare = rare_classes(places, len(ordered))
    if (~rare).sum() > MOST_CLASSES or rare[places].mean() > 0.5:
        shown = ", ".join(map(repr, pd.Series(label_texts(cells)).value_counts().index[:5]))
        raise MatlensError(
            f"The target {feature.key!r} has {len(ordered):,} different labels ({shown}) in "
            f"{len(cells):,} rows. matlens learns up to {MOST_CLASSES} classes of {ROWS_TO_LEARN} "
            f"rows or more: merge the labels, or choose another {option('target')}."
        )
    labels = tuple(_usual_label(own) for _, own in cells.groupby(places))
    return Target(feature, labels).without_rare(places)


def _with_positive(target: Target, positive: object) -> Target:
    header, classes = target.feature.key, target.classes or ()
    if positive is None:
        return target
    if target.multiclass:
        raise MatlensError(
            f"{header!r} has {len(classes)} classes, and each gets its probability. Leave out "
            f"{option('positive')}."
        )
    if (place := target.place_of(positive)) is None:
        raise MatlensError(
            f"{option('positive')} {positive!r} is not a value of {header!r}. Use {classes[0]} or "
            f"{classes[1]}.",
            positive=list(classes),
        )
    return replace(target, classes=(classes[1 - place], classes[place]))


def class_keys(column: pd.Series) -> np.ndarray:
    """Text that is equal for one class however it is typed: 1, "+1" and 1.0, or TRUE and true."""
    codes, texts = pd.factorize(label_texts(column.astype(object)))
    numbers, _ = to_numbers(pd.Series(texts, dtype=object))
    keys = [
        text.casefold() if np.isnan(number) else repr(number + 0.0)
        for text, number in zip(texts, numbers.tolist(), strict=True)
    ]
    return np.array(keys, dtype=object)[codes]


def _usual_label(cells: pd.Series) -> Any:
    """The commonest spelling of a class, whichever row comes first."""
    counts = cells.value_counts()
    return max(map(_plain_label, counts.index[counts == counts.max()]), key=repr)


def _plain_label(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if isinstance(cell, bool | int | float) else str(cell).strip()
