"""What a table's name says. This imports nothing slow."""

import re
from pathlib import Path

_TABLE_ENDING = re.compile(r"(?i)\.(?:[ct]sv|txt|dat|xls[xmb]?|ods|jsonl?|parquet|gz)$")


def looks_like_table(name: str) -> bool:
    """Whether a name ends as the file of a table does."""
    return bool(_TABLE_ENDING.search(name))


def study_folder(table: str) -> str:
    """Where a table's study goes, unless the user says."""
    return f"{Path(Path(table).name.removesuffix('.gz')).stem}-study"
