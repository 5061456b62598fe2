"""What a table's name says. This imports nothing slow."""

import re
from pathlib import Path

_TABLE_ENDING = re.compile(r"(?i)\.(?:[ct]sv|txt|dat|xls[xmb]?|ods|jsonl?|parquet|gz)$")


def looks_like_table(name: str) -> bool:
    """Whether a name ends as the file of a table does."""
    return bool(_TABLE_ENDING.search(name))


def table_stem(table: str) -> str:
    """Its file's name without the endings."""
    return Path(Path(table).name.removesuffix(".gz")).stem


def study_folder(table: str) -> str:
    """Where a table's study goes, unless the user says."""
    return f"{table_stem(table)}-study"
