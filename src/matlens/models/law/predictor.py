"""A fitted law, as it is saved and as it is printed."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import fill_missing
from matlens.models.closed_form import ClosedForm, Front
from matlens.models.contract import HeldOut
from matlens.models.law.dimensions import find_units, unit_text
from matlens.models.law.law_module import law_program
from matlens.models.law.notation import printed, with_unit
from matlens.models.python_module import Program
from matlens.models.usage import matrix_sources
from matlens.storage.records import record
from matlens.symbolic.export import Written, symbol_for, to_text
from matlens.symbolic.expressions import Tree, evaluate, join, substitute
from matlens.symbolic.guards import significant
from matlens.tables.inputs.samples import Layout, Samples

# What is written on the left: the target, its logarithm, or the log-odds of a class.
Link = Literal["identity", "log", "logit"]
INTERCEPT = "#intercept"


@record("law_quantity")
class Quantity:
    """The column of `Samples.matrix` at ``position``, and what stands in for a blank."""

    symbol: str
    feature: Feature
    position: int
    fill: float

    @property
    def definition(self) -> str:
        """What the symbol stands for."""
        feature = self.feature
        if feature.kind == "category":
            return f"1 where {feature.name}, and otherwise 0"
        return feature.label + f". {feature.definition}" * bool(feature.definition)

    def values(self, samples: Samples) -> np.ndarray:
        """Its value in each row."""
        return fill_missing(samples.matrix[:, self.position], np.array(self.fill))


@record("law")
class Law(ClosedForm):
    """A constant plus a few terms. See `ClosedForm`.

    Attributes
    ----------
    terms : dict
        By the name of its coefficient, each term over symbols and the names of inner constants.
    constants, units : dicts
        Each fitted number and its unit by name, in the order of writing. A law that passes through
        the origin has no `INTERCEPT`.
    guarded_terms : tuple
        The terms with their constants' values and their guards.
    background : array (rows, variables)
        The rows that explanations start from.
    """

    tree: Tree
    law: Tree
    variables: tuple[Quantity, ...]
    error: float
    held_out: HeldOut
    terms: dict[str, Tree]
    constants: dict[str, float]
    units: dict[str, str]
    guarded_terms: tuple[Tree, ...]
    background: np.ndarray


def sum_of_terms(
    terms: Mapping[str, Tree], constants: Mapping[str, float], leaf: Callable[[str, float], Tree]
) -> Tree:
    """A law's right side, with ``leaf(name, value)`` for each constant. Signs go between terms."""
    leaves = {name: leaf(name, value) for name, value in constants.items()}
    parts: list[tuple[Tree, int]] = [(leaves[INTERCEPT], 1)] if INTERCEPT in leaves else []
    for name, term in terms.items():
        sign = -1 if parts and constants[name] < 0 else 1
        factor = leaf(name, sign * constants[name])
        match term := substitute(term, leaves):
            case _ if factor in (1.0, "1"):
                parts.append((term, sign))
            case ("/", 1.0, divisor):
                parts.append((("/", factor, divisor), sign))
            case _:
                parts.append((("*", factor, term), sign))
    return join(parts, "+", "-")


