"""A study's report: what goes in it, and in what order."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from matlens.models.model import Model
from matlens.report.figures.fonts import font_notes
from matlens.report.page import Block, Bullets, Code, Page, Section, Table, with_labels
from matlens.report.results import Results
from matlens.report.sections.answers import answer
from matlens.report.sections.by_kind import SECTIONS
from matlens.report.sections.methods import citations, methods_paragraph
from matlens.report.sections.model_sections import guided_blocks, rule_blocks
from matlens.report.sections.validation_section import test_table_blocks, validation_blocks
from matlens.tables.audit.findings import counted
from matlens.tables.writing.csv_text import write_csv

_MOST_FINDING_ROWS = 6


class Report:
    """The page of a study's results and models."""

    def __init__(self, results: Results, models: dict[str, Model]) -> None:
        self._results, self._models = results, models
        self.answers = answer(results, models)

    @cached_property
    def page(self) -> Page:
        """The answers, then the models, then the evidence."""
        results, models, answers = self._results, self._models, self.answers
        summary, validation = results.summary, results.summary["validation"]
        caption = (
            f"Scores on {validation['held_out']} held out from training; ★ marks the model to use. "
        ) + (
            "ROC AUC is 0.5 for guessing and 1 at best; a lower Brier score is better."
            if results.target.classify
            else "MAE is the mean absolute error; RMSE weighs large errors more; R² is 1 at best."
        )
        return Page(
            f"Models of {results.target.feature.label}",
            f"{Path(summary['input']['name']).name}: {counted(summary['rows']['used'], 'row')}, "
            f"{validation['folds']} folds",
            [
                *(
                    Section(f"The {kind} model", SECTIONS[kind].blocks(results, m))
                    for kind, m in models.items()
                ),
                Section("Design rules", rule_blocks(results)),
                Section("Validation", validation_blocks(results)),
                Section("The test table", test_table_blocks(results)),
                Section("A second look at the descriptors", guided_blocks(results)),
                Section("The data", self._data_blocks()),
                Section("Methods", self._method_blocks()),
            ],
            [
                ("Which model should I use?", answers.choice),
                ("How wrong will it be?", answers.accuracy),
                ("What drives the property?", answers.drivers),
                ("What is wrong with the data?", answers.data),
            ],
            Table(caption, answers.score_table, "scores"),
        )

    @property
    def font_notes(self) -> list[str]:
        """What to install, if the figures cannot show a header or a label."""
        layout, target = self._results.samples.layout, self._results.target
        labels = [str(level) for category in layout.categories for level in category.levels]
        classes = map(str, target.classes or ())
        return font_notes([target.feature.label, *classes, *layout.roles.conditions, *labels])

    def save(self, folder: Path) -> None:
        """Write report.html, figures/ and tables/."""
        self.page.save(folder)
        for name, table in self._results.tables.items():
            write_csv(table, folder / "tables" / f"{name}.csv")
        for finding in self._results.findings:
            write_csv(finding.details, folder / "tables" / f"audit_{finding.kind}.csv")
        for name, content in self._model_files().items():
            if isinstance(content, str):
                (folder / "tables" / name).write_text(content, encoding="utf-8")
            else:
                write_csv(with_labels(content), folder / "tables" / name)

    def _model_files(self) -> dict[str, str | pd.DataFrame]:
        """The evidence about each model, and its exports, by file name."""
        details, models = self._results.details, self._models
        sources = {kind: details[kind] for kind in models} | {"analysis": details.get("guided", {})}
        files: dict[str, str | pd.DataFrame] = {
            f"{source}_{name}.csv": table
            for source, entries in sources.items()
            for name, table in entries.items()
            if isinstance(table, pd.DataFrame)
        }
        if "explanation" in details:
            files |= {f"{name}.csv": table for name, table in details["explanation"].tables.items()}
        for kind, model in models.items():
            if exports := SECTIONS[kind].exports:
                files |= exports(model)
        return files

    def _data_blocks(self) -> list[Block]:
        results = self._results
        notes = [*results.notes, *self.font_notes]
        blocks: list[Block] = [Bullets([self.answers.rows, self.answers.columns, *notes])]
        for finding in results.findings:
            blocks.append(finding.text)
            if len(finding.details):
                more = " The rest are in the folder “tables”." * (
                    len(finding.details) > _MOST_FINDING_ROWS
                )
                rows = finding.details.head(_MOST_FINDING_ROWS)
                blocks.append(Table(f"{finding.title}.{more}", rows))
        if len(results.excluded):
            reasons = results.excluded.groupby("reason", sort=False)["line"].agg(["size", "first"])
            reasons = reasons.sort_values("size", ascending=False, kind="stable").reset_index()
            reasons.columns = ["Reason", "Rows", "First line"]
            blocks.append(Table("Rows that were left out.", reasons))
        return blocks

    def _method_blocks(self) -> list[Block]:
        summary = self._results.summary
        return [
            methods_paragraph(self._results, self._models),
            Bullets(citations(self._results, self._models)),
            "This repeats the study, on the table whose SHA-256 hash starts "
            f"{summary['input']['sha256'][:16]}:",
            Code(summary["command"]),
        ]
