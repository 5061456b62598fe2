"""A saved model as a fitted estimator."""

from pathlib import Path

import matlens
from matlens.estimators.base import ModelEstimator
from matlens.models.file import load_model
from matlens.models.kinds import KINDS
from matlens.models.model import Model


def load(path: str | Path) -> ModelEstimator:
    """Open a ``.matlens`` file, or a study folder's recommended model. This never runs code."""
    return as_estimator(load_model(path))


def as_estimator(model: Model) -> ModelEstimator:
    """The public estimator of a model's kind and task."""
    kind = KINDS[model.kind]
    name = kind.classifier if model.target.classify else kind.regressor
    estimator: type[ModelEstimator] = getattr(matlens, name)
    return estimator.from_model(model)