@record("law_predictor")
class LawPredictor(Front[Law]):
    """The best law of each size. See `Front`.

    ``target`` is the symbol on the left, and ``unit`` its unit. A class is called where the
    probability is above ``cut``.
    """

    front: tuple[Law, ...]
    chosen: int
    link: Link
    target: str
    unit: str
    cut: float

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions, and the held-out error."""
        return self.evaluate(inputs), np.full(len(inputs), self.equation.error)

    def sources(self, layout: Layout) -> set[str]:
        """The headers of the table's columns that it reads."""
        return matrix_sources(layout, np.array([v.position for v in self.equation.variables]))

    def term_columns(self, samples: Samples) -> pd.DataFrame:
        """The finite value of each term in each row, weightiest first, under the term's text."""
        law = self.equation
        columns = law.by_symbol(law.inputs(samples).T)
        names = (to_text(substitute(term, law.constants)) for term in law.terms.values())
        values = (evaluate(term, columns.__getitem__) for term in law.guarded_terms)
        return pd.DataFrame(dict(zip(names, values, strict=True)), range(len(samples)))

    def statement(self, latex: bool = False) -> str:
        """The law as a paper would print it: with its left side, and each constant's unit."""
        law = self.equation
        right = sum_of_terms(
            law.terms, law.constants, lambda name, value: with_unit(value, law.units[name], latex)
        )
        if isinstance(law.law, tuple) and law.law[0] == "max":
            right = ("max", 0.0, right)
        left: Tree = self.target
        if self.link == "logit":
            left = ("log", ("/", left, ("-", 1.0, left)))
        elif self.link == "log":
            one = with_unit(1.0, self.unit, latex)
            left = (
                "log",
                ("/", left, one if latex else Written(f"({one})")) if self.unit else left,
            )
        return f"{printed(left, latex)} = {printed(right, latex)}"

    def threshold(self, latex: bool = False) -> str:
        """For a class whose law has one term, the inequality under which it is called; else ""."""
        law = self.equation
        if self.link != "logit" or len(law.terms) != 1:
            return ""
        [(name, term)] = law.terms.items()
        slope = law.constants[name]
        limit, above = (
            (math.log(self.cut / (1 - self.cut)) - law.constants.get(INTERCEPT, 0.0)) / slope,
            slope > 0,
        )
        if isinstance(term, tuple) and term[:2] == ("/", 1.0) and limit > 0:
            term, limit, above = term[2], 1 / limit, not above
        if isinstance(term, tuple) and term[0] == "log":
            term, limit = term[1], math.exp(min(limit, 700))
        elif isinstance(term, tuple) and term[0] == "sqrt" and limit > 0:
            term, limit = term[1], limit**2
        inner = {key: with_unit(law.constants[key], law.units[key], latex) for key in law.units}
        side = printed(substitute(term, inner), latex)
        known = {v.symbol: v.feature.unit for v in law.variables}
        unit = unit_text(find_units(term, known, law.constants)[0])
        number = with_unit(significant(limit, 4), unit, latex)
        return f"{side} {'>' if above else '<'} {printed(number, latex)}"

    def latex(self, log: bool = False) -> str:
        """The `statement` as LaTeX, without dollar signs."""
        return self.statement(latex=True)

    def program(self, layout: Layout, log: bool = False) -> Program:
        expression = to_text(self.equation.shown_tree(log, guarded=True))
        return law_program(expression, self.equation.variables, layout)

    def summary(self, log: bool = False) -> dict[str, Any]:
        """Plain values that describe the law."""
        law = self.equation
        letters = dict.fromkeys(law.constants, symbol_for("k", [v.symbol for v in law.variables]))
        return {
            "expression": self.text(log),
            "statement": self.statement(),
            "terms": len(self.equation.terms),
            "term_forms": [printed(substitute(t, letters), False) for t in law.terms.values()],
            "constants": len(self.equation.constants),
            "features": [feature.key for feature in self.features],
            "definitions": self.definitions(),
        }

    def written_out(self, log: bool = False) -> list[str]:
        """The law, what its symbols mean, and its guards."""
        lines = [f"The law is {self.statement()}"]
        if threshold := self.threshold():
            lines.append(f"  So the class is called where {threshold}")
        lines += [f"  {v.symbol}: {v.feature.label}" for v in self.equation.variables]
        if guards := self.guards(log):
            lines.append(f"  Only to guard against blow-ups, {'; '.join(guards)}")
        return lines

    def front_table(self, log: bool = False) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "terms": len(law.terms),
                "constants": len(law.constants),
                "variables": len(law.variables),
                "error": law.error,
                "chosen": position == self.chosen,
                "expression": to_text(law.shown_tree(log)),
            }
            for position, law in enumerate(self.front)
        )
