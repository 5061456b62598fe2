"""The public study: run it, look at it, save it and open it again."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from matlens.errors import MatlensError
from matlens.estimators.base import ModelEstimator
from matlens.estimators.loading import as_estimator
from matlens.models.file import load_model, save_model
from matlens.models.kinds import KINDS, import_kinds
from matlens.models.model import Model, Origin
from matlens.parallel import Progress, cores
from matlens.report.document import Report
from matlens.report.results import Results
from matlens.spelling import Spelling, spelled_by
from matlens.storage.file_format import read_file, write_file
from matlens.storage.protection import table_marks
from matlens.storage.safe_writing import user_path
from matlens.studies.cluster import connect
from matlens.studies.folder import StudyFolder, claim_folder
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.running import run_study
from matlens.studies.tasks import versions
from matlens.studies.verdict import BASELINE
from matlens.tables.opening import TableLike, open_table
from matlens.tables.writing.csv_text import write_csv

_EVIDENCE = "evidence.zip"


class _Saving(Spelling):
    """What `study` calls ``out``, `Study.save` calls ``folder``."""

    def option(self, name: str, value: object, typed: str | None) -> str:
        return super().option("folder" if name == "out" else name, value, typed)


class Study:
    """Fitted models with the evidence for them. Made by `matlens.study`.

    Attributes
    ----------
    results : dict
        The content of results.json.
    models : dict
        Each model, refitted on all rows, as a fitted scikit-learn estimator.
    recommended : str
        The name of the model to use.
    predictions, excluded : DataFrame
        As in predictions.csv and excluded.csv.
    """

    def __init__(self, evidence: Results, models: dict[str, Model]) -> None:
        models = {kind: replace(m, origin=_origin(evidence, kind)) for kind, m in models.items()}
        self.evidence, self._models = evidence, models
        self.results = evidence.summary
        self.recommended: str = evidence.summary["recommended"]
        self.predictions, self.excluded = evidence.predictions, evidence.excluded
        self.models: dict[str, ModelEstimator] = {k: as_estimator(m) for k, m in models.items()}
        self._inputs: list[Path] = []

    @property
    def model(self) -> ModelEstimator:
        """The recommended model."""
        return self.models[self.recommended]

    @property
    def scores(self) -> pd.DataFrame:
        """The scores on held-out groups, a line per model and one for the baseline."""
        entries = {**self.results["models"], "baseline": self.results["baseline"]}
        return pd.DataFrame({name: entry["scores"] for name, entry in entries.items()}).T

    @property
    def rules(self) -> list[str]:
        """The compact model's design rules."""
        explanation = self.evidence.details.get("explanation")
        return [rule.sentence for rule in explanation.rules] if explanation else []

    @cached_property
    def report(self) -> Report:
        """The report's answers and page."""
        return Report(self.evidence, self._models)

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        return list(self.report.page.charts)

    def figure(self, name: str) -> Figure:
        """One of the report's figures, as a matplotlib Figure."""
        if name not in self.report.page.charts:
            raise MatlensError(
                f"There is no figure {name!r}. Choose from {', '.join(self.figures)}."
            )
        return self.report.page.charts[name].figure()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the study folder. It must be new, empty or an earlier study of this target."""
        target = self.evidence.target.feature.key
        claim = claim_folder(user_path(folder), self._inputs, target=target)
        with spelled_by(_Saving()), claim as claimed:
            self._publish(claimed)

    def _publish(self, folder: StudyFolder) -> None:
        with folder.publishing(self.results) as draft:
            self.report.save(draft)
            write_csv(self.predictions, draft / "predictions.csv")
            write_csv(self.excluded, draft / "excluded.csv")
            for kind, model in self._models.items():
                save_model(model, draft / f"{kind}.matlens")
            with (draft / _EVIDENCE).open("wb") as file:
                write_file(file, self.evidence, list(self._models))

    def __repr__(self) -> str:
        answers = self.report.answers
        return f"{answers.choice}\n{answers.score_table.to_string(index=False)}"

    def _repr_html_(self) -> str:
        return str(self.report.page.summary_html())


def _origin(evidence: Results, kind: str) -> Origin:
    excess = evidence.tables["comparisons"].set_index(["model", "other"])["upper"]
    # The summary judges the study's best model, which may be another.
    beats_baseline = excess[kind, BASELINE] < 0 and evidence.summary["beats_baseline"]
    return Origin(tuple(table_marks(evidence.summary)), not beats_baseline)


def study(
    table: TableLike,
    target: str | None = None,
    *,
    test: TableLike | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Study:
    """Audit a table, fit the models, and validate them on chemistry that they have not seen.

    Parameters
    ----------
    table, test : path, name of a public data set, or DataFrame
        ``test`` is scored by the final models, and no choice sees it.
    target : str
        The column to predict.
    out : path, optional
        Save the study there. Work is checkpointed, so the same call resumes if interrupted.
    jobs : int, optional
        Cores to use; all by default. The result does not depend on it.
    scheduler : str or dask.distributed.Client, optional
        Spread the work over a cluster. An active client is used without being named.
    progress : callable, optional
        Called with each finished step's name and the share of the work that is done.
    **options
        Those that ``matlens fit`` lists in its help, with underscores, as in ``log_target=False``.
        Those that can be repeated take a list.
    """
    chosen = Options(target, **options)
    opened = open_table(table, chosen.sheet, chosen.encoding)
    tested = None if test is None else open_table(test, encoding=chosen.encoding)
    problem = pose_problem(opened, chosen, tested)
    provenance = {
        "input": {"name": opened.name, "sha256": opened.sha256()},
        "test_input": tested and {"name": tested.name, "sha256": tested.sha256()},
        "credit": opened.dataset and opened.dataset.credit,
        "options": chosen.changed() | {"effort": chosen.effort, "folds": chosen.folds},
        "seed": chosen.seed,
        "command": chosen.command(opened, tested),
        "versions": versions(),
    }
    inputs = [source.path for source in (opened, tested) if source and source.path]
    header = problem.target.feature.key
    claim = nullcontext() if out is None else claim_folder(user_path(out), inputs, target=header)
    with connect(scheduler) as client, claim as folder, cores(jobs):
        checkpoints = folder.checkpoints if folder else None
        result = Study(*run_study(problem, chosen, provenance, checkpoints, client, progress))
        result._inputs = inputs
        if folder:
            result._publish(folder)
    return result


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Open a saved study. This never runs code."""
    path = user_path(folder)
    if not (path / _EVIDENCE).is_file():
        raise MatlensError(f"{path} is not a finished study: it has no {_EVIDENCE}.")
    evidence = read_file(path / _EVIDENCE, Results, import_kinds)
    kinds = [kind for kind in KINDS if kind in evidence.summary["models"]]
    return Study(evidence, {kind: load_model(path / f"{kind}.matlens") for kind in kinds})
