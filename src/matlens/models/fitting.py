"""Fitting any kind of model to any target. A kind itself knows only values and two classes."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import cast

import numpy as np

from matlens.models.bounds import fill_bounds
from matlens.models.classes import Absent, OneAgainstRest
from matlens.models.contract import Fit, HeldOut, Settings
from matlens.models.kinds import KINDS, METHODS
from matlens.parallel import map_threads
from matlens.tables.inputs.samples import Samples

_UNSCORED = HeldOut(*np.empty((3, 0)))
# Each class is judged by the others' models too, so its own can do with less work.
_WORK = 0.45


def fit_kind(
    kind: str,
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    sides: np.ndarray | None = None,
    **options: object,
) -> Fit:
    """Fit one kind. Only its own code is imported.

    Where ``sides`` is not zero, ``y`` is a bound. With ``settings.multiclass``, ``y`` holds the
    classes' places, and ``details["classes"]`` the details of each one's fit against the rest.
    """
    # Inner folds need some groups to hold out.
    groups = np.unique(groups, return_inverse=True)[1]
    groups = groups if groups.max() >= 2 else samples.identities()
    groups = groups if groups.max() >= 2 else np.arange(len(samples))
    recipe = METHODS[settings.method] if settings.method else KINDS[kind]
    options |= {name: most for name, most in settings.limits if name == KINDS[kind].limit}
    fit = partial(resolve_name(recipe.fit), samples, **options)
    if not (names := settings.multiclass):
        y = y if sides is None else fill_bounds(samples, y, sides, settings.log)
        return cast(Fit, fit(y, groups, settings))

    def against_rest(place: int) -> Fit:
        if not (y == place).any():
            return Fit(Absent(), _UNSCORED, {"method": "was not fitted, for want of rows"})
        return cast(
            Fit, fit(1.0 * (y == place), groups, replace(settings, multiclass=(), work=_WORK))
        )

    fits = map_threads(against_rest, range(len(names)))
    details = {"method": _method(names, fits), "classes": [part.details for part in fits]}
    notes = tuple(dict.fromkeys(note for part in fits for note in part.notes))
    return Fit(OneAgainstRest.of(names, [f.predictor for f in fits]), _UNSCORED, details, notes)


def _method(names: tuple[str, ...], fits: list[Fit]) -> str:
    methods = [fit.details["method"] for fit in fits]
    each = [f"That of “{name}” {method}" for name, method in zip(names, methods, strict=True)]
    return (
        "has a model of each class against the rest, and scales their probabilities to add to 1. "
        + (f"Each {methods[0]}" if len(set(methods)) == 1 else ". ".join(each))
    )
