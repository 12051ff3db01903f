"""From TOML entries to constant C++ tables, which cost the program nothing when it starts."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Dict

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Entry = Dict[str, Any]


class InvalidEntry(Exception):
    pass


def read_entries(files: list[Path]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for file in files:
        try:
            own = tomllib.loads(file.read_text(encoding="utf-8"))
        except tomllib.TOMLDecodeError as error:
            raise InvalidEntry(f"{file}: {error}") from None
        if twice := own.keys() & entries.keys():
            raise InvalidEntry(f"{file}: another file has {min(twice)} too")
        entries.update(own)
    return entries


def allow_only(name: str, entry: Entry, keys: set[str]) -> None:
    if unknown := entry.keys() - keys:
        raise InvalidEntry(f"{name} has the unknown key {min(unknown)}")


def literal(value: str | int | bool) -> str:
    return json.dumps(value, ensure_ascii=False) + ("sv" if isinstance(value, str) else "")


def table(record: str, function: str, rows: list[list[str]]) -> str:
    body = "".join(f"      {{{', '.join(row)}}},\n" for row in rows)
    return (
        f"\nstd::span<const gpudoctor::{record}> gpudoctor::{function}() {{\n"
        f"  using namespace std::string_view_literals;\n"
        f"  static constexpr {record} all[] = {{\n{body}  }};\n  return all;\n}}\n"
    )


def constants(namespace: str, names: Iterable[str]) -> str:
    body = "".join(f'inline constexpr const char* {re.sub("[.-]", "_", one)} = "{one}";\n' for one in names)
    return f"#pragma once\n\nnamespace gpudoctor::{namespace} {{\n{body}}}\n"
