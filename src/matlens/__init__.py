"""Readable, validated models of material properties from a table of formulas."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "CompactClassifier": "estimators.base",
    "CompactRegressor": "estimators.base",
    "Descriptors": "estimators.transformer",
    "EnsembleClassifier": "estimators.base",
    "EnsembleRegressor": "estimators.base",
    "EquationClassifier": "estimators.equations",
    "EquationRegressor": "estimators.equations",
    "FormulaError": "errors",
    "GuidedSelector": "estimators.selectors",
    "LawClassifier": "estimators.laws",
    "LawRegressor": "estimators.laws",
    "MatlensError": "errors",
    "Screen": "planning.screening.run",
    "StabilitySelector": "estimators.selectors",
    "TunedSVR": "learners.kernels.svr",
    "load": "estimators.loading",
    "load_study": "studies.study",
    "parse_formula": "chemistry.formulas.parsing",
    "read_table": "tables.reading.reader",
    "screen": "planning.screening.run",
    "shapley_interactions": "estimators.shapley_values",
    "shapley_values": "estimators.shapley_values",
    "study": "studies.study",
    "suggest": "planning.suggestions.campaign",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'matlens' has no attribute {name!r}")
    return getattr(import_module(f"matlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
