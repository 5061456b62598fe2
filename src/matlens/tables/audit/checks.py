"""Checks on a table before any model is fitted. They report; they change nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.symbols import SYMBOLS
from matlens.tables.audit.far_values import find_outliers
from matlens.tables.audit.findings import MAX_DETAILS, Finding, named
from matlens.tables.audit.leaks import find_leaks
from matlens.tables.audit.repeats import find_conflicts
from matlens.tables.inputs.columns import is_identifier
from matlens.tables.inputs.samples import Samples
from matlens.wording import counted, listed

_RARE_BELOW = 3
_SERIOUS_OVERLAP = 0.05


def audit(
    frame: pd.DataFrame,
    samples: Samples,
    y: np.ndarray,
    *,
    target: Feature,
    classify: bool,
    unused: list[str],
    lines: np.ndarray,
    test_samples: Samples | None = None,
) -> list[Finding]:
    """What could spoil a study of these rows, the serious findings first.

    Parameters
    ----------
    frame, samples, y, lines
        The rows that the study uses: all of their columns, their inputs, their target (in its own
        unit, or the places of classes) and their lines in the file.
    unused
        The columns of ``frame`` that are neither inputs nor the target.
    test_samples
        The rows of a test table, encoded with the same layout.
    """
    y = np.asarray(y, dtype=float)
    identities = samples.identities()
    rows = pd.DataFrame({"line": np.asarray(lines)})
    if (formula := samples.layout.roles.formula) in frame:
        rows["formula"] = frame[formula].astype(str).array
    identifiers = [name for name in unused if is_identifier(name, frame[name])]
    others = frame[[name for name in unused if name not in identifiers]]
    findings = [
        *find_leaks(samples, identities, y, target, classify),
        *_test_overlap(samples, test_samples, rows),
        *find_conflicts(rows, identities, y, others, target, classify),
        *find_outliers(rows, samples, None if classify else y, target),
        *_identifiers(frame, samples, identifiers),
        *_misfits(samples, rows),
        *_rare_elements(samples),
    ]
    return sorted(findings, key=lambda finding: not finding.serious)


def _identifiers(frame: pd.DataFrame, samples: Samples, unused: list[str]) -> list[Finding]:
    roles = samples.layout.roles
    used = [
        name for name in (*roles.numbers, *roles.categories) if is_identifier(name, frame[name])
    ]
    if not used and not unused:
        return []
    details = pd.DataFrame({"column": used + unused})
    details["input"] = details.index < len(used)
    if used:
        text = (
            f"The inputs include {listed([named(name) for name in used])}, which seems to number "
            "or name the rows. A model can learn the order of the table from that, and no new "
            "material has it: leave it out."
        )
        return [Finding("identifier", "An identifier is an input", text, details, serious=True)]
    text = f"Not used, as identifiers of rows or sources: {listed([*map(named, unused)])}."
    return [Finding("identifier", "Identifier columns", text, details)]


def _misfits(samples: Samples, rows: pd.DataFrame) -> list[Finding]:
    misfits, pattern = samples.misfits()
    if not misfits.any():
        return []
    details = rows[misfits].sort_values("line").reset_index(drop=True)
    places = [
        f"{row.formula} (line {row.line})" if "formula" in rows else f"line {row.line}"
        for row in details.itertuples()
    ]
    text = (
        f"{counted(len(details), 'row')} did not fit the table's pattern, {pattern}: "
        f"{listed(places)}. Such a row is used, but only the descriptors of its whole formula "
        "are known."
    )
    return [Finding("misfits", "Rows that do not fit the pattern", text, details)]


def _rare_elements(samples: Samples) -> list[Finding]:
    if samples.compositions is None:
        return []
    elements = np.hstack([samples.compositions.elements, samples.dopant_elements])
    counts = np.bincount(elements[elements > 0], minlength=len(SYMBOLS))
    is_rare = (counts > 0) & (counts < _RARE_BELOW)
    if not is_rare.any():
        return []
    rare = sorted(is_rare.nonzero()[0], key=counts.__getitem__)
    symbols = [SYMBOLS[number] for number in rare]
    text = (
        f"{listed(symbols, 10)} {'is' if len(rare) == 1 else 'are each'} in fewer than "
        f"{_RARE_BELOW} rows ({counted(int(is_rare[elements].any(axis=1).sum()), 'row')} in all). "
        "Predictions for such an element rest mostly on its likeness to others."
    )
    details = pd.DataFrame({"element": symbols, "rows": counts[rare]})
    return [Finding("rare_elements", "Rare elements", text, details)]


def _test_overlap(samples: Samples, test: Samples | None, rows: pd.DataFrame) -> list[Finding]:
    if test is None:
        return []
    both = Samples.concatenate([samples, test])
    twins = _training_twins(both.identities(), len(samples))
    exact = twins >= 0
    if both.compositions is not None and both.layout.roles.conditions:
        bare = replace(both, numbers=both.numbers[:, :0], categories=both.categories[:, :0])
        twins = np.where(exact, twins, _training_twins(bare.identities(), len(samples)))
    shared = (twins >= 0).nonzero()[0]
    if not shared.size:
        return []
    same, related = int(exact.sum()), shared.size - int(exact.sum())
    parts = [f"{same:,} with the same inputs as a training row"] if same else []
    parts += [f"{related:,} with a training row's composition but other inputs"] if related else []
    text = (
        f"Of {counted(len(test), 'test row')}, the training table shares {' and '.join(parts)}. "
        "The test scores are likely to be better than those on new materials."
    )
    details = rows.iloc[twins[shared]].rename(columns={"line": "training line"})
    details = details.assign(**{"test row": shared + 1, "same inputs": exact[shared]})
    details = details.head(MAX_DETAILS).reset_index(drop=True)
    serious = same >= _SERIOUS_OVERLAP * len(test)
    return [Finding("test_overlap", "Rows shared with the test table", text, details, serious)]


def _training_twins(identities: np.ndarray, training: int) -> np.ndarray:
    """For each test row, the first training row with its identity, or -1."""
    distinct, first = np.unique(identities[:training], return_index=True)
    return pd.Series(first, distinct).reindex(identities[training:], fill_value=-1).to_numpy()
