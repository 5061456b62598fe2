"""The property to be modelled, between the user's values and the numbers that models fit."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.audit.outliers import wild_values
from matlens.tables.inputs.encoding import bounded_numbers, label_texts
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.cells import is_blank, to_numbers

# A logarithm is fitted when these ratios part the values, less these shares at either end.
_SPANS_FOR_LOG = {0.02: 1000, 0.1: 50}
# More zeros than this share are a finding, not a few readings under a limit of detection.
_STRAY_ZEROS = 0.05


@record("target")
class Target:
    """``classes`` are the negative and the positive label; ``log`` fits natural logarithms."""

    feature: Feature
    classes: tuple[Any, Any] | None = None
    log: bool = False
    cut: float = 0.5

    @property
    def classify(self) -> bool:
        """Whether the target has two classes."""
        return self.classes is not None

    def to_fitted(self, values: np.ndarray) -> np.ndarray:
        """From the user's unit to the scale on which models are fitted."""
        return np.log(values) if self.log else values

    def to_shown(self, values: np.ndarray) -> np.ndarray:
        """From the fitted scale to the user's unit."""
        return np.exp(np.minimum(values, 700.0)) if self.log else values

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """The positive class where the probability is above ``cut``, else the negative."""
        return np.asarray(np.array(self.classes)[(probabilities > self.cut).astype(int)])

    def read(self, column: pd.Series) -> tuple[np.ndarray, dict[int, str]]:
        """Values in the user's unit (0 or 1 for classes), NaN if unusable, and why if not blank."""
        if self.classes is None:
            values, reasons = to_numbers(column) if self.log else bounded_numbers(column)
            for row in (self.log & (values <= 0)).nonzero()[0].tolist():
                reasons[row] = (
                    f"{values[row]:g} has no logarithm. Use {option('log_target', False)} to keep "
                    "it."
                )
        else:
            keys = _class_keys(column)
            negative, positive = _class_keys(pd.Series(self.classes, dtype=object))
            values = np.where(keys == positive, 1.0, np.where(keys == negative, 0.0, np.nan))
            reasons = {
                row: f"{column.iloc[row]!r} is neither {self.classes[0]} nor {self.classes[1]}."
                for row in (np.isnan(values) & (keys != "")).nonzero()[0].tolist()
            }
        values = values.copy()
        values[list(reasons)] = np.nan
        return values, {row: f"{column.name}: {reason}" for row, reason in reasons.items()}


def find_target(column: pd.Series, log: bool | None = None, positive: object = None) -> Target:
    """Decide the task: two values are classes, and any other numbers are regressed.

    With ``log`` None, `wants_logarithm` decides.
    """
    header = str(column.name)
    feature = Feature(*unit_of(header), column=header)
    filled = column[~is_blank(column)]
    numbers, unreadable = to_numbers(filled.rename(None))
    numeric = 2 * len(unreadable) < len(filled)
    if numeric:
        filled = filled[~np.isnan(numbers)]
    keys = pd.Series(_class_keys(filled))
    firsts = keys.drop_duplicates()
    if len(firsts) == 2:
        order = np.argsort(
            numbers[~np.isnan(numbers)][firsts.index] if numeric else firsts.to_numpy()
        )
        classes = [_usual_label(filled[(keys == key).to_numpy()]) for key in firsts.iloc[order]]
        if log:
            raise MatlensError(f"{header!r} has two classes, so leave out {option('log_target')}.")
        return Target(feature, _positive_last(classes, positive, header))
    if len(firsts) < 2:
        held = f"only the value {_plain_label(filled.iloc[0])!r}" if len(firsts) else "no values"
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
    if not numeric:
        shown = ", ".join(map(repr, pd.Series(label_texts(filled)).value_counts().index[:5]))
        raise MatlensError(
            f"The target {header!r} has {len(firsts)} different labels ({shown}). matlens models "
            "numbers or two classes: merge the labels into two, or choose another "
            f"{option('target')}."
        )
    if positive is not None:
        raise MatlensError(
            f"{header!r} has more than two values, so leave out {option('positive')}."
        )
    return Target(
        feature, None, wants_logarithm(numbers[~np.isnan(numbers)]) if log is None else bool(log)
    )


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


def _positive_last(classes: list[Any], positive: object, header: str) -> tuple[Any, Any]:
    first, second, wanted = _class_keys(pd.Series([*classes, positive], dtype=object))
    if positive is None or wanted == second:
        return classes[0], classes[1]
    if wanted == first:
        return classes[1], classes[0]
    raise MatlensError(
        f"{option('positive')} {positive!r} is not a value of {header!r}. Use {classes[0]} or "
        f"{classes[1]}.",
        positive=classes,
    )


def _class_keys(column: pd.Series) -> np.ndarray:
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
