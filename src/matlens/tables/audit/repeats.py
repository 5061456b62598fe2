"""Rows with the same inputs and different targets: the noise floor, and what explains it."""

import re

import numpy as np
import pandas as pd
from scipy import special

from matlens.chemistry.descriptors.feature import Feature
from matlens.spelling import option
from matlens.tables.audit.findings import MAX_DETAILS, Finding, named
from matlens.tables.inputs.columns import formula_columns
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.cells import holds_numbers, is_blank, to_numbers
from matlens.wording import amount, counted, listed

_MOST_ROWS = 20_000
_SERIOUS_FLOOR = 0.25
_LEAST_EXPLAINED = 0.15
_SIGNIFICANCE = 0.01
# Another outcome follows the target closely too, but would leak it. So only a header that plainly
# names a setting is offered as an input: "test temperature", and not "Curie temperature".
_SETTING = re.compile(
    r"(?i)\btest|measur(ement|ing)|anneal|sinter|calcin|temper(ing|ed)|\bage?ing|process|synthes"
    r"|method|route|treatment|atmosphere|excitation (source|wavelength)|strain rate"
    r"|^\W*(T|P|pH|temp\w*|pressure|time|humidity|frequency)\W*$"
)


def find_conflicts(
    rows: pd.DataFrame,
    identities: np.ndarray,
    y: np.ndarray,
    unused: pd.DataFrame,
    target: Feature,
    classify: bool,
) -> list[Finding]:
    """The conflicts among repeated inputs, and the ``unused`` columns that would explain them."""
    repeated = np.flatnonzero(np.bincount(identities)[identities] > 1)
    groups = pd.factorize(identities[repeated])[0]
    by_group = pd.Series(y[repeated]).groupby(groups)
    summary = by_group.agg(["size", "min", "median", "max"])
    differs = (summary["max"] - summary["min"]).to_numpy() > 1e-9 * abs(y).max()
    if not differs.any():
        return []
    # No model can beat each group's own median, or its commonest class.
    if classify:
        missed = float(len(groups) - by_group.value_counts().groupby(level=0).max().sum())
        share = missed / (len(y) - np.unique(y, return_counts=True)[1].max())
    else:
        missed = float(abs(y[repeated] - summary["median"].to_numpy()[groups]).sum())
        share = missed / float(abs(y - np.median(y)).sum())
    what = "a composition and all other inputs" if "formula" in rows else "the same inputs"
    text = (
        f"{counted(int(summary['size'][differs].sum()), 'row')}, in "
        f"{counted(int(differs.sum()), 'group')}, repeat {what} with conflicting values of "
        f"{target.name.removesuffix('.')}. "
        f"{_floor(missed, repeated.size, len(y), target, classify)}"
    )
    details = _conflict_table(rows.iloc[repeated], groups, summary[differs])
    if classify and y.max() > 1:
        details = details.drop(columns=["lowest", "median", "highest"])
    conflicts = Finding("conflicts", "Conflicting repeats", text, details, share > _SERIOUS_FLOOR)
    sample = groups < max(1, len(summary) * _MOST_ROWS // repeated.size)
    chosen = repeated[sample]
    return [conflicts, *_explaining_columns(unused.iloc[chosen], groups[sample], y[chosen], share)]


def _floor(missed: float, repeated: int, total: int, target: Feature, classify: bool) -> str:
    if classify:
        return (
            f"This is a noise floor: any model gets at least {counted(round(missed), 'row')} "
            f"({missed / total:.1%}) wrong."
        )
    return (
        f"This is a noise floor: no model's mean absolute error can be below "
        f"{amount(missed / repeated, target.unit)} on the repeated rows, or "
        f"{amount(missed / total, target.unit)} over the whole table."
    )


def _conflict_table(rows: pd.DataFrame, groups: np.ndarray, summary: pd.DataFrame) -> pd.DataFrame:
    worst = (summary["max"] - summary["min"]).nlargest(MAX_DETAILS).index
    members = rows[np.isin(groups, worst)].groupby(groups[np.isin(groups, worst)])
    table = summary.loc[worst].set_axis(["rows", "lowest", "median", "highest"], axis=1)
    table["lines"] = members["line"].agg(lambda lines: listed([str(line) for line in lines], 8))
    if "formula" in rows:
        table.insert(0, "formula", members["formula"].first())
    return table.reset_index(drop=True)


def _explaining_columns(
    unused: pd.DataFrame, groups: np.ndarray, y: np.ndarray, floor_share: float
) -> list[Finding]:
    shares = {}
    # A second formula only names the rows, and cannot be an input.
    for name, column in unused.drop(columns=formula_columns(unused)).items():
        if not _SETTING.search(unit_of(str(name))[0].replace("_", " ")):
            continue
        share, chance = _explained(column, groups, y)
        if share >= _LEAST_EXPLAINED and chance * unused.shape[1] < _SIGNIFICANCE:
            shares[str(name)] = share
    if not shares:
        return []
    best, *others = names = sorted(shares, key=lambda name: -shares[name])
    bare = unit_of(best)[0]
    column = bare if [unit_of(name)[0] for name in unused].count(bare) == 1 else best
    remedy = option("feature", column, f'"{column}"')
    text = (
        f"The unused column {named(best)} accounts for {shares[best]:.0%} of the variance among "
        f"the repeats. Make it an input with {remedy}."
    )
    if others:
        text += f" Also related: {listed([f'{named(o)} ({shares[o]:.0%})' for o in others], 3)}."
    details = pd.DataFrame({"column": names, "share explained": [shares[name] for name in names]})
    serious = floor_share > _SERIOUS_FLOOR
    title = "An unused column explains repeats"
    return [Finding("explaining_column", title, text, details, serious)]


def _explained(column: pd.Series, groups: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The share of the variance within groups that a column explains, and its p-value."""
    known = ~is_blank(column)
    is_numeric = holds_numbers(column)
    if is_numeric:
        values = to_numbers(column)[0]
        known = np.isfinite(values)
    if known.sum() < 4:
        return 0.0, 1.0
    total = (_centred(y, groups) ** 2).sum()
    groups, y = pd.factorize(groups[known])[0], y[known]
    within = _centred(y, groups)
    freedom = len(y) - groups.max() - 1
    codes = pd.factorize(values[known] if is_numeric else column[known].astype(str))[0]
    # Either one effect for all groups (a trend, or a shift per label), or one for each.
    cells = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    fits = [(_centred(y, cells), cells.max() - groups.max())]
    if is_numeric:
        ranks = pd.Series(values[known]).rank().to_numpy()
        fits += [_common_effect(x[:, None], groups, within) for x in (values[known], ranks)]
    elif codes.max() < 20:
        fits.append(_common_effect(np.eye(codes.max() + 1)[codes], groups, within))
    tests = [_f_test(within, residuals, spent, freedom) for residuals, spent in fits]
    share, chance = max(tests, key=lambda test: (test[1] < _SIGNIFICANCE / 10, test[0]))
    return (share * (within**2).sum() / total if total else 0.0), chance * len(tests)


def _common_effect(
    design: np.ndarray, groups: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, int]:
    centred = np.column_stack([_centred(column, groups) for column in design.T])
    # Centring a column that is constant within groups leaves only rounding.
    centred[abs(centred) < 1e-12 * abs(design).max()] = 0
    effects, _, rank, _ = np.linalg.lstsq(centred, within, rcond=1e-9)
    return within - centred @ effects, int(rank)


def _f_test(
    within: np.ndarray, residuals: np.ndarray, spent: int, freedom: int
) -> tuple[float, float]:
    """The adjusted R² of a fit with ``spent`` parameters, and the chance of so good a fit."""
    total, left = float(within @ within), freedom - spent
    # With few rows left over, copies of one row would make any fit look perfect.
    if total == 0 or spent < 1 or left < max(2, freedom / 4):
        return 0.0, 1.0
    unexplained = min(1.0, float(residuals @ residuals) / total)
    return 1 - unexplained * freedom / left, float(
        special.betainc(left / 2, spent / 2, unexplained)
    )


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]
