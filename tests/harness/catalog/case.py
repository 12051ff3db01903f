"""What the catalog knows of each machine."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from harness.fixes import verify_fix

CASES = {}


@dataclass(frozen=True)
class Case:
    name: str
    setup: Callable
    primary: str | None
    also: tuple[str, ...] = ()  # other root causes that the machine really has
    says: tuple[str, ...] = ()  # parts of the primary finding
    never: tuple[str, ...] = ()  # advice that would harm here
    options: tuple[str, ...] = ()  # of check
    distribution: str = "ubuntu"
    user: str = "alice"

    def build(self, new_machine, **options):
        machine = new_machine(self.distribution, **{"user": self.user} | options)
        self.setup(machine)
        return machine

    def verify(self, result):
        problems = [finding for finding in result.json["findings"] if finding["severity"] != "info"]
        roots = {finding["id"] for finding in problems if finding["caused_by"] is None}

        for finding in result.json["findings"]:
            for fix in finding["fixes"]:
                verify_fix(fix)
        assert result.primary == self.primary
        assert roots == {self.primary, *self.also} - {None}
        assert result.code == any(finding["severity"] == "error" for finding in problems)
        assert result.stderr == ""
        if self.primary is None:
            assert result.json["status"] == "ok" and result.gpus
            return
        primary = result.finding(self.primary)
        assert primary["evidence"] and primary["fixes"]
        for part in self.says:
            assert part in json.dumps(primary, ensure_ascii=False)
        fixes = [fix for finding in problems if finding["caused_by"] is None for fix in finding["fixes"]]
        for part in self.never:
            assert part not in json.dumps([(fix["text"], fix["command"]) for fix in fixes])


def case(primary, **expected):
    """Enters a function that sets a machine up, under its own name, with the right diagnosis."""

    def enter(setup):
        assert setup.__name__ not in CASES
        CASES[setup.__name__] = Case(setup.__name__, setup, primary, **expected)
        return setup

    return enter
