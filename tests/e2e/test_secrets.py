"""No command prints a credential, and a report holds no private name either."""

import html
import json

import pytest
import tomllib
from harness import nvidia, program
from harness.environments import Environment

LISTS = [tomllib.loads(path.read_text()) for path in sorted((program.ROOT / "tests/secrets").glob("*.toml"))]
FORMATS = ["text", "json", "jsonl", "markdown", "html"]
FAULT = "RuntimeError: CUDA error: no kernel image is available for execution on the device"


def planted(*kinds):
    return {value: line.replace("{}", value) for one in LISTS for kind in kinds for value, line in one[kind]}


CREDENTIALS, EVERYTHING = planted("credential"), planted("credential", "host", "user")


def left_in(result, values):
    """A value counts as left if either half of it is, in whatever escapes."""
    shown = html.unescape(result.stdout + result.stderr).replace("\\", "").replace("<!---->", "")

    def parts(value):
        return [value] if len(value) < 32 else [value[8:24], value[-16:]]

    return [value for value in values if any(part.replace("\\", "") in shown for part in parts(value))]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "train.log").write_text("\n".join([*EVERYTHING.values(), FAULT, ""]))
    return tmp_path / "train.log"


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_keeps_none_and_has_the_same_diagnosis(machine, gpudoctor, log, form):
    nvidia.install(machine)
    options = ["report", "--no-kernels", "--attach", log, "--format", form]
    bare, redacted = machine.run(*options, "--no-redact"), machine.run(*options)
    assert left_in(bare, EVERYTHING) == list(EVERYTHING)
    assert left_in(redacted, EVERYTHING) == []
    before, after = (gpudoctor("explain", "--json", "-", input=one.stdout) for one in (bare, redacted))
    assert before.problems == after.problems and "package.arch-missing" in after.problems


@pytest.mark.slow
def test_each_goes_on_its_own_line_alone(gpudoctor, tmp_path):
    (tmp_path / "empty").mkdir()
    left = []
    for value, line in EVERYTHING.items():
        left += left_in(gpudoctor("report", "--root", "empty", "--attach", "-", input=line), [value])
    assert left == []


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_whatever_ends_the_lines(gpudoctor, tmp_path, end):
    text = "start\n" + "\n".join(EVERYTHING.values()).replace("\n", end)
    one_line = [value for value, line in EVERYTHING.items() if "\n" not in line or end != "\r"]
    assert left_in(gpudoctor("report", "--root", tmp_path, "--attach", "-", input=text), one_line) == []


def test_what_a_maintainer_needs_stays(gpudoctor, tmp_path):
    kept = {value: line for one in LISTS for value, line in one["kept"]}
    report = gpudoctor("report", "--root", tmp_path, "--attach", "-", input="\n".join(kept.values()))
    assert [value for value in kept if value not in report.json["attachments"][0]["text"]] == []


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.slow
def test_explain_quotes_no_credential(gpudoctor, form):
    values = list(CREDENTIALS)
    for start in range(0, len(values), 4):
        some = values[start : start + 4]
        text = "\n".join(CREDENTIALS[value] for value in some) + f"\n{FAULT} {' '.join(some)}\n"
        result = gpudoctor("explain", "-", "-v", "--format", form, input=text)
        assert (result.code, "no kernel image" in result.stdout, left_in(result, some)) == (1, True, [])


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.slow
def test_nor_does_any_command_that_reads_an_unredacted_report(machine, gpudoctor, tmp_path, log, form):
    nvidia.install(machine)
    machine.run("report", "--no-kernels", "-o", tmp_path / "before.json")
    env = {"XLA_FLAGS": "\n".join(CREDENTIALS.values())}
    machine.run("report", "--no-kernels", "--no-redact", "--attach", log, "-o", tmp_path / "after.json", env=env)
    for command in ("explain after.json", "diff before.json after.json", "fleet before.json after.json"):
        result = gpudoctor(*command.split(), "-v", "--format", form)
        assert (result.code, left_in(result, CREDENTIALS)) == (1, [])


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("command", ["check --no-kernels", "devices", "plan torch", "bench --test launch"])
@pytest.mark.slow
def test_nor_any_that_reads_the_environment(gpudoctor, form, command):
    token = next(iter(CREDENTIALS))
    env = {"XLA_FLAGS": "\n".join(CREDENTIALS.values()), "PIP_INDEX_URL": f"https://mirror.example/{token}/simple"}
    result = gpudoctor(*command.split(), "-v", "--format", form, env=env)
    assert result.stdout and left_in(result, CREDENTIALS) == []


@pytest.mark.parametrize("form", FORMATS)
def test_nor_watch_nor_a_usage_error(gpudoctor, form):
    arguments = ["--api-key", "it's words7", "--steps", "3", *CREDENTIALS.values()]
    watched = gpudoctor("watch", "--format", form, "--", "true", *arguments)
    assert left_in(watched, ["words7", *CREDENTIALS]) == []
    assert form != "json" or "--steps 3" in json.loads(watched.stderr)["facts"]["workload"]["command"]
    mistaken = gpudoctor("watch", "true", "--api-key=Sesame123")
    assert (mistaken.code, "Sesame123" in mistaken.stderr) == (2, False)


@pytest.mark.slow
def test_a_name_that_is_labelled_once_goes_everywhere_also_from_a_shortened_log(gpudoctor, tmp_path):
    filler = "step 1 loss 0.5\n" * 20_000
    labels = "".join(f"host: machine{n}x\n" for n in range(2500))
    text = f"{filler}{labels}password: Marmalade\n{filler}Marmalade was tried on machine2499x\n"
    kept = gpudoctor("report", "--root", tmp_path, "--attach", "-", input=text).json["attachments"][0]["text"]
    assert "was tried on" in kept and "Marmalade" not in kept and "machine2499x" not in kept


@pytest.mark.parametrize("folder", ["me@corp.example/llama3ft2025q1", "my proj/Xk3Zq9WvJ2mKp7QzY4bNw"])
def test_a_fix_keeps_its_paths(machine, tmp_path, folder):
    nvidia.install(machine)
    venv = Environment(tmp_path / folder / "venv").torch(cuda=None)
    assert str(venv.folder) in machine.check("--no-kernels", "--python", venv.folder).fix_text("package.cpu-build")


@pytest.mark.parametrize("rest", [f"key='-----BEGIN PRIVATE KEY-----\\nMIIE...'\n{FAULT}", "Password: Aborted!"])
def test_redaction_never_makes_a_report_healthy(machine, gpudoctor, rest):
    nvidia.install(machine)
    report = machine.run("report", "--no-kernels", "--attach", "-", input=f"Using device: cuda\n{rest}\n")
    assert report.json["status"] != "ok" and gpudoctor("explain", "-", input=report.stdout).code != 0
