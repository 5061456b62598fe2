"""A fitted model with all that a prediction needs: what the model file holds."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.rules.rule import Condition
from matlens.explain.shapley.sampling import enumerates, sampled_shapley
from matlens.models.classes import OneAgainstRest
from matlens.models.contract import BACKGROUND_ROWS, Fit, HeldOut, Predictor
from matlens.parallel import map_threads, row_blocks
from matlens.storage.protection import TableMark
from matlens.storage.records import record
from matlens.tables.inputs.encoding import as_frame, encode, formula_cells
from matlens.tables.inputs.samples import Layout, Samples
from matlens.tables.inputs.target import Target
from matlens.validation.domain import Domain, fit_domain
from matlens.validation.intervals import Intervals, fit_intervals
from matlens.validation.scores import against_rest, called_classes, class_cut
from matlens.validation.splits import sample_rows

_BLOCK_ROWS = 4096


@record("origin")
class Origin:
    """Of the study that made a model: its tables, its verdict on the model, and its rules."""

    tables: tuple[TableMark, ...] = ()
    failed_baseline: bool = False
    rules: tuple[tuple[Condition, ...], ...] = ()


@record("training_rows")
class TrainingRows:
    """What a model was fitted on, kept to show a new row's neighbours. See `Target.read`."""

    formulas: np.ndarray | None
    compositions: Compositions | None
    numbers: np.ndarray
    categories: np.ndarray
    measured: np.ndarray
    sides: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """Each row of ``contributions`` sums to its prediction less ``base``, the mean prediction.

    For three or more classes, those three have a last axis with an entry for each class.
    """

    features: tuple[Feature, ...]
    values: np.ndarray
    contributions: np.ndarray
    base: Any
    predictions: np.ndarray
    exact: bool

    def of_class(self, place: int) -> "Explanation":
        """That of the probability of one class of several."""
        own = self.contributions[..., place], self.base[place], self.predictions[:, place]
        return Explanation(self.features, self.values, *own, self.exact)


@record("model")
class Model:
    """Results are in the user's unit, or probabilities: of the positive class, or of each class."""

    kind: str
    layout: Layout
    target: Target
    predictor: Predictor
    intervals: Intervals | None
    domain: Domain
    background: np.ndarray
    training: TrainingRows
    origin: Origin = field(default_factory=Origin)

    @property
    def cautions(self) -> list[str]:
        """What must be said beside any of its predictions."""
        return [
            f"In its study, the {self.kind} model of {self.target.feature.name} did not beat the "
            "baseline by a clear margin. Do not rely on these predictions."
        ] * self.origin.failed_baseline

    @property
    def unused(self) -> set[str]:
        """The study's inputs that this model does not read, and so does not ask for."""
        used = self.predictor.sources(self.layout)
        for dopant in self.layout.roles.dopants:
            # An ion is read from both of its columns, and only a row that has one has an amount.
            if used & {dopant.element, dopant.charge, dopant.amount}:
                used |= {dopant.element, dopant.charge}
        return set(self.layout.roles.columns) - used

    @property
    def conditions(self) -> list[str]:
        """The inputs that it needs, other than the composition."""
        unused = self.unused
        return [name for name in self.layout.roles.conditions if name not in unused]

    @property
    def needs_composition(self) -> bool:
        """Whether predictions depend on the composition."""
        return not self.unused.issuperset(self.layout.roles.composition_columns)

    def by_class(self) -> list["Model"]:
        """The two-class model of each of several classes against the rest; or else this alone."""
        if not isinstance(whole := self.predictor, OneAgainstRest):
            return [self]
        return [
            replace(
                self,
                target=replace(self.target.against_rest(place), cut=class_cut(own)),
                predictor=whole.parts[place],
                background=self.background[:, whole.columns[place]],
                training=replace(self.training, measured=own),
            )
            for place, own in enumerate(against_rest(self.training.measured, len(whole.parts)))
        ]

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions from the values of the predictor's features."""
        return self.target.to_shown(self.predictor.evaluate(inputs))

    def predict(self, samples: Samples) -> np.ndarray:
        """Predictions."""
        return self.target.to_shown(predict_rows(self.predictor, samples, False)[0])

    def estimate(self, samples: Samples) -> pd.DataFrame:
        """``prediction`` with ``lower`` and ``upper``, or with ``probability``.

        That is the positive class's. Of more classes it is the called one's, and each class has
        its own ``probability_<class>`` too.
        """
        values, spreads = predict_rows(self.predictor, samples, self.intervals is not None)
        if self.intervals is None:
            called, names = called_classes(values, self.target.cut), self.target.multiclass
            chances = values[np.arange(len(values)), called] if names else values
            each = {f"probability_{name}": values[:, place] for place, name in enumerate(names)}
            labels = self.target.labels(called)
            return pd.DataFrame({"prediction": labels, "probability": chances, **each})
        ends = map(self.target.to_shown, (values, *self.intervals.around(values, spreads)))
        return pd.DataFrame(dict(zip(("prediction", "lower", "upper"), ends, strict=True)))

    def assess(self, samples: Samples) -> pd.DataFrame:
        """The columns of `estimate`, then ``in_domain`` and ``note``."""
        notes = self.domain.notes(samples, self.unused)
        return self.estimate(samples).assign(in_domain=notes == "", note=notes)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """`assess` for every row of a table; one that cannot be read has only its ``note``."""
        samples, problems = encode(as_frame(X), self.layout, self.unused)
        readable = np.setdiff1d(np.arange(len(samples)), list(problems))
        table = self.assess(samples.take(readable)).set_index(readable)
        if problems:
            labels = {"prediction": object} if self.target.classify else {}
            table = table.astype({"note": object, **labels}).reindex(range(len(samples)))
            table["in_domain"] = table["in_domain"].eq(True)
            table.loc[list(problems), "note"] = [str(error) for error in problems.values()]
        return table.reset_index(drop=True)

    def explain(self, samples: Samples, background: Samples | None = None) -> Explanation:
        """Shapley values of the predictions shown, against the stored background by default."""
        inputs = self.predictor.inputs(samples)
        reference = self.background if background is None else self.predictor.inputs(background)
        # Values that are exact for the logarithm do not add up to the prediction itself.
        exact = None if self.target.log else self.predictor.exact_shapley(inputs, reference)
        return Explanation(
            self.predictor.features,
            inputs,
            self._sampled_shapley(inputs, reference) if exact is None else exact,
            self.evaluate(reference).mean(axis=0),
            self.evaluate(inputs),
            exact is not None or enumerates(inputs.shape[1], len(reference)),
        )

    def _sampled_shapley(self, inputs: np.ndarray, reference: np.ndarray) -> np.ndarray:
        def of_class(place: int) -> np.ndarray:
            return sampled_shapley(lambda rows: self.evaluate(rows)[:, place], inputs, reference)

        if count := len(self.target.multiclass):
            return np.stack([of_class(place) for place in range(count)], axis=-1)
        return sampled_shapley(self.evaluate, inputs, reference)


