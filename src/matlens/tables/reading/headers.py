"""Finding the header among a file's first rows, and the names that it gives."""

import re
from collections import Counter
from itertools import accumulate

import pandas as pd

from matlens.chemistry.formulas.parsing import parse_many
from matlens.errors import MatlensError, quoted
from matlens.tables.inputs.columns import formula_columns
from matlens.tables.inputs.units import UNIT, unit_of
from matlens.tables.reading.numbers import BLANK_WORDS

Row = list[str]

_NUMBER = re.compile(r"[-+−<>~]? ?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?±.*| ?%)?")
_UNIT = re.compile(rf"[(\[].{{1,20}}[)\]]|(?:{UNIT}|[gWShsV]|min|[muµμ][VWSA]|emu|Oe)(?:/.*)?")
_DASHES = ("", "-", "–", "[-]", "(-)")
_FORMULA_HEADER = re.compile(
    r"(?i)(?:chemical |pretty_)?formula|composition|compound|material|host"
)


def has_number(row: Row) -> bool:
    """Whether some cell is a number, as in data and seldom in a header."""
    return any(map(_NUMBER.fullmatch, row))


def find_header(head: list[Row], lines: list[int]) -> tuple[Row, range]:
    """The column names, and the rows that they take, given the first rows that are not blank."""
    start = _preamble_length(head, lines)
    at = start + _fullest_above_data(head[start:], lines[start:])
    if len(head[at]) == 1 and _is_like_those_beneath(head[at], head[at + 1 :]):
        return ["formula"], range(at, at)
    _refuse_data(head[at], head[at + 1 :], lines[at])
    names, top, end = head[at], at, at + 1
    while top and lines[top - 1] == lines[top] - 1 and _heads_groups(head[top - 1], names):
        top -= 1
        names = _joined(head[top], names)
    while end + 1 < len(head) and _continues(names, head[end], head[end + 1 :]):
        names, end = _joined(names, head[end], hanging=True), end + 1
    names = [re.sub(r"^'(?='*[-=+@])|^# +(?=\w)(?!of\b)", "", name) for name in names]
    return names, range(top, end)


def _has_formula(row: Row) -> bool:
    return bool(formula_columns(pd.DataFrame([row], dtype=object)))


def _reach(row: Row) -> int:
    return max(place for place, cell in enumerate(row) if cell)


def _preamble_length(head: list[Row], lines: list[int]) -> int:
    """The rows of an instrument's settings, which have numbers and may pass for a table."""
    first = next((at for at, row in enumerate(head) if has_number(row)), len(head))
    widest = list(accumulate(map(_reach, head), max))
    named = any(_FORMULA_HEADER.fullmatch(cell) for row in head[:first] for cell in row)
    for at in range(first + 1, len(head) - 1):
        row, beneath = head[at : at + 2]
        if named or has_number(row) or not has_number(beneath):
            continue
        is_wider = min(_reach(row), _reach(beneath)) > widest[at - 1]
        is_apart = lines[at] > lines[at - 1] + 1 or not _reach(head[at - 1])
        is_full = all(name for name, cell in zip(row, beneath, strict=True) if cell)
        if is_wider or (is_apart and is_full and any(map(_FORMULA_HEADER.fullmatch, row))):
            shares_name = any(set(above) & set(row) - {""} for above in head[:first])
            is_table = shares_name or formula_columns(pd.DataFrame(head[first:at], dtype=object))
            # The row above may be part of the header.
            return 0 if is_table else at - (not has_number(head[at - 1]))
    return 0


