"""Running the built program, and reading what it answered."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUDOCTOR_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "gpudoctor"
# Long enough for a sanitised build on a loaded machine; it only keeps a hang from stopping the suite.
PATIENCE = 300


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @cached_property
    def json(self):
        assert self.stdout.startswith("{"), f"exit {self.code} and no JSON: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def primary(self):
        return self.json["primary"]

    @property
    def facts(self):
        return self.json["facts"]

    @property
    def values(self):
        """The facts without their sources, and with None for those that are absent."""
        return without_sources(self.facts)

    @property
    def gpus(self):
        return [device for device in self.facts["devices"] if device["type"] == "GPU"]

    @property
    def ids(self):
        return [finding["id"] for finding in self.json["findings"]]

    @property
    def problems(self):
        """The ids of the errors and warnings."""
        return [finding["id"] for finding in self.json["findings"] if finding["severity"] != "info"]

    @property
    def undecided(self):
        return [entry["id"] for entry in self.json["undecided"]]

    def finding(self, cause):
        assert cause in self.ids
        return self.json["findings"][self.ids.index(cause)]

    def fix_text(self, cause):
        return "\n".join(f"{fix['text']}\n{fix.get('command') or ''}" for fix in self.finding(cause)["fixes"])


def without_sources(node):
    if isinstance(node, list):
        return [without_sources(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "absent" in node or node.keys() in ({"value"}, {"value", "source"}):
        return without_sources(node.get("value"))
    return {key: without_sources(value) for key, value in node.items()}


def base_environment():
    kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    # Without huge pages, half of the time of `check` goes to the page faults of its buffers.
    return kept | {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    }


def changed(environment, changes):
    """A value of None unsets the variable."""
    return {name: str(value) for name, value in (environment | (changes or {})).items() if value is not None}


def run(command, *, timeout=PATIENCE, input="", **options):
    data = input.encode() if isinstance(input, str) else input
    done = subprocess.run(list(map(str, command)), input=data, capture_output=True, timeout=timeout, **options)
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace"))
    assert "Sanitizer" not in result.stderr, result.stderr
    return result
