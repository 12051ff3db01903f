"""Checks the records of the messages that programs print, and writes the tables of knowledge/messages.hpp."""

from __future__ import annotations

import csv
import re
from pathlib import Path

from entries import Entry, InvalidEntry, allow_only, literal, table

WORDINGS = {"phrases", "patterns", "error_words", "codes", "start_codes"}
SHORTEST_ANCHOR = 7  # what the scanner's index needs


def spellings(phrase: str, start: int = 0) -> list[str]:
    """Writes out each (a|b) and (a)?. Any other bracket is punctuation."""
    for opening in (at for at in range(start, len(phrase)) if phrase[at] == "("):
        choices, depth = [""], 0
        for closing in range(opening + 1, len(phrase)):
            depth += {"(": 1, ")": -1}.get(phrase[closing], 0)
            if depth < 0:
                break
            if depth == 0 and phrase[closing] == "|":
                choices.append("")
            else:
                choices[-1] += phrase[closing]
        if depth >= 0:
            continue
        if phrase.startswith("?", closing + 1):
            choices.append("")
        if len(choices) > 1:
            before, after = phrase[:opening], phrase[closing + 1 :]
            return [one for choice in choices for one in spellings(f"{before}{choice} {after}", opening)]
    return [phrase]


def phrase_rows(name: str, phrase: str) -> list[list[str]]:
    rows = []
    for spelling in spellings(phrase):
        fixed_parts = re.split("[#$~*]", re.sub("[^a-z0-9#$~*]", "", spelling.lower()))
        anchor = max(fixed_parts, key=len)
        if not fixed_parts[0] or len(anchor) < SHORTEST_ANCHOR:
            raise InvalidEntry(f"a phrase of {name} needs a word first and {SHORTEST_ANCHOR} fixed letters: {spelling}")
        rows.append([literal(name), literal(spelling), literal(anchor)])
    return rows


def read_vocabulary(file: Path) -> dict[str, str]:
    lines = [line for line in file.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    return {row["name"]: row["pattern"] for row in csv.DictReader(lines)}


def harmless_words(messages: dict[str, Entry]) -> dict[str, Entry]:
    return {f"symptoms.{name}": entry["harmless"] for name, entry in messages.items() if "harmless" in entry}


def compile_messages(messages: dict[str, Entry], vocabulary: dict[str, str]) -> str:
    def regex(text: str) -> str:
        return literal(re.sub("<[a-z ]+>", lambda name: vocabulary[name[0]], text))

    records, phrases, patterns, words, codes = [], [], [], [], []
    for name, entry in messages.items():
        allow_only(name, entry, WORDINGS | {"harmless", "example", "near_miss"})
        if not (entry.keys() & WORDINGS and entry.get("example") and entry.get("near_miss")):
            raise InvalidEntry(f"{name} needs a wording, an example and a near miss")
        if name.startswith("harmless-") != ("harmless" in entry):
            raise InvalidEntry(f"{name}: a message says why it is harmless exactly if its name starts with harmless-")
        key = literal(name)
        records.append([key, literal(entry["example"]), literal(entry["near_miss"])])
        phrases += [row for phrase in entry.get("phrases", []) for row in phrase_rows(name, phrase)]
        patterns += [[key, literal(one["needs"]), regex(one["regex"])] for one in entry.get("patterns", [])]
        for one in entry.get("error_words", []):
            words.append(
                (one["rank"], [key, *(regex(one.get(part, "")) for part in ("subject", "context", "complaint"))])
            )
        for kind in ("codes", "start_codes"):
            for api, numbers in entry.get(kind, {}).items():
                codes += [[key, literal(api), literal(number), literal(kind == "start_codes")] for number in numbers]
    return (
        '#include "knowledge/messages.hpp"\n'
        + table("MessageRecord", "message_records", records)
        + table("MessagePhrase", "message_phrases", phrases)
        + table("MessagePattern", "message_patterns", patterns)
        + table("ErrorWords", "error_words", [row for _, row in sorted(words)])
        + table("ErrorCode", "error_codes", codes)
    )