def _fullest_above_data(head: list[Row], lines: list[int]) -> int:
    filled = [sum(map(bool, row)) for row in head]
    usual = Counter(filled[len(filled) // 2 :]).most_common(1)[0][0]
    wide = [
        at for at, row in enumerate(head) if 2 * filled[at] >= usual and not _is_note(row, usual)
    ] or [0]
    data = next((at for at in wide[1:] if _is_data(head[at], head[at - 1])), len(head))

    def rank(at: int) -> tuple[int, ...]:
        is_comment = head[at][0].startswith("#")
        likelihood = any(map(_FORMULA_HEADER.fullmatch, head[at])) - is_comment
        # Among equals, a title or a block of notes has a blank line beneath it.
        last = max(at, min(data - 1, 10))
        return (
            filled[at],
            likelihood,
            lines[last] - lines[at] == last - at,
            at if is_comment else -at,
        )

    return max((at for at in wide if at < data), key=rank)


def _is_data(row: Row, above: Row) -> bool:
    """A column of formulas may have no name, and then its header is not the fullest row."""
    return has_number(row) or (not above[0] and all(above[1:]) and _has_formula(row[:1]))


def _is_note(row: Row, usual: int) -> bool:
    first = next(cell for cell in row if cell)
    is_short = sum(map(bool, row)) < usual
    return first.endswith(":") or (first.startswith("#") and (is_short or len(first) > 20))


def _is_like_those_beneath(header: Row, beneath: list[Row]) -> bool:
    """Whether a row has a formula at the top of a column of formulas. B may name a site, though."""
    columns = [[row[place] for row in beneath if row[place]] for place in range(len(header))]
    recurs = [cell in column for cell, column in zip(header, columns, strict=True)]
    for place, (cell, column) in enumerate(zip(header, columns, strict=True)):
        if not cell or _NUMBER.fullmatch(cell) or has_number(column[:3]):
            continue
        errors = parse_many(pd.Series([cell, *column], dtype=object))[1]
        if 0 not in errors and 2 * len(errors) <= len(column):
            is_alone = len(header) == 1 and len(cell) > 1
            if (
                is_alone
                or _has_formula([cell])
                or has_number(header)
                or sum(recurs) > recurs[place]
            ):
                return True
    return False


def _refuse_data(header: Row, beneath: list[Row], line: int) -> None:
    cells = [cell for cell in header if cell]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    words = {place: cell for place, cell in enumerate(header) if cell and cell not in numbers}
    if not words:
        # pandas numbers the columns that have no names.
        is_data = numbers != [str(place) for place in range(len(numbers))]
    elif numbers:
        # S1 above S2 is a sample, but "Sample" above them heads a table with numbered columns.
        is_data = _has_formula([*words.values()][:2]) or any(
            _shape(cell) == _shape(row[place]) and has_number(row)
            for place, cell in words.items()
            for row in beneath[:3]
            if row != header
        )
    else:
        is_data = False
    if is_data or _is_like_those_beneath(header, beneath):
        raise MatlensError(
            f"line {line} holds data ({quoted(', '.join(cells))}) where the header should be. "
            "Add a first row that names the columns."
        )


def _shape(cell: str) -> str:
    return re.sub("[0-9]+", "0", cell)


def _hangs(upper: Row, lower: Row) -> bool:
    """Whether some column is named by the upper row alone, so that the two are one header."""
    return any(
        above and name in (above, *_DASHES) for above, name in zip(upper, lower, strict=True)
    )


def _heads_groups(upper: Row, names: Row) -> bool:
    """Whether the row above the names completes them, and is no title."""
    first = next(place for place, name in enumerate(names) if name)
    is_title = not _reach(upper) or (_reach(upper) == first and not any(upper[:first]))
    if is_title or has_number(upper) or _is_note(upper, len(upper) + 1):
        return False
    return _hangs(upper, names) or any(name and names.count(name) > 1 for name in names)


def _continues(names: Row, row: Row, beneath: list[Row]) -> bool:
    """Whether a row under the names holds units or further names. K and W are elements too."""
    numeric = [has_number(list(column)) for column in zip(*beneath, strict=True)]
    words = {
        place: cell
        for place, cell in enumerate(row)
        if cell not in (*_DASHES, *BLANK_WORDS, names[place])
    }
    if has_number(row) or not any(numeric[place] for place in words):
        return False
    if all(numeric[place] and _UNIT.fullmatch(cell) for place, cell in words.items()):
        return True
    has_groups = any(not names[place] for place in words)
    labels = [place for place, name in enumerate(names) if name and not numeric[place]]
    is_unlabelled = labels[0] not in words if labels else has_groups
    texts = [place for place in words if not numeric[place]]
    is_data = any(names[place] for place in texts) or _has_formula([row[place] for place in texts])
    return is_unlabelled and not is_data


def _joined(upper: Row, lower: Row, hanging: bool = False) -> Row:
    """One name from two rows. A name above several columns lends each what it lacks."""
    hanging = hanging or _hangs(upper, lower)
    # A label stands for the blanks and copies to its right.
    groups: list[int] = []
    for place, label in enumerate(upper):
        groups.append(groups[-1] if groups and label in ("", upper[groups[-1]]) else place)
    members = Counter(group for group, name in zip(groups, lower, strict=True) if name)
    names = []
    for group, own, name in zip(groups, upper, lower, strict=True):
        bare, unit = unit_of(upper[group])
        is_alone = hanging and members[group] == 1 and own
        if name in (own, *_DASHES):
            names.append(own)
        elif is_alone and _UNIT.fullmatch(name):
            names.append(own if unit else f"{own} ({name.strip('()[]')})")
        else:
            label = f"{bare} {name}".strip() if is_alone or lower.count(name) > 1 else name
            names.append(
                f"{label} ({unit})" if hanging and unit and not unit_of(name)[1] else label
            )
    return names
