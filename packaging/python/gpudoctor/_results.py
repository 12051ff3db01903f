"""The program's JSON, as objects."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

T = TypeVar("T", "Device", "Evidence", "Fix", "Finding", "Requirement")


@dataclass(frozen=True)
class Device:
    name: str
    type: Literal["CPU", "GPU"]
    model: str | None
    vendor: str
    memory_bytes: int | None
    pci_address: str | None
    architecture: str | None
    apis: list[str]
    cuda_ordinal: int | None
    usable: bool


@dataclass(frozen=True)
class Evidence:
    text: str
    source: str | None


@dataclass(frozen=True)
class Fix:
    text: str
    command: str | None
    kind: Literal["install", "set-variable", "run", "inspect", "manual"]
    needs_root: bool
    needs_reboot: bool


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Literal["info", "warning", "error"]
    confidence: Literal["certain", "likely"]
    subject: str | None
    title: str
    explanation: str
    evidence: list[Evidence]
    fixes: list[Fix]
    caused_by: str | None

    def __str__(self) -> str:
        fixes = [f"  {line}" for fix in self.fixes for line in (fix.text, fix.command) if line]
        return "\n".join([f"{self.title} [{self.id}]", *fixes])


@dataclass(frozen=True)
class Requirement:
    expression: str
    met: bool | None
    actual: str | None

    def __str__(self) -> str:
        verdict = {True: "met", False: "not met", None: "undecided"}[self.met]
        return f"{self.expression}: {verdict}" + (f" ({self.actual})" if self.actual else "")


@dataclass(frozen=True)
class Report:
    status: Literal["ok", "warning", "error", "undecided"]
    primary: Finding | None
    findings: list[Finding]
    requirements: list[Requirement]
    devices: list[Device]
    json: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return str(self.primary or self.status)


def pick(kind: type[T], members: dict[str, Any], **converted: Any) -> T:
    """The JSON may hold more members than the class."""
    return kind(**{**{declared.name: members.get(declared.name) for declared in fields(kind)}, **converted})


def read_report(document: dict[str, Any]) -> Report:
    findings = [
        pick(
            Finding,
            finding,
            evidence=[pick(Evidence, evidence) for evidence in finding["evidence"]],
            fixes=[pick(Fix, fix) for fix in finding["fixes"]],
        )
        for finding in document["findings"]
    ]
    roots = [finding for finding in findings if finding.id == document["primary"] and finding.caused_by is None]
    return Report(
        status=document["status"],
        primary=roots[0] if roots else None,
        findings=findings,
        requirements=[pick(Requirement, requirement) for requirement in document["requirements"]],
        devices=[pick(Device, device) for device in document["facts"]["devices"]],
        json=document,
    )
