import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import matlens

ROOT = Path(matlens.__file__).parent
LAYERS = [
    "cli",
    "app",
    "papers",
    "planning",
    "studies",
    "report",
    "estimators",
    "models",
    "selection",
    "symbolic",
    "explain",
    "learners",
    "validation",
    "tables",
    "chemistry",
    "storage",
]


def depth(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def test_imports_point_down():
    upward = []
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__main__.py"}:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in getattr(node, "names", []) if hasattr(alias, "name")]
            if isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{name}" for name in names]
            upward += [
                f"{path.relative_to(ROOT)} imports {name}"
                for name in names
                if name.startswith("matlens.")
                and depth(name.split(".")[1]) < depth(path.relative_to(ROOT).parts[0])
            ]
    assert upward == []


def test_every_package_has_a_place_in_the_order():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


def test_a_module_is_found_by_its_name_alone():
    """Each kind of model has a predictor and a training; every other name occurs once."""
    counts = Counter(path.stem for path in ROOT.rglob("*.py"))
    assert {name for name in counts if counts[name] > 1} == {"__init__", "predictor", "training"}


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        ("matlens.cli.main", {"numpy", "pandas", "numba"}),
        (
            "matlens.cli.rows, matlens.models.file, matlens.models.compact.predictor, "
            "matlens.models.equation.predictor, matlens.models.ensemble.predictor",
            {"sklearn", "sympy", "pymatgen", "matplotlib", "scipy.stats", "joblib"},
        ),
    ],
)
def test_help_and_prediction_import_nothing_slow(modules, barred):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not barred & set(loaded.stdout.split())


def test_every_public_name_resolves():
    assert all(callable(getattr(matlens, name)) for name in matlens.__all__)
