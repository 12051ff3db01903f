"""No cause lies in the catalog that no rule can find, or that no test makes a rule find."""

import pytest
from harness import program
from harness.catalog import CASES


@pytest.mark.slow
def test_every_cause_is_found_by_a_passing_test(gpudoctor, tmp_path):
    reached = tmp_path / "reached"
    environment = program.changed(program.base_environment(), {"GPUDOCTOR_REACHED": reached})
    unit_tests = program.run([program.BUILD / "unit_tests", "--test-suite-exclude=slow"], env=environment)
    assert unit_tests.code == 0, unit_tests.stdout
    # test_machines.py fails unless each of these is found.
    on_machines = {case.primary for case in CASES.values()}
    causes = {cause["id"] for cause in gpudoctor("causes", "--json").json["causes"]}
    assert causes - set(reached.read_text().split()) - on_machines == set()
