"""The one list of the kinds of model. No other code branches on a kind's name.

Code is named as ``module:attribute`` and imported on first use, so that ``--help`` can read this
list and a prediction never imports what fits a model.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name


@dataclass(frozen=True)
class Kind:
    """A kind of model. What the report says of it is in `matlens.report.sections.by_kind`.

    Attributes
    ----------
    fit, predictor
        The function and the record type that `matlens.models.contract` describes. Importing the
        predictor makes known all the records that it holds.
    regressor, classifier
        The public names of its estimators.
    cost
        The rough time of a fit, for ordering a study's tasks and estimating the time remaining.
    colour, marker
        How figures draw it. The colours are Okabe and Ito's.
    explanation
        For the kind whose Shapley values and importances a study shows: what finds them.
    limit
        The keyword of its fit, and option of a study, that bounds its size.
    differentiable
        Whether the predictor has a ``composition_gradient``, along which a screen can refine.
    drivers
        Whether its fit to values or two classes finds a study's drivers on the way.
    """

    name: str
    fit: str
    predictor: str
    regressor: str
    classifier: str
    cost: float
    colour: str
    marker: str
    explanation: str = ""
    limit: str = ""
    differentiable: bool = False
    drivers: bool = False


# From the most readable to the least.
_KINDS = (
    Kind(
        "law",
        fit="matlens.models.law.training:fit_law",
        predictor="matlens.models.law.predictor:LawPredictor",
        regressor="LawRegressor",
        classifier="LawClassifier",
        cost=1.0,
        colour="#CC79A7",
        marker="D",
        limit="max_terms",
    ),
    Kind(
        "equation",
        fit="matlens.models.equation.training:fit_equation",
        predictor="matlens.models.equation.predictor:EquationPredictor",
        regressor="EquationRegressor",
        classifier="EquationClassifier",
        cost=3.0,
        colour="#009E73",
        marker="s",
        limit="max_variables",
        differentiable=True,
    ),
    Kind(
        "compact",
        fit="matlens.models.compact.training:fit_compact",
        predictor="matlens.models.compact.predictor:CompactPredictor",
        regressor="CompactRegressor",
        classifier="CompactClassifier",
        cost=1.0,
        colour="#0072B2",
        marker="o",
        explanation="matlens.models.compact.explanation:explain_compact",
        limit="max_features",
        drivers=True,
    ),
    Kind(
        "ensemble",
        fit="matlens.models.ensemble.training:fit_ensemble",
        predictor="matlens.models.ensemble.predictor:Ensemble",
        regressor="EnsembleRegressor",
        classifier="EnsembleClassifier",
        cost=1.0,
        colour="#E69F00",
        marker="^",
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}


@dataclass(frozen=True)
class Method:
    """A paper's own steps, which ``fit`` follows in place of ours to make a model of this kind.

    One that ``selects`` descriptors gets the rows in the table's order, which its paper's splits
    follow. Its fit to all rows is asked for ``evidence``, and is given any ``test`` rows to score.
    """

    kind: str
    fit: str
    selects: bool = False


METHODS = {
    "band-gap": Method("compact", "matlens.models.compact.paper_methods:fit_band_gap", True),
    "equations": Method("equation", "matlens.models.equation.training:fit_as_published"),
    "phosphors": Method("compact", "matlens.models.compact.paper_methods:fit_phosphors", True),
}


def import_kinds(names: Iterable[str]) -> None:
    """Make the records of these kinds of model known, so that they can be read."""
    for name in KINDS.keys() & names:
        resolve_name(KINDS[name].predictor)
