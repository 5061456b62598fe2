"""The function that fits each kind of model."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from matlens.models.contract import Fit, Settings
from matlens.models.model import ModelKind
from matlens.models.wild_rows import wild_rows
from matlens.tables.samples import Samples


def fit_kind(
    kind: ModelKind,
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    **options: object,
) -> Fit:
    """Fit one kind, to all but any wild rows. Only its own code is imported."""
    fit = getattr(import_module(f"matlens.models.{kind}_fit"), f"fit_{kind}")
    wild = wild_rows(samples, y, groups)
    kept = np.flatnonzero(~wild)
    if wild.any():
        samples, y, groups = samples.take(kept), y[kept], groups[kept]
    # Inner folds need some groups to hold out.
    _, codes = np.unique(groups, return_inverse=True)
    found: Fit = fit(
        samples, y, codes if codes.max() >= 2 else _finer(samples), settings, **options
    )
    if not wild.any():
        return found
    held_out = replace(found.held_out, rows=kept[found.held_out.rows])
    left_out = tuple(np.flatnonzero(wild).tolist())
    return replace(found, held_out=held_out, left_out=left_out)


def _finer(samples: Samples) -> np.ndarray:
    identities = samples.identities()
    return identities if identities.max() >= 2 else np.arange(len(samples))
