"""A law as a Python module, which works out its descriptors from tables of the elements."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from matlens.chemistry.descriptors.alloys import GAS_CONSTANT, LARGEST_OMEGA, pair_enthalpies
from matlens.chemistry.descriptors.atom_fractions import ELEMENT_OF_FRACTION
from matlens.chemistry.symbols import SYMBOLS
from matlens.models.python_module import Keywords, Program
from matlens.symbolic.export import symbol_for
from matlens.tables.inputs.samples import Layout

if TYPE_CHECKING:
    from matlens.models.law.predictor import Quantity

_MEAN, _SPREAD = "_mean(TABLES[{0!r}], composition)", "_spread(TABLES[{0!r}], composition, 0)"
_LOWEST, _HIGHEST = (f"{end}(_present(TABLES[{{0!r}}], composition))" for end in ("min", "max"))
_STATISTICS = {"mean": _MEAN, "spread": _SPREAD, "lowest": _LOWEST, "highest": _HIGHEST}
_STATISTICS["range"] = f"{_HIGHEST} - {_LOWEST}"
_MISMATCH = f"{_SPREAD} / {_MEAN}".format("metallic radius")
_MELTING, _ENTROPY = _MEAN.format("melting point"), f"{GAS_CONSTANT} * _entropy(composition)"
_ENTHALPY = "_enthalpy(TABLES['mixing enthalpy'], composition)"
_NAMED = {
    "VEC": _MEAN.format("valence electrons"),
    "valence electron concentration": _MEAN.format("valence electrons"),
    "δ": f"100 * {_MISMATCH}",
    "metallic size mismatch": _MISMATCH,
    "Δχ": _SPREAD.format("electronegativity"),
    "ΔS_mix": _ENTROPY,
    "mixing entropy": "_entropy(composition)",
    "ΔH_mix": _ENTHALPY,
    "Ω": f"min({_MELTING} * {_ENTROPY} / max(1000 * abs({_ENTHALPY}), 1e-9), {LARGEST_OMEGA})",
}


def law_program(expression: str, quantities: Sequence["Quantity"], layout: Layout) -> Program:
    """See `Program`. A descriptor that needs sites or charges is a keyword too."""
    first_number = len(layout.descriptors)
    labels = [(at, level) for at, c in enumerate(layout.categories) for level in c.levels]
    keywords: Keywords = {
        ("column", q.position - first_number): q.symbol
        for q in quantities
        if 0 <= q.position - first_number < len(layout.numbers)
    }

    def keyword(kind: str, position: int, name: str) -> str:
        taken = {*keywords.values(), *(quantity.symbol for quantity in quantities)}
        return keywords.setdefault((kind, position), symbol_for(name, taken))

    steps = {}
    # Descriptors come first, as one may read a column before its blank is filled.
    for quantity in sorted(quantities, key=lambda quantity: quantity.position):
        feature, place = quantity.feature, quantity.position - first_number
        if place >= len(layout.numbers):
            at, label = labels[place - len(layout.numbers)]
            category = layout.categories[at]
            switch = {level: float(level == label) for level in category.levels}
            given = f"{category.name!r}, {keyword('category', at, category.name)}"
            steps[quantity.symbol] = f"_weight({given}, {switch!r}, 0.0)"
            continue
        if place >= 0:
            value = quantity.symbol
        elif feature.family == "temperature" and (heat := layout.temperature):
            T = keyword("column", heat.place, layout.numbers[heat.place].name)
            value = f"None if {T} is None else ({heat.scale} * {T} + {heat.offset}) / {_MELTING}"
        elif feature.name in ELEMENT_OF_FRACTION:
            value = f"_shares(composition).get({ELEMENT_OF_FRACTION[feature.name]!r}, 0.0)"
        elif feature.family == "property statistics":
            value = _STATISTICS[feature.statistic].format(feature.element_property)
        else:
            value = _NAMED.get(feature.name) or keywords.setdefault(
                ("given", place), quantity.symbol
            )
        steps[quantity.symbol] = f"_number({feature.key!r}, {value}, {quantity.fill!r})"
    source = " ".join(steps.values())
    tables = {name: t for name, t in _tables(layout).items() if f"TABLES[{name!r}]" in source}
    return Program(expression, steps, keywords, tables)


def _tables(layout: Layout) -> dict[str, dict[str, Any]]:
    columns = {name: layout.elements.column(name) for name in layout.elements.names}
    columns["valence electrons"] = columns["group"] - 10 * (columns["group"] >= 13)
    tables: dict[str, dict[str, Any]] = {
        name: dict(zip(SYMBOLS[1:], values[1:].tolist(), strict=True))
        for name, values in columns.items()
    }
    tables["mixing enthalpy"] = {
        a: {b: h for b, h in zip(SYMBOLS, row.tolist(), strict=True) if a < b and np.isfinite(h)}
        for a, row in zip(SYMBOLS, pair_enthalpies(), strict=True)
        if np.isfinite(row).any()
    }
    return tables
