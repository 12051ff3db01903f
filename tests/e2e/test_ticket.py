"""A report, its attachments and the text around it are judged together, and our own output is no log."""

import random
import string

import pytest
from harness import nvidia
from harness.catalog import CASES
from harness.environments import Environment

FAULT = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
LONG_LOGS = [(12_000, "\n"), (60_000, "\r"), (60_000, " ")]
FORMS = ["json", "markdown", "html", "text"]


@pytest.fixture
def healthy(machine):
    nvidia.install(machine)
    return machine


@pytest.fixture
def explain(gpudoctor):
    return lambda text: gpudoctor("explain", "--json", "-", input=text)


@pytest.mark.parametrize("form", FORMS)
def test_an_error_beside_a_report_counts(healthy, explain, form):
    page = healthy.run("report", "--no-kernels", "--format", form).stdout
    assert explain(f"Here is my machine:\n\n{page}\nThanks!").json["status"] == "ok"
    for ticket in ("{error}\n\n{page}", "{page}\n```\n{error}\n```\n"):
        known = explain(ticket.format(page=page, error=FAULT))
        assert (known.code, known.primary) == (1, "package.arch-missing")
        assert explain(known.stdout).primary == "package.arch-missing"
        unknown = explain(ticket.format(page=page, error="Bus error"))
        assert (unknown.code, "Bus error" in unknown.json["headline"]) == (3, True)


def test_a_report_and_a_log_may_be_two_files(healthy, gpudoctor, tmp_path):
    healthy.run("report", "--no-kernels", "-o", tmp_path / "report.json")
    (tmp_path / "train.log").write_text(f"step 1\n{FAULT}\n")
    result = gpudoctor("explain", "--json", "train.log", "report.json")
    assert result.finding("package.arch-missing")["evidence"][0] == {"text": FAULT, "source": "train.log", "line": 2}
    assert result.gpus[0]["usable"]


def test_the_machines_facts_choose_among_a_logs_causes(new_machine, explain, tmp_path):
    unavailable = ">>> torch.cuda.is_available()\nFalse\n"
    assert explain(unavailable).primary == "package.cpu-build"
    machine = new_machine()
    nvidia.install(machine)
    options = ["report", "--no-kernels", "--python", Environment(tmp_path / "venv").torch().folder]
    masked = explain(machine.run(*options, env={"CUDA_VISIBLE_DEVICES": ""}).stdout + unavailable)
    assert (masked.primary, "package.cpu-build" in masked.ids) == ("access.hidden-by-env", False)
    sound = explain(machine.run(*options).stdout + unavailable)
    assert (sound.code, sound.problems, "rules out" in sound.json["headline"]) == (3, [], True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("steps", "end"), [(3, "\n"), *(pytest.param(*long, marks=pytest.mark.slow) for long in LONG_LOGS)]
)
@pytest.mark.parametrize(("error", "status"), [(FAULT, "error"), ("Segmentation fault", "undecided")])
def test_an_attachments_error_survives_any_shortening(healthy, explain, tmp_path, form, steps, end, error, status):
    filler = "".join(f"step {n} loss 0.{n}{end}" for n in range(steps))
    (tmp_path / "train.log").write_text(f"Using device: cuda\n{filler}{error}{end}{filler}")
    page = healthy.run("report", "--no-kernels", "--attach", tmp_path / "train.log", "--format", form)
    assert page.code == 0 and explain(page.stdout).json["status"] == status
    assert form != "markdown" or len(page.stdout) < 65_000
    if form == "json":
        assert page.json["status"] == status and error in page.json["attachments"][0]["text"]
    if form == "json" and status == "error" and end == "\n":
        assert page.finding("package.arch-missing")["evidence"][0]["line"] == steps + 2


@pytest.mark.parametrize("options", ["", "-v", "--format markdown", "--format html", "--lang zh", "--color always"])
@pytest.mark.parametrize("name", ["natively_x8_card", "desktop_without_gpu", "upgraded_without_reboot"])
@pytest.mark.slow
def test_our_own_output_reads_as_what_it_says(new_machine, explain, name, options):
    checked = CASES[name].build(new_machine).run("check", "--no-kernels", *options.split())
    for text in (checked.stdout, "".join(f"> {line}\n" for line in checked.stdout.splitlines())):
        result = explain(text)
        assert (result.code, result.problems) == (checked.code, [CASES[name].primary] * bool(CASES[name].primary))
    assert explain(f"{checked.stdout}\n    {FAULT}\n").code == 1


def test_an_all_clear_that_was_not_earned_is_undecided(explain):
    result = explain(
        "✓ No problem found\n\n  i No OpenCL implementation is installed   opencl.no-platform\n\n  Checks: 1 passed\n"
    )
    assert (result.code, result.ids) == (3, [])


@pytest.mark.slow
def test_a_page_keeps_its_data_with_thousands_of_packages(healthy, gpudoctor, explain, tmp_path):
    venv, dice = Environment(tmp_path / "venv").torch(cuda=None), random.Random(1)
    for _ in range(3000):
        name = "".join(dice.choices(string.ascii_lowercase, k=14))
        (venv.site / f"{name}-{dice.randrange(99)}.{dice.randrange(99)}.dist-info").mkdir()
    for name in ("all.json", "page.md"):
        healthy.run("report", "--no-kernels", "--python", venv.folder, "-o", tmp_path / name)
    page = (tmp_path / "page.md").read_text()
    result = explain(page)
    assert len(page) < 65_000 and "packages that do not concern a GPU are left out" in page
    assert (result.problems, result.facts["source"]) == (["package.cpu-build"], "machine")
    assert gpudoctor("diff", "all.json", "page.md").code == 0


def test_our_own_output_hides_no_error_and_no_doubt(healthy, explain):
    page = healthy.run("check", "--no-kernels").stdout
    start, tally = page.splitlines(keepends=True)[0], page.splitlines(keepends=True)[-1]
    for text in (f"{start}{FAULT}\n{tally}", f"{start}  {FAULT}\n{tally}", f"✓ lint\n{FAULT}\n{tally}"):
        assert explain(text).primary == "package.arch-missing"
    assert explain(f"✓ Model loaded\n{tally}").code == 3
    failed = healthy.run("watch", "--", "sh", "-c", "echo Using device: cuda; exit 7")
    assert explain(failed.stdout + failed.stderr).code == explain(failed.stderr + page).code == 3


def test_a_report_from_a_login_node_does_not_bury_the_logs_error(machine):
    report = machine.run("report", "--no-kernels", "--attach", "-", input=FAULT)
    assert report.problems == ["package.arch-missing", "hardware.no-gpu"]
