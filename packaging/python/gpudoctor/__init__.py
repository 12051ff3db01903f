"""Asks gpudoctor about this machine, and about the interpreter that runs the caller.

Each call runs the program as a child, so CUDA is never initialised in this process, and it may still fork.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable
from typing import Any

from ._launch import PROGRAM, environment_for_this_python
from ._results import Device, Evidence, Finding, Fix, Report, Requirement, read_report

__all__ = [
    "Device",
    "Error",
    "Evidence",
    "Finding",
    "Fix",
    "Report",
    "Requirement",
    "RequirementError",
    "check",
    "fit",
    "list_local_devices",
    "require",
]


class Error(RuntimeError):
    """The program gave no report: it could not run, or it refused an argument."""


class RequirementError(Error):
    """A requirement is not met, or could not be decided. `report` has the whole diagnosis."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        lines = [str(requirement) for requirement in self.report.requirements if not requirement.met]
        return "\n".join([*lines, str(self.report.primary)] if self.report.primary else lines)


def _run(*arguments: str, **options: object) -> Report:
    valued = [f"--{name}={value}" for name, value in options.items() if value is not None]
    try:
        done = subprocess.run(
            [PROGRAM, *arguments, *valued, "--json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment_for_this_python(),
        )
        return read_report(json.loads(done.stdout))
    except OSError as error:
        raise Error(f"cannot run {PROGRAM}: {error.strerror}") from error
    except json.JSONDecodeError:
        complaint = done.stderr.decode(errors="replace").strip()
        raise Error(complaint or f"gpudoctor ended with status {done.returncode}") from None


def list_local_devices(*, timeout: float | None = None) -> list[Device]:
    """The CPU, then every GPU, whether or not a driver serves it. Runs no kernel."""
    return _run("devices", timeout=timeout).devices


def check(
    *requirements: str,
    python: str | os.PathLike[str] | None = None,
    programs: Iterable[str | os.PathLike[str]] = (),
    kernels: bool = True,
    deep: bool = False,
    timeout: float | None = None,
    lang: str | None = None,
) -> Report:
    """Diagnoses this machine and `python`, by default the running interpreter. A fault is returned, not raised."""
    arguments = [f"--require={expression}" for expression in requirements]
    arguments += [f"--program={os.fspath(name)}" for name in ([programs] if isinstance(programs, str) else programs)]
    arguments += ["--deep"] * deep + ["--no-kernels"] * (not kernels)
    return _run("check", *arguments, python=python and os.fspath(python), timeout=timeout, lang=lang)


def fit(
    model: str | os.PathLike[str],
    *vram: str,
    context: int | None = None,
    parallel: int | None = None,
    kv_type: str | None = None,
) -> dict[str, Any]:
    """Whether a model fits this machine's GPUs, or cards such as "24GiB". `fits` is None if that cannot be told."""
    options = {"context": context, "parallel": parallel, "kv-type": kv_type}
    return dict(_run("fit", os.fspath(model), *(f"--vram={size}" for size in vram), **options).json["fit"])


def require(*requirements: str, kernels: bool = True, timeout: float | None = None, lang: str | None = None) -> Report:
    """Raises RequirementError unless all are met, as in require("torch", "vram>=8GiB"). The default is "gpu"."""
    report = check(*(requirements or ("gpu",)), kernels=kernels, timeout=timeout, lang=lang)
    if not all(requirement.met for requirement in report.requirements):
        raise RequirementError(report)
    return report
