"""A workbook in which a colleague types a material in a row, and reads its prediction."""

import io
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple, cast

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from matlens.chemistry.symbols import SYMBOLS
from matlens.models.closed_form import Front
from matlens.models.model import Model
from matlens.models.python_module import Program
from matlens.report.calculators.cell_formulas import Cells
from matlens.report.results import Results
from matlens.tables.inputs.samples import Samples
from matlens.tables.writing.formats import write_text_cell
from matlens.wording import listed

_ROWS, _EXAMPLES = 30, 3
# Lines and columns count from 0.
_BASIS_LINE, _LOWEST_LINE, _HIGHEST_LINE, HEADER_LINE, FIRST_INPUT = 3, 5, 6, 7, 3
_MASS, _LEAST, _MOST = "atomic mass", "least atom fraction", "greatest atom fraction"


class _Input(NamedTuple):
    """A column to be typed in. ``values`` are the training rows'; labels also have ``levels``."""

    header: str
    values: np.ndarray
    levels: tuple[str, ...] = ()


def calculator(results: Results, model: Model) -> bytes:
    """The XLSX file of a law or an equation. Equal models give equal bytes."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})
        _Calculator(book, results, model).write()
    return file.getvalue()


class _Calculator:
    def __init__(self, book: Any, results: Results, model: Model) -> None:
        self.results, self.model, self.front = results, model, cast(Front[Any], model.predictor)
        self.program = program = self.front.program(model.layout, model.target.log)
        self.inputs = _inputs(program, results.samples)
        compositions = results.samples.compositions if program.reads_composition else None
        dense = (
            np.zeros((len(results.samples), 0)) if compositions is None else compositions.dense()
        )
        self.elements = np.flatnonzero(dense.any(axis=0))
        self.fractions, self.symbols = dense[:, self.elements], [SYMBOLS[z] for z in self.elements]
        # The masses with which the user's table was read, if it gave weights.
        self.masses: Any = model.layout.roles.alloy and model.layout.roles.alloy.masses
        self.sheet, self.tables = book.add_worksheet("Calculator"), book.add_worksheet("Tables")
        for sheet in (self.sheet, self.tables):
            sheet.add_write_handler(str, write_text_cell)
        self.bold = book.add_format({"bold": True})
        self.heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True})
        self.typed = book.add_format({"bg_color": "#FFF8DC", "border": 1, "border_color": "silver"})
        self.worked = book.add_format({"font_color": "#666666"})
        self._ranges: dict[object, tuple[str, ...]] = {}
        self._table_line = 0

    def write(self) -> None:
        sheet, target, count = self.sheet, self.model.target, len(self.symbols)
        subject = target.feature.label
        if target.classes:
            subject = f"probability that {target.feature.name} is {target.classes[1]}"
        sheet.write(0, 0, f"The {self.model.kind} of {subject}", self.bold)
        sheet.write(1, 0, self.model.predictor.written_out(target.log)[0])
        advice = "Type in the yellow cells. The grey ones are the working, from the sheet Tables."
        keywords = self.program.keywords.items()
        if given := [self.inputs[name].header for (kind, _), name in keywords if kind == "given"]:
            advice += f" A sheet cannot work out {listed(given)}: type that in too."
        sheet.write(2, 0, advice)
        self.tables.set_column(0, 0, 26)
        self.tables.freeze_panes(1, 1)
        if count:
            self._element_table("")
            sheet.write(_BASIS_LINE, 0, "Amounts are by")
            sheet.write(_BASIS_LINE, 1, "atoms" if self.masses is None else "weight", self.typed)
            choices = {"validate": "list", "source": ["atoms", "weight"]}
            sheet.data_validation(_BASIS_LINE, 1, _BASIS_LINE, 1, choices)
        typed = [*self.symbols, *(given.header for given in self.inputs.values())]
        working = [*(f"{symbol} share" for symbol in self.symbols), *self.program.steps]
        sheet.write_row(HEADER_LINE, 0, ["Name", subject, "Check", *typed, *working], self.heading)
        for column, given_input in enumerate(self.inputs.values(), FIRST_INPUT + count):
            self._describe_input(column, given_input)
        sheet.set_column(0, FIRST_INPUT - 1, 24)
        sheet.set_column(FIRST_INPUT, FIRST_INPUT + count, 6)
        sheet.set_column(FIRST_INPUT + count, FIRST_INPUT + len(typed) + len(working), 13)
        sheet.freeze_panes(HEADER_LINE + 1, FIRST_INPUT)
        examples = self._examples()
        for number in range(_ROWS):
            line = HEADER_LINE + 1 + number
            name, *cells = examples[number] if number < len(examples) else [None] * (1 + len(typed))
            sheet.write(line, 0, name, self.typed)
            sheet.write_row(line, FIRST_INPUT, cells, self.typed)
            self._write_formulas(line, FIRST_INPUT + len(typed))

    def _describe_input(self, column: int, given: _Input) -> None:
        if given.levels:
            choices = {"validate": "list", "source": f"={self._labels(given.levels)}"}
            self.sheet.data_validation(
                HEADER_LINE + 1, column, HEADER_LINE + _ROWS, column, choices
            )
            return
        self.sheet.write_column(_LOWEST_LINE, 2, ["Training rows from", "to"], self.worked)
        ends = np.nanmin(given.values), np.nanmax(given.values)
        self.sheet.write_column(_LOWEST_LINE, column, ends, self.worked)

    def _examples(self) -> list[list[Any]]:
        """The training rows of the least, the middle and the greatest measured value."""
        training = self.results.training
        order = np.argsort(training.measured, kind="stable")
        amounts = self.fractions * (1 if self.masses is None else self.masses[self.elements])
        return [
            [
                "example" if training.formulas is None else training.formulas[row],
                *(100 * amount / amounts[row].sum() or None for amount in amounts[row]),
                *(None if (v := given.values[row]) != v else v for given in self.inputs.values()),
            ]
            for row in order[np.linspace(0, len(order) - 1, _EXAMPLES).astype(int)]
        ]

    def _write_formulas(self, line: int, start: int) -> None:
        """``start`` is the first column of the working."""
        count, names = len(self.symbols), {}
        typed = xl_range(line, FIRST_INPUT, line, start - 1) if start > FIRST_INPUT else "1"

        def put(column: int, formula: str, style: Any = self.worked) -> str:
            # With no stored value, every program works the formula out on opening.
            self.sheet.write_formula(line, column, f'=IF(COUNTA({typed}),{formula},"")', style, "")
            return xl_rowcol_to_cell(line, column)

        shares, faults = xl_range(line, start, line, start + max(count - 1, 0)), []
        if count:
            amounts = xl_range(line, FIRST_INPUT, line, FIRST_INPUT + count - 1)
            by_weight = f'({xl_rowcol_to_cell(_BASIS_LINE, 1, True, True)}="weight")'
            masses = self._element_table(_MASS)[0]
            for place in range(count):
                amount = xl_rowcol_to_cell(line, FIRST_INPUT + place)
                moles = f"{amount}/INDEX({masses},{place + 1})^{by_weight}"
                put(start + place, f"{moles}/SUMPRODUCT({amounts}/{masses}^{by_weight})")
            least, most = (self._element_table(name)[0] for name in (_LEAST, _MOST))
            faults.append(f"SUMPRODUCT(({shares}<{least}-1E-4)+({shares}>{most}+1E-4))")
        for column, (keyword, given) in enumerate(self.inputs.items(), FIRST_INPUT + count):
            cell = xl_rowcol_to_cell(line, column)
            if given.levels:
                names[keyword] = f'TRIM({cell}&"")'
                faults.append(f"(SUMPRODUCT(({self._labels(given.levels)}={names[keyword]})*1)=0)")
                continue
            names[keyword] = f"IF(ISNUMBER({cell}),{cell},NA())"
            low, high = (xl_rowcol_to_cell(end, column) for end in (_LOWEST_LINE, _HIGHEST_LINE))
            faults.append(f"IF(ISNUMBER({cell}),({cell}<{low})+({cell}>{high}),1)")
        cells = Cells(shares, names, self._element_table, self._label_table, self.program.tables)
        for column, (symbol, source) in enumerate(self.program.steps.items(), start + count):
            names[symbol] = put(column, cells.formula(source))
        put(1, cells.formula(self.program.expression), self.bold)
        put(2, f'IF({"+".join(faults) or 0},"outside the training ranges","in range")', None)

    def _element_table(self, name: str) -> tuple[str, ...]:
        """The ranges of a table by element, which is written on first use; "" is the symbols."""
        if name not in self._ranges:
            masses = (
                self.model.layout.elements.column(_MASS) if self.masses is None else self.masses
            )
            own = {
                "": self.symbols,
                _MASS: masses[self.elements],
                _LEAST: self.fractions.min(axis=0),
                _MOST: self.fractions.max(axis=0),
            }
            table, symbols = self.program.tables.get(name), self.symbols
            blocks: dict[str, Any]
            if table is None:
                blocks = {name or "Element": [own[name]]}
            elif isinstance(next(iter(table.values())), Mapping):
                pairs = np.array([[_pair(table, a, b) for b in symbols] for a in symbols])
                blocks = {
                    name: np.nan_to_num(pairs),
                    f"1 if {name} is unknown": 1 * np.isnan(pairs),
                }
            else:
                blocks = {name: [[table[symbol] for symbol in symbols]]}
            self._ranges[name] = tuple(self._add_block(*block) for block in blocks.items())
        return self._ranges[name]

    def _labels(self, levels: tuple[str, ...]) -> str:
        if levels not in self._ranges:
            self._ranges[levels] = (self._add_block("labels", [levels]),)
        return self._ranges[levels][0]

    def _label_table(self, weights: Mapping[str, float]) -> tuple[str, str]:
        if (key := tuple(weights.items())) not in self._ranges:
            self._ranges[key] = (self._add_block("weights of labels", [list(weights.values())]),)
        return self._labels(tuple(weights)), self._ranges[key][0]

    def _add_block(self, title: str, lines: Any) -> str:
        first, self._table_line = self._table_line, self._table_line + len(lines)
        for place, values in enumerate(lines):
            label = f"{title}, {self.symbols[place]}" if len(lines) > 1 else title
            self.tables.write(first + place, 0, label, self.bold)
            self.tables.write_row(first + place, 1, list(values))
        return f"Tables!{xl_range_abs(first, 1, self._table_line - 1, len(lines[0]))}"


def _pair(table: Mapping[str, Any], first: str, second: str) -> float:
    first, second = sorted((first, second))
    return 0.0 if first == second else float(table.get(first, {}).get(second, np.nan))


def _inputs(program: Program, samples: Samples) -> dict[str, _Input]:
    """By keyword."""
    layout, inputs = samples.layout, {}
    for (kind, position), keyword in program.keywords.items():
        if kind == "category":
            category = layout.categories[position]
            labels = np.array([*category.levels, None], object)[samples.categories[:, position]]
            inputs[keyword] = _Input(category.name, labels, category.levels)
        else:
            # A number's position counts on from the descriptors, and a descriptor's back from them.
            column = len(layout.descriptors) + position
            inputs[keyword] = _Input(layout.features[column].label, samples.matrix[:, column])
    return inputs
