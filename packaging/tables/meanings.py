"""Checks what messages and hints mean, and writes each as a Meaning of knowledge/messages.hpp."""

from __future__ import annotations

from collections.abc import Container

from entries import Entry, InvalidEntry, allow_only, literal

ADVICE_KEYS = ("explanation", "fix")
MEANING_KEYS = {
    "causes",
    "weight",
    "severity",
    "decide",
    "attempt",
    "title",
    "when",
    "unless",
    "cancelled_by",
    *ADVICE_KEYS,
}
CANCELLED_BY = {"": "nothing", "success": "success", "clean-run": "clean_run"}


def require_known(name: str, named: list[str], known: Container[str], kind: str) -> None:
    for one in named:
        if one not in known:
            raise InvalidEntry(f"{name} names {one}, which is no {kind}")


def messages_named(entry: Entry) -> list[str]:
    return [one for choice in entry.get("when", []) + entry.get("unless", []) for one in choice.split("|")]


def check_meaning(name: str, entry: Entry, messages: dict[str, Entry], catalog: dict[str, Entry]) -> None:
    causes = {key for key, value in catalog.items() if "severity" in value}
    require_known(name, entry.get("causes", []), causes, "cause")
    require_known(name, messages_named(entry), messages.keys() | causes, "message")
    require_known(name, [entry["title"]] if "title" in entry else [], catalog, "entry of words")
    require_known(name, [entry.get("severity", "error")], ("error", "warning"), "severity")
    require_known(name, [entry.get("cancelled_by", "")], CANCELLED_BY, "kind of success")
    if entry.keys() & MEANING_KEYS and not (entry.get("causes") and 0 < entry.get("weight", 0) < 1000):
        raise InvalidEntry(f"{name} needs causes, and a weight from 1 to 999")


def check_hint(name: str, hint: Entry, messages: dict[str, Entry]) -> None:
    allow_only(name, hint, MEANING_KEYS | {"by_rule", "alone", "example"})
    if hint.get("by_rule", False) != ("example" in hint):
        raise InvalidEntry(f"{name}: a hint has an example exactly if a rule confirms it")
    if hint.get("alone", False) == any(name in message.get("hints", []) for message in messages.values()):
        raise InvalidEntry(f"{name}: a hint either stands alone, or is listed by a message")


def own_words(name: str, entry: Entry) -> dict[str, Entry]:
    return {f"{name}.{key}": entry[key] for key in (*ADVICE_KEYS, "harmless") if key in entry}


def meaning_row(name: str, entry: Entry) -> str:
    parts = [
        *(literal(" ".join(entry.get(key, []))) for key in ("causes", "when", "unless")),
        literal(entry["attempt"] if "attempt" in entry else entry.get("decide", "gpudoctor check")),
        "FixKind::run" if "attempt" in entry else "FixKind::inspect",
        literal(entry.get("title", "")),
        *(literal(f"{name}.{key}" if key in entry else "") for key in ADVICE_KEYS),
        literal(entry.get("weight", 0)),
        f"Severity::{entry['severity']}" if "severity" in entry else "std::nullopt",
        "CancelledBy::" + CANCELLED_BY[entry.get("cancelled_by", "")],
    ]
    return f"{{{', '.join(parts)}}}"


def hint_row(name: str, hint: Entry) -> list[str]:
    flags = [literal(hint.get(key, False)) for key in ("by_rule", "alone")]
    return [literal(name), meaning_row("hint." + name, hint), *flags, literal(hint.get("example", ""))]
