"""A fitted equation, as it is saved: its tree, its tables and the rest of the front."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError
from matlens.models.closed_form import ClosedForm, Front
from matlens.models.contract import HeldOut
from matlens.models.equation.export_files import equation_program
from matlens.models.python_module import Program
from matlens.storage.records import record
from matlens.symbolic.export import to_text
from matlens.symbolic.expressions import Tree, differentiate
from matlens.symbolic.points import Shares, summarise
from matlens.tables.inputs.samples import Layout, Samples

# An element in fewer training rows than this owes its weights mostly to its neighbours.
WEAK_SUPPORT = 5


@record("equation_variable")
class Variable:
    """One input of an equation.

    Attributes
    ----------
    symbol : str
        Its name in the equation.
    kind : {"mean", "spread", "category", "column"}
    position : int
        Which of the samples' categories or numbers it reads.
    weights : array
        By atomic number; or by level, after one for any other label; or a column's fill value.
    softness : float
        δ of a spread, √(Σcᵢ(wᵢ − mean)² + δ).
    levels : tuple of str
        A category's labels.
    """

    symbol: str
    kind: Literal["mean", "spread", "category", "column"]
    feature: Feature
    position: int
    weights: np.ndarray
    softness: float = 0.0
    levels: tuple[str, ...] = ()

    @property
    def on_elements(self) -> bool:
        """Whether it is an element table."""
        return self.kind in ("mean", "spread")

    @property
    def definition(self) -> str:
        """What the symbol stands for."""
        return {
            "mean": "Σ cᵢwᵢ, the mean of an element table over atom fractions",
            "spread": f"√(Σ cᵢ(wᵢ − mean)² + {self.softness:g}), the spread of an element table",
            "category": f"a weight for each label of {self.feature.name}",
            "column": f"{self.feature.label}, or {self.weights[0]:.6g} where blank",
        }[self.kind]

    def values(self, samples: Samples) -> np.ndarray:
        """Its value in each row."""
        if self.kind == "column":
            numbers = samples.numbers[:, self.position]
            return np.where(np.isnan(numbers), self.weights[0], numbers)
        if self.kind == "category":
            return np.asarray(self.weights[samples.categories[:, self.position] + 1])
        return summarise(element_shares(samples), self.weights, self.softness)


@record("equation")
class Equation(ClosedForm):
    """A closed form over named variables.

    ``weight_count`` counts its constants and the weights of elements and labels that the training
    rows hold. ``held_out`` has predictions by this form with weights that had not seen those rows.
    """

    tree: Tree
    variables: tuple[Variable, ...]
    weight_count: int
    error: float
    held_out: HeldOut
    law: Tree


@record("equation_predictor")
class EquationPredictor(Front[Equation]):
    """The front of error against size, smallest first, and the equation on it that predicts.

    ``support`` counts the training rows that hold each element, by atomic number.
    """

    front: tuple[Equation, ...]
    chosen: int
    support: np.ndarray

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions, and the held-out error, widened for a row rich in rarely seen elements."""
        return self.evaluate(inputs), self.equation.error * rarity(samples, self.support)

    def composition_gradient(self, samples: Samples) -> np.ndarray:
        """The prediction's slope in each atom fraction, shaped like ``compositions.fractions``.

        Fractions sum to one, so only differences within a row mean anything.
        """
        shares, equation = element_shares(samples), self.equation
        values = equation.by_symbol(self.inputs(samples).T)
        slopes = differentiate(equation.tree, values)[1]
        gradient = np.zeros(shares.amounts.shape)
        for variable in equation.variables:
            if variable.on_elements:
                inner = variable.weights[shares.members]
                if variable.softness:
                    mean = summarise(shares, variable.weights, 0.0)
                    inner = (inner - mean[:, None]) ** 2 / (2 * values[variable.symbol][:, None])
                gradient += inner * np.reshape(slopes[variable.symbol], (-1, 1))
        return np.asarray(gradient * (shares.members > 0))

    def program(self, layout: Layout, log: bool = False) -> Program:
        expression = to_text(self.equation.shown_tree(log, guarded=True))
        return equation_program(expression, self.equation.variables)

    def sources(self, layout: Layout) -> set[str]:
        """The headers of the table's columns that it reads."""
        roles, variables = layout.roles, self.equation.variables
        headers = {"column": roles.number_columns, "category": roles.label_columns}
        used = {headers[v.kind][v.position] for v in variables if not v.on_elements}
        return used.union(*(roles.composition_columns for v in variables if v.on_elements))

    def summary(self, log: bool = False) -> dict[str, Any]:
        """Plain values that describe the equation."""
        return {
            "expression": self.text(log),
            "variables": len(self.features),
            "weights": self.equation.weight_count,
            "nodes": self.equation.nodes,
            "definitions": self.definitions(),
        }

    def written_out(self, log: bool = False) -> list[str]:
        """The equation, what its element tables are, and its guards."""
        lines = [f"The equation is {self.text(log)}"]
        for kind in ("mean", "spread"):
            if symbols := [v.symbol for v in self.equation.variables if v.kind == kind]:
                lines.append(f"  {', '.join(symbols)}: {kind} over the atoms of a learned weight")
        if guards := self.guards(log):
            lines.append(f"  Only to guard against blow-ups, {'; '.join(guards)}")
        return lines

    def element_tables(self) -> pd.DataFrame:
        """The weights from H to Lr, indexed by element, with a column for each table's symbol."""
        tables = {v.symbol: v.weights[1:] for v in self.equation.variables if v.on_elements}
        return pd.DataFrame(tables, index=pd.Index(SYMBOLS[1:], name="element"))

    def category_tables(self) -> pd.DataFrame:
        """The weight of each label; an empty label stands for any other."""
        rows = [
            (variable.symbol, variable.feature.name, label, weight)
            for variable in self.equation.variables
            if variable.kind == "category"
            for label, weight in zip(("", *variable.levels), variable.weights, strict=True)
        ]
        return pd.DataFrame(rows, columns=["variable", "column", "label", "weight"])

    def front_table(self, log: bool = False) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "nodes": equation.nodes,
                "variables": len(equation.variables),
                "weights": equation.weight_count,
                "error": equation.error,
                "chosen": position == self.chosen,
                "expression": to_text(equation.shown_tree(log)),
            }
            for position, equation in enumerate(self.front)
        )


def element_shares(samples: Samples) -> Shares:
    """The rows' elements and atom fractions."""
    if samples.compositions is None:
        raise MatlensError("This needs formulas, and the model was fitted without any.")
    return Shares(samples.compositions.elements, samples.compositions.fractions)


def rarity(samples: Samples, support: np.ndarray) -> np.ndarray:
    """One for a row of common elements, rising to about three for one of unseen elements."""
    if samples.compositions is None:
        return np.ones(len(samples))
    rarities = 2 * WEAK_SUPPORT / (1 + support)
    return np.asarray(np.sqrt(1 + summarise(element_shares(samples), rarities, 0.0)))
