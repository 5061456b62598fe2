"""A study's report: what goes in it, and in what order."""

from collections import ChainMap
from functools import cached_property
from pathlib import Path

import pandas as pd

from matlens.models.model import Model
from matlens.report.decades import all_in_decades, in_decades
from matlens.report.figures.fonts import font_notes
from matlens.report.page import (
    Block,
    Bullets,
    Code,
    Files,
    Folded,
    Page,
    Section,
    Table,
    fold_after,
    with_labels,
)
from matlens.report.results import Results
from matlens.report.sections.answers import answer
from matlens.report.sections.by_kind import SECTIONS
from matlens.report.sections.classes_section import class_prefixes, kind_blocks
from matlens.report.sections.glossary import glossary_blocks
from matlens.report.sections.methods import citations, methods_paragraph
from matlens.report.sections.rules_section import rule_blocks
from matlens.report.sections.validation_section import (
    overview_blocks,
    test_table_blocks,
    validation_blocks,
)
from matlens.tables.writing.csv_text import write_csv
from matlens.wording import counted

_MOST_FINDING_ROWS, _RULE_FIGURES = 6, 3


class Report:
    """The page of a study's results and models."""

    def __init__(self, results: Results, models: dict[str, Model]) -> None:
        self._results, self._models = results, models
        self.answers = answer(results, models)

    @cached_property
    def page(self) -> Page:
        """The answers, the data, the models and the methods, with further evidence folded away."""
        results, answers = self._results, self.answers
        summary, validation = results.summary, results.summary["validation"]
        caption = (
            f"Scores on {validation['held_out']} held out from training; ★ marks the model to use. "
        ) + (
            "ROC AUC is 0.5 for guessing and 1 at best; a lower Brier score is better."
            if results.target.classify
            else "MAE is the mean absolute error; RMSE weighs large errors more; R² is 1 at best."
        )
        sections = [Section("The data", self._data_blocks()), *self._model_sections()]
        shown = [answers.drivers, *(block for section in sections for block in section.blocks)]
        glossary = glossary_blocks(results.samples.layout.features, shown)
        return Page(
            f"Models of {results.target.feature.label}",
            f"{Path(summary['input']['name']).name}: {counted(summary['rows']['used'], 'row')}, "
            f"{validation['folds']} folds",
            [*sections, Section("Methods", [*self._method_blocks(), *glossary])],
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
        self.page.save(folder, lambda: self._save_evidence(folder))

    def _save_evidence(self, folder: Path) -> None:
        for name, table in all_in_decades(self._results.tables, self._results.target).items():
            write_csv(table, folder / "tables" / f"{name}.csv")
        for finding in self._results.findings:
            write_csv(finding.details, folder / "tables" / f"audit_{finding.kind}.csv")
        parts = zip(*(model.by_class() for model in self._models.values()), strict=True)
        views = zip(
            class_prefixes(self._results.target), self._results.by_class(), parts, strict=True
        )
        files = {
            prefix + name: content
            for prefix, results, models in views
            for name, content in self._model_files(results, {m.kind: m for m in models}).items()
        }
        for name, content in files.items():
            path = folder / "tables" / name
            if isinstance(content, pd.DataFrame):
                write_csv(with_labels(in_decades(path.stem, content, self._results.target)), path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    @staticmethod
    def _model_files(results: Results, models: dict[str, Model]) -> Files:
        """The evidence about each model, and its exports, by file name."""
        details = results.details
        sources = {kind: details[kind] for kind in models}
        sources["analysis"] = ChainMap(*sources.values()).get("analysis", {})
        files: Files = {
            f"{source}_{name}.csv": table
            for source, entries in sources.items()
            for name, table in entries.items()
            if isinstance(table, pd.DataFrame)
        }
        if "explanation" in details:
            files |= {f"{name}.csv": table for name, table in details["explanation"].tables.items()}
        for kind, model in models.items():
            if exports := SECTIONS[kind].exports:
                files |= exports(results, model)
        return files

    def _model_sections(self) -> list[Section]:
        """The recommended model, any other that fits on a slide, the rules, then the rest."""
        results, chosen = self._results, self._results.summary["recommended"]
        featured, others = {}, []
        for kind, model in self._models.items():
            blocks, more = kind_blocks(results, model), f"More on the {kind} model"
            if figures := SECTIONS[kind].figures or int(kind == chosen):
                featured[kind] = fold_after(blocks, figures, more)
            else:
                others += [blocks[0], *[Folded(more, blocks[1:])] * (len(blocks) > 1)]
        overview, validation = overview_blocks(results), validation_blocks(results)
        evidence = {
            "Validation": validation,
            "The test table": test_table_blocks(results),
        }
        folded = [Folded(title, blocks) for title, blocks in evidence.items() if blocks]
        return [
            Section(
                f"The {chosen} model, recommended", [*featured.pop(chosen), *overview, *folded]
            ),
            *(Section(f"The {kind} model", blocks) for kind, blocks in featured.items()),
            Section("Design rules", fold_after(rule_blocks(results), _RULE_FIGURES, "More rules")),
            Section("The other models", others),
        ]

    def _data_blocks(self) -> list[Block]:
        results = self._results
        notes = [*results.notes, *self.font_notes]
        # The first screen has the count of rows and the first finding.
        findings = [finding.text for finding in results.findings[1:]]
        blocks: list[Block] = [Bullets(notes)] if notes else []
        for finding in results.findings:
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
        details = [Folded("Notes, and the rows concerned", blocks)] if blocks else []
        return [Bullets([self.answers.columns, *findings]), *details]

    def _method_blocks(self) -> list[Block]:
        summary = self._results.summary
        return [
            "This repeats the study, on the table whose SHA-256 hash starts "
            f"{summary['input']['sha256'][:16]}:",
            Code(summary["command"]),
            Folded(
                "A methods paragraph for your paper",
                [methods_paragraph(self._results, self._models)],
            ),
            Folded("What to cite", [Bullets(citations(self._results, self._models))]),
        ]
