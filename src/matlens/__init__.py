"""Readable, validated models of material properties from a table of formulas."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "CompactClassifier": "models.estimators",
    "CompactRegressor": "models.estimators",
    "Descriptors": "models.descriptors",
    "EnsembleClassifier": "models.estimators",
    "EnsembleRegressor": "models.estimators",
    "EquationClassifier": "models.equation_estimators",
    "EquationRegressor": "models.equation_estimators",
    "FormulaError": "errors",
    "MatlensError": "errors",
    "Screen": "studies.screening.screen",
    "StabilitySelector": "selection.selector",
    "TunedSVR": "learners.svr",
    "load": "models.loading",
    "load_study": "studies.study",
    "parse_formula": "chemistry.formulas",
    "read_table": "tables.reading",
    "screen": "studies.screening.screen",
    "shapley_interactions": "models.shapley",
    "shapley_values": "models.shapley",
    "study": "studies.study",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'matlens' has no attribute {name!r}")
    return getattr(import_module(f"matlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
