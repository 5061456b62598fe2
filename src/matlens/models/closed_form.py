"""What laws and equations share as they are saved: a tree over named variables, on a front."""

from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.explain.shapley.games import shapley_from_coalitions
from matlens.models.contract import HeldOut
from matlens.models.python_module import Program, module_source
from matlens.parallel import map_threads, row_blocks
from matlens.symbolic.export import to_latex, to_sympy, to_text
from matlens.symbolic.expressions import Tree, evaluate, prefix
from matlens.symbolic.finishing import added_guards
from matlens.tables.inputs.samples import Layout, Samples

_SHAPLEY_CELLS = 2**17
_MOST_EXACT_PLAYERS = 10


class ClosedForm:
    """``tree`` predicts. ``law`` is what is shown: the tree without its guards against blow-ups.

    Each of ``variables`` has a ``symbol``, a ``feature`` and a ``definition``. ``error`` is the
    mean absolute error, or the log loss, of ``held_out``.
    """

    tree: Tree
    law: Tree
    variables: tuple[Any, ...]
    error: float
    held_out: HeldOut

    @property
    def nodes(self) -> int:
        """Operators, variables and constants, as printed."""
        return len(prefix(self.shown_tree()))

    def inputs(self, samples: Samples) -> np.ndarray:
        """The variables' values, (rows, variables)."""
        values = [variable.values(samples) for variable in self.variables]
        return np.reshape(values, (len(values), len(samples))).T

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions from the variables' values."""
        columns = self.by_symbol(np.ascontiguousarray(inputs.T))
        return np.zeros(len(inputs)) + evaluate(self.tree, columns.__getitem__)

    def by_symbol(self, values: Any) -> dict[str, Any]:
        """One item of ``values`` for each variable."""
        return {v.symbol: value for v, value in zip(self.variables, values, strict=True)}

    def shown_tree(self, log: bool = False, guarded: bool = False) -> Tree:
        """The law or the guarded tree; of the target itself, where its logarithm was fitted."""
        tree = self.tree if guarded else self.law
        return ("exp", tree) if log else tree


Form = TypeVar("Form", bound=ClosedForm)


class Front(Generic[Form]):
    """A `Predictor`'s forms, smallest first, and the one among them that predicts.

    With ``log`` set, an export gives the exponential of the form: the target itself, if it was
    fitted as a logarithm.
    """

    front: tuple[Form, ...]
    chosen: int

    @property
    def equation(self) -> Form:
        """The form that predicts."""
        return self.front[self.chosen]

    @property
    def features(self) -> tuple[Feature, ...]:
        """The variables."""
        return tuple(variable.feature for variable in self.equation.variables)

    def choose(self, position: int) -> Self:
        """This predictor with another form of the front."""
        if not isinstance(position, int | np.integer) or not 0 <= position < len(self.front):
            raise MatlensError(
                f"The front has no equation {position!r}. Use 0 to {len(self.front) - 1}."
            )
        return replace(self, chosen=int(position))  # type: ignore[type-var]

    def inputs(self, samples: Samples) -> np.ndarray:
        """The variables' values, (rows, features)."""
        return self.equation.inputs(samples)

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions, (rows,)."""
        return self.equation.evaluate(inputs)

    def exact_shapley(self, inputs: np.ndarray, background: np.ndarray) -> np.ndarray | None:
        """Interventional Shapley values, from every coalition of the few variables."""
        players = inputs.shape[1]
        if not 0 < players <= _MOST_EXACT_PLAYERS:
            return None

        def explain(rows: slice) -> np.ndarray:
            # Each variable has an axis of its own, so a subtree is only computed for its own.
            pairs = np.stack(
                np.broadcast_arrays(background.T[:, None], inputs[rows].T[..., None]), 1
            )
            columns = [pair.reshape(2, *[1] * at, *pair.shape[1:]) for at, pair in enumerate(pairs)]
            worths = evaluate(self.equation.tree, self.equation.by_symbol(columns).__getitem__)
            return shapley_from_coalitions(worths.mean(axis=-1).reshape(2**players, -1).T.copy())

        size = max(1, _SHAPLEY_CELLS // (len(background) * 2**players))
        return np.vstack([inputs[:0], *map_threads(explain, row_blocks(len(inputs), size))])

    def text(self, log: bool = False) -> str:
        """The form as plain text, which is also a Python expression, without its `guards`."""
        return to_text(self.equation.shown_tree(log))

    def latex(self, log: bool = False) -> str:
        """The form as LaTeX, without dollar signs and without its `guards`."""
        return to_latex(self.equation.shown_tree(log))

    def sympy(self, log: bool = False) -> Any:
        """The form as a SymPy expression, with its guards."""
        return to_sympy(self.equation.shown_tree(log, guarded=True))

    def guards(self, log: bool = False) -> list[str]:
        """In words, what keeps the form from blowing up far from the training rows."""
        law, clauses = self.equation.shown_tree(), []
        for extreme, limit, part in added_guards(self.equation.tree, law):
            is_result = law in (part, ("max", 0.0, part), ("exp", part))
            subject = "the result" if is_result else to_text(part)
            is_exponent = log or law == ("exp", part)
            size = f"exp({to_text(limit)})" if is_result and is_exponent else to_text(limit)
            clauses.append(
                f"{subject} is taken as at {'least' if extreme == 'max' else 'most'} {size}"
            )
        return list(dict.fromkeys(clauses))

    def definitions(self) -> dict[str, str]:
        """What each symbol stands for."""
        return {variable.symbol: variable.definition for variable in self.equation.variables}

    def guard_note(self, log: bool) -> str:
        """A sentence on the guards that the printed form leaves out, or "" if it has none."""
        opening = "Guards against blow-ups, which are not findings and act on no training row: "
        return f"{opening}{'; '.join(guards)}." if (guards := self.guards(log)) else ""

    def python(self, layout: Layout, log: bool = False) -> str:
        """The source of a module whose ``predict`` has the guards, and reads labels as we do."""
        return module_source(self.program(layout, log), layout)

    def program(self, layout: Layout, log: bool = False) -> Program:
        """The steps from a table's row to the guarded form's value."""
        raise NotImplementedError

    def front_table(self, log: bool = False) -> pd.DataFrame:
        """One row for each form of the front, indexed by the position that `choose` takes."""
        raise NotImplementedError
