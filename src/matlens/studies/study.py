"""The public study: run it, look at it, save it and open it again."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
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
from matlens.models.file import load_model, save_model, target_folders
from matlens.models.kinds import KINDS, import_kinds
from matlens.models.model import Model, Origin
from matlens.parallel import Progress, cores
from matlens.report.document import Report
from matlens.report.overview import overview_page
from matlens.report.page import Page
from matlens.report.results import Results
from matlens.spelling import Spelling, spelled_by
from matlens.storage.file_format import read_file, write_file
from matlens.storage.protection import table_marks
from matlens.storage.safe_writing import user_path
from matlens.studies.cluster import connect, side_by_side
from matlens.studies.folder import StudyFolder, claim_folder, write_results
from matlens.studies.options import Options
from matlens.studies.problem import Problem
from matlens.studies.running import run_study
from matlens.studies.targets import folder_names, pose_problems
from matlens.studies.tasks import versions
from matlens.studies.verdict import BASELINE
from matlens.tables.inputs.columns import input_column
from matlens.tables.inputs.roles import Names, as_list
from matlens.tables.opening import TableLike, open_table
from matlens.tables.writing.csv_text import write_csv

_EVIDENCE = "evidence.zip"
# What results.json says alike of every target.
_SHARED = ("format", "split", "input", "test_input", "options", "seed", "command", "versions")


class _Saving(Spelling):
    """What `study` calls ``out``, `Study.save` calls ``folder``."""

    def option(self, name: str, value: object, typed: str | None) -> str:
        return super().option("folder" if name == "out" else name, value, typed)


class _Saved(ABC):
    """What is saved as a study folder."""

    results: dict[str, Any]
    _inputs: Sequence[Path] = ()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the study folder. It must be new, empty or an earlier study of this target."""
        claim = claim_folder(user_path(folder), self._inputs, targets=self._targets)
        with spelled_by(_Saving()), claim as claimed:
            self._publish(claimed)

    def _publish(self, folder: StudyFolder) -> None:
        with folder.publishing(self.results) as draft:
            self._write(draft)

    @property
    @abstractmethod
    def _targets(self) -> list[str]: ...

    @abstractmethod
    def _write(self, folder: Path) -> None: ...


class Study(_Saved):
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
        """The design rules, as sentences. ``results["rules"]`` has their conditions."""
        return [rule.text for rule in self.evidence.details["rules"]]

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

    @property
    def _targets(self) -> list[str]:
        return [self.evidence.target.feature.key]

    def _write(self, folder: Path) -> None:
        self.report.save(folder)
        write_csv(self.predictions, folder / "predictions.csv")
        write_csv(self.excluded, folder / "excluded.csv")
        for kind, model in self._models.items():
            save_model(model, folder / f"{kind}.matlens")
        with (folder / _EVIDENCE).open("wb") as file:
            write_file(file, self.evidence, list(self._models))

    def __repr__(self) -> str:
        answers = self.report.answers
        return f"{answers.choice}\n{answers.score_table.to_string(index=False)}"

    def _repr_html_(self) -> str:
        return str(self.report.page.summary_html())


class Studies(_Saved, Mapping[str, Study]):
    """The `Study` of each of several targets, by its header or a short form of that."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self._studies = {study.evidence.target.feature.key: study for study in studies}
        first = studies[0].results
        self.results = {"targets": folder_names(self._studies), **{k: first[k] for k in _SHARED}}

    def __getitem__(self, name: str) -> Study:
        return self._studies[input_column(self._studies, name) or name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._studies)

    def __len__(self) -> int:
        return len(self._studies)

    @cached_property
    def overview(self) -> Page:
        """Each target's verdict, their trade-offs and their drivers."""
        folders = list(self.results["targets"].values())
        return overview_page([study.evidence for study in self.values()], folders)

    @property
    def _targets(self) -> list[str]:
        return list(self)

    def _write(self, folder: Path) -> None:
        self.overview.save(folder)
        for header, name in self.results["targets"].items():
            (folder / name).mkdir()
            self[header]._write(folder / name)
            write_results(folder / name, self[header].results)

    def __repr__(self) -> str:
        return "\n\n".join(f"{header}\n{study!r}" for header, study in self.items())

    def _repr_html_(self) -> str:
        return self.overview.summary_html()


def _origin(evidence: Results, kind: str) -> Origin:
    excess = evidence.tables["comparisons"].set_index(["model", "other"])["upper"]
    # The summary judges the study's best model, which may be another.
    beats_baseline = excess[kind, BASELINE] < 0 and evidence.summary["beats_baseline"]
    rules = tuple(rule.conditions for rule in evidence.details["rules"] if rule.conditions)
    return Origin(tuple(table_marks(evidence.summary)), not beats_baseline, rules)


def study(
    table: TableLike,
    target: Names = None,
    *,
    test: TableLike | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Study | Studies:
    """Audit a table, fit the models, and validate them on chemistry that they have not seen.

    Parameters
    ----------
    table, test : path, name of a public data set, or DataFrame
        ``test`` is scored by the final models, and no choice sees it.
    target : str or list
        The column to predict. Several give `Studies`, a study of each on the same folds.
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
    targets = as_list(target)
    chosen = Options(targets[0] if len(targets) == 1 else targets or None, **options)
    opened = open_table(table, chosen.sheet, chosen.encoding)
    tested = None if test is None else open_table(test, encoding=chosen.encoding)
    problems = pose_problems(opened, chosen, tested)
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
    headers = [problem.target.feature.key for problem in problems]
    claim = nullcontext() if out is None else claim_folder(user_path(out), inputs, targets=headers)
    shares = dict.fromkeys(headers, 0.0)

    def run(problem: Problem) -> Study:
        def advance(step: str, share: float) -> None:
            shares[problem.target.feature.key] = share
            if progress:
                prefix = f"{problem.target.feature.name}: " * (len(shares) > 1)
                progress(prefix + step, sum(shares.values()) / len(shares))

        checkpoints = folder.checkpoints if folder else None
        return Study(*run_study(problem, chosen, provenance, checkpoints, client, advance))

    with connect(scheduler) as client, claim as folder, cores(jobs):
        studies = side_by_side(run, problems, client)
        result = Studies(studies) if len(studies) > 1 else studies[0]
        result._inputs = inputs
        if folder:
            result._publish(folder)
    return result


def load_study(folder: str | os.PathLike[str]) -> Study | Studies:
    """Open a saved study, of one target or several. This never runs code."""
    studies = [_load_one(path) for path in target_folders(user_path(folder))]
    return Studies(studies) if len(studies) > 1 else studies[0]


def _load_one(path: Path) -> Study:
    if not (path / _EVIDENCE).is_file():
        raise MatlensError(f"{path} is not a finished study: it has no {_EVIDENCE}.")
    evidence = read_file(path / _EVIDENCE, Results, import_kinds)
    kinds = [kind for kind in KINDS if kind in evidence.summary["models"]]
    return Study(evidence, {kind: load_model(path / f"{kind}.matlens") for kind in kinds})