def predict_rows(
    predictor: Predictor, samples: Samples, with_spread: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Predictions on the fitted scale, and their spreads or zeros, in blocks that fit the cache."""
    classes = [len(predictor.parts)] if isinstance(predictor, OneAgainstRest) else []
    values, spreads = np.zeros((len(samples), *classes)), np.zeros(len(samples))

    def predict_block(rows: slice) -> None:
        block = samples.take(rows)
        inputs = predictor.inputs(block)
        if with_spread:
            values[rows], spreads[rows] = predictor.estimate(block, inputs)
        else:
            values[rows] = predictor.evaluate(inputs)

    map_threads(predict_block, row_blocks(len(samples), _BLOCK_ROWS))
    return values, spreads


def training_rows(
    frame: pd.DataFrame, samples: Samples, measured: np.ndarray, sides: np.ndarray | None = None
) -> TrainingRows:
    """The record of a training table."""
    cells, compositions = formula_cells(frame, samples.layout.roles), samples.compositions
    formulas = None
    if compositions is not None:
        texts = compositions.formulas() if cells is None else [str(cell).strip() for cell in cells]
        formulas = np.array(texts, dtype=object)
    sides = np.zeros(len(measured), np.int8) if sides is None else sides
    return TrainingRows(
        formulas, compositions, samples.numbers, samples.categories, measured, sides
    )


def assemble_model(
    kind: str,
    fit: Fit,
    samples: Samples,
    groups: np.ndarray,
    target: Target,
    training: TrainingRows,
    held_out: HeldOut | None = None,
) -> Model:
    """Wrap a fit. Intervals are calibrated on ``held_out``, or else on the fit's inner folds."""
    if target.classes:
        target = replace(target, cut=class_cut(training.measured, len(target.classes)))
    intervals = held_intervals(target, training, held_out or fit.held_out)
    background = fit.predictor.inputs(samples.take(sample_rows(len(samples), BACKGROUND_ROWS)))
    domain = fit_domain(samples, groups)
    return Model(
        kind, samples.layout, target, fit.predictor, intervals, domain, background, training
    )


def held_intervals(target: Target, training: TrainingRows, held: HeldOut) -> Intervals | None:
    """Intervals calibrated on held-out predictions. Classes have none."""
    if target.classify:
        return None
    y, sides = target.to_fitted(training.measured)[held.rows], training.sides[held.rows]
    non_negative = is_non_negative(training.measured, training.sides, target)
    return fit_intervals(y, held.predictions, held.spreads, non_negative, sides)


def is_non_negative(measured: np.ndarray, sides: np.ndarray, target: Target) -> bool:
    """Whether intervals on the fitted scale should stop at zero."""
    return not target.log and bool(np.where(sides < 0, measured > 0, measured >= 0).all())
