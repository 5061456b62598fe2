"""Plain data in a zip of JSON and NumPy arrays. Reading one never runs code."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Callable
from typing import IO, Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd

Class = TypeVar("Class", bound=type)

MAX_UNPACKED_BYTES = 4 * 2**30
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


class Plain(dict[str, Any]):
    """A saved record's fields, with no class behind them. Migrations work on these."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.name = name


@dataclass_transform(frozen_default=True, eq_default=False)
def record(name: str) -> Callable[[Class], Class]:
    """Make a frozen dataclass that can be saved under ``name``.

    Fields hold None, numbers, text, tuples, lists, dicts with text keys, arrays, DataFrames
    and other records. The name and the field names are part of the file format.
    """

    def register(cls: Class) -> Class:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def write_records(file: IO[bytes], header: dict[str, Any], content: Any) -> None:
    """Write ``content`` beneath a JSON ``header``. Equal content gives equal bytes."""
    arrays: list[np.ndarray] = []
    members = {
        "header.json": json.dumps(header).encode(),
        "content.json": json.dumps(_pack(content, arrays)).encode(),
    }
    for number, array in enumerate(arrays):
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    """The header of `write_records`."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB")
    return dict(json.loads(archive.read("header.json")))


def read_content(archive: zipfile.ZipFile) -> Any:
    """The content of `write_records`. The modules that define its records must be imported."""
    return build_records(read_plain(archive))


def read_plain(archive: zipfile.ZipFile) -> Any:
    """The content of `write_records`, with a `Plain` in place of each record."""
    return _unpack(json.loads(archive.read("content.json")), archive)


def build_records(content: Any) -> Any:
    """Turn each `Plain` into the record that it stands for."""
    return map_records(content, lambda plain: _CLASSES[plain.name](**plain))


def map_records(content: Any, change: Callable[[Plain], Any]) -> Any:
    """A copy of plain content with ``change`` applied to each record, the innermost first."""
    match content:
        case list() | tuple():
            return type(content)(map_records(item, change) for item in content)
        case dict():
            items = {key: map_records(item, change) for key, item in content.items()}
            return change(Plain(content.name, items)) if isinstance(content, Plain) else items
    return content


def _pack(value: Any, arrays: list[np.ndarray]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype == object:
            return {"objects": _pack(value.tolist(), arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case list():
            return [_pack(item, arrays) for item in value]
        case tuple():
            return {"tuple": _pack(list(value), arrays)}
        case dict():
            return {"dict": {key: _pack(item, arrays) for key, item in value.items()}}
        case pd.DataFrame():
            columns = [[name, column.to_numpy()] for name, column in value.items()]
            index = (
                None if value.index.equals(pd.RangeIndex(len(value))) else value.index.to_numpy()
            )
            return {"frame": _pack([columns, index], arrays)}
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"record": _NAMES[type(value)], "fields": _pack(fields, arrays)}


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_unpack(item, archive) for item in value]
        case {"objects": items}:
            return np.array(_unpack(items, archive), dtype=object)
        case {"array": number}:
            return np.load(io.BytesIO(archive.read(f"arrays/{number}.npy")), allow_pickle=False)
        case {"tuple": items}:
            return tuple(_unpack(items, archive))
        case {"dict": items}:
            return {key: _unpack(item, archive) for key, item in items.items()}
        case {"frame": parts}:
            columns, index = _unpack(parts, archive)
            return pd.DataFrame(dict(columns), index=index)
        case {"record": name, "fields": fields}:
            return Plain(name, _unpack(fields, archive))
    return value
