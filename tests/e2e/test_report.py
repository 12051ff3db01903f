"""A report is safe to post, and enough to diagnose from."""

import base64
import gzip
import json
import re
import zlib

import jsonschema
import pytest
import tomllib
from harness import cards, nvidia, program
from harness.catalog import CASES
from harness.environments import Environment

USER, HOST = "zhangwei42", "lab-node-77"
FORMATS = ("json", "text", "markdown", "html")
SECRETS = {
    "plainWord111222": 'os.environ["HF_TOKEN"] = "{}"',
    "0123456789abcdef0123": 'wandb.login(key="{}")',
    "EscPw12345": '{{\\"password\\": \\"{}\\"}}',
    "dockerWord99": "ENV WANDB_API_KEY {}",
    "hunter2222": "docker login -u ci -p {} registry",
    "netrcWord7": "machine api login user password {}",
    "mima123456": "密码：{}",
    "sessionid=abc123": "Cookie: {}",
    "dgx-a100-07": "srun: error: {}: task 0: Exited with exit code 1",
    "trainer9.acme.com": "failed to connect to [{}]:29500",
    "gpubox7": "ssh rupert@{}",
    "yvonne": "wandb: Currently logged in as: {}",
    "peggy": "open /gpfs/users/{}/data",
    "hf_aBcDeFgHiJkLmNoPqRsTuVwXyZ012345": "export HF_TOKEN={}",
    "s3cr3tPassw0rd": "Looking in indexes: https://build:{}@packages.example.org/simple",
    "10.31.7.154": "NCCL INFO Bootstrap : Using eth0:{}<0>",
    "GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc3f": "GPU 0: Tesla T4 (UUID: {})",
    "1322621034567": "    Serial Number : {}",
    "someoneelse": 'File "/home/{}/train.py", line 3',
    "li.na@example.org": "mail to {} bounced",
}
HOSTILE = "<script>alert(1)</script>**[a](javascript:b)**|`$(touch pwned)`\x1b[31m\x1b]0;x\x07"


@pytest.fixture(scope="module")
def validator():
    schema = program.run([program.PROGRAM, "report", "--schema"]).json
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def laid_bare(text):
    """With whatever a format has escaped or packed."""
    for packed in re.findall(r'"packed":\s*"([^"]+)"', text):
        text += zlib.decompress(base64.b64decode(packed), 47).decode()
    return text.replace("\\", "")


def verdicts(result):
    return [(one["id"], one["severity"], one["confidence"], one["caused_by"]) for one in result.json["findings"]]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_machines_report_is_valid_private_and_enough(name, new_machine, gpudoctor, validator):
    case = CASES[name]
    machine = case.build(new_machine, host_name=HOST, **({} if case.user == "root" else {"user": USER}))
    machine.env["HF_TOKEN"] = next(iter(SECRETS))
    report = machine.run("report", "--timeout=200", *case.options)
    assert (report.code, report.primary) == (0, case.primary)
    validator.validate(report.json)
    forms = [gpudoctor("explain", "-", "-v", "--format", form, input=report.stdout) for form in FORMATS]
    assert forms[0].json["findings"] == report.json["findings"]
    for text in [report.stdout] + [form.stdout for form in forms]:
        assert not re.search(f"{USER}|{HOST}|hf_aB|GPU-[0-9a-f]{{8}}", laid_bare(text))


@pytest.mark.parametrize("form", FORMATS)
def test_no_planted_secret_appears_and_a_page_can_be_read_back(new_machine, gpudoctor, tmp_path, form):
    machine = new_machine(user=USER, host_name=HOST)
    nvidia.install(machine, processes=(cards.Process(machine.start("secret-project"), 11800),))
    machine.env["LD_LIBRARY_PATH"] = f"/scratch/{USER}/lib:/home/{USER}/lib"
    log = tmp_path / "train.log.gz"
    log.write_bytes(gzip.compress("\n".join(line.format(secret) for secret, line in SECRETS.items()).encode("utf-16")))
    planted = [*SECRETS, USER, HOST, "secret-project"]
    bare = machine.run("report", "--no-kernels", "--attach", log, "--no-redact")
    assert [secret for secret in planted if secret not in bare.stdout] == []

    page = machine.run("report", "--no-kernels", "--attach", log, "--format", form).stdout
    assert [secret for secret in planted if secret in laid_bare(page)] == []
    if form != "text":
        again = gpudoctor("explain", "--json", "-", input=f"Here is my report:\r\n\r\n{page}\r\nThanks!")
        assert verdicts(again) == verdicts(bare) and {"user", "host", "token", "uuid"} <= set(again.json["redacted"])


@pytest.mark.parametrize("user", ["cuda", "nvidia", "torch", "lib", "stubs"])
def test_a_users_name_does_not_change_the_diagnosis(new_machine, user):
    machine = new_machine(user=user, host_name=user)
    nvidia.install(machine)
    venv = Environment(machine.path(f"/home/{user}/venv")).torch(cuda=None)
    report = machine.run("report", "--no-kernels", "--python", f"/home/{user}/{venv.folder.name}")
    assert report.primary == "package.cpu-build" and f"/home/{user}" not in report.stdout
    assert "torch" in report.fix_text(report.primary)


def test_markdown_fits_an_issue_whatever_is_attached(machine, gpudoctor, tmp_path):
    nvidia.install(machine)
    (tmp_path / "long.log").write_text("".join(f"step {n} loss {hash(str(n))}\n" for n in range(50_000)))
    page = machine.run("report", "--no-kernels", "--format=markdown", *["--attach", tmp_path / "long.log"] * 3).stdout
    assert len(page) < 65_000 and gpudoctor("explain", "--json", "-", input=page).gpus


def test_hostile_text_stays_text(machine, tmp_path):
    nvidia.install(machine).model = "RTX " + HOSTILE
    venv = Environment(tmp_path / "it's $(touch pwned) `id` <b>; \udcff").torch(cuda=None)
    (tmp_path / "log").write_bytes(b"RuntimeError: ```\n" + HOSTILE.encode() + b"\xff\n")
    options = ["report", "--no-kernels", "--no-redact", "--python", venv.folder, "--attach", tmp_path / "log"]
    pages = {form: machine.run(*options, "--format", form) for form in FORMATS}
    assert all("\x1b" not in page.stdout and "\x07" not in page.stdout for page in pages.values())
    assert "<script>alert" not in pages["html"].stdout and "&lt;script&gt;alert" in pages["html"].stdout
    prose = re.sub(r"(?ms)^ *(`{3,})[^\n]*\n.*?^ *\1$|(?<!\\)(`+).*?\2", "", pages["markdown"].stdout)
    assert "alert" in prose and not re.search(r"(?<!\\)<script|(?<!\\)\[a\]\(|(?<!\\)\*\*\[", prose)

    command = pages["json"].finding("package.cpu-build")["fixes"][0]["command"]
    assert "touch pwned" in command
    program.run(["sh", "-c", command], cwd=tmp_path)
    assert not (tmp_path / "pwned").exists()


def test_a_truncated_or_newer_report_is_refused_with_the_cause(gpudoctor):
    text = gpudoctor("report", "--no-kernels").stdout
    for broken, cause in (
        (text[: len(text) // 2], "truncated"),
        (text.replace('_version": 1', '_version": 2'), "newer"),
    ):
        result = gpudoctor("explain", "-", input=broken)
        assert (result.code, result.stdout, cause in result.stderr) == (2, "", True)


@pytest.mark.parametrize(("old", "new"), [("\n", "\r"), ("\n", "\n  \n"), ("\n", "\n> "), ("  ", "\xa0 "), ("\n", "")])
def test_a_report_that_was_mangled_in_passing_is_not_taken_for_a_log(gpudoctor, old, new):
    text = "\n" + (program.ROOT / "tests/reports/schema-1.json").read_text()
    result = gpudoctor("explain", "--json", "-", input=text.replace(old, new))
    assert (result.primary, result.facts["source"]) == ("package.cpu-build", "machine")


def test_a_report_of_schema_1_opens_whole(gpudoctor, validator):
    path = program.ROOT / "tests/reports/schema-1.json"
    saved, opened = json.loads(path.read_text()), gpudoctor("explain", "--json", path)
    validator.validate(saved)

    def holds(now, then):
        if isinstance(then, dict):
            return all(key in now and holds(now[key], value) for key, value in then.items())
        return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then

    assert holds(opened.facts, saved["facts"]) and holds(opened.json["attachments"], saved["attachments"])
    assert opened.primary == saved["primary"] == "package.cpu-build"


def test_every_message_that_a_report_of_schema_1_can_hold_is_still_known():
    stored = (program.ROOT / "tests/reports/schema-1-messages.txt").read_text().split()
    records = [tomllib.loads(path.read_text()) for path in program.ROOT.glob("rules/messages/*.toml")]
    assert len(stored) > 300 and set(stored) - set().union(*records) == set()


@pytest.mark.parametrize(("order", "primary"), [(1, "driver.missing"), (-1, None)])
def test_the_messages_of_a_report_of_schema_1_count_in_their_order(gpudoctor, order, primary):
    events = [{"name": name, "text": "one line", "source": "log", "line": 1} for name in ("gpu-in-use", "no-driver")]
    facts = {"source": "log", "log": {"sources": ["log"], "symptoms": events[::order]}}
    saved = json.dumps({"schema_version": 1, "facts": facts})
    assert gpudoctor("explain", "--json", "-", input=saved).primary == primary


@pytest.mark.parametrize("command", ["check --no-kernels", "devices", "causes", "plan torch", "bench --test launch"])
def test_every_command_has_the_one_shape_and_every_format(gpudoctor, validator, command):
    validator.validate(gpudoctor(*command.split(), "--json").json)
    assert gpudoctor(*command.split(), "--format=html").stdout.rstrip().endswith("</html>")
    assert gpudoctor(*command.split(), "--format=markdown").stdout.strip()


@pytest.mark.parametrize(("mount", "cause"), [("size=4k", "No space left"), ("remount,ro", "Read-only")])
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, mount, cause):
    steps = f'mount -t tmpfs none "$1" && cd "$1" && echo old >r && mount -o remount,{mount} "$1" || exit'
    steps += '; "$2" report --no-kernels -o r; echo $? && ls -A && cat r'
    result = program.run(["unshare", "-Urm", "sh", "-c", steps, "sh", tmp_path, program.PROGRAM])
    assert (result.stdout, cause in result.stderr) == ("2\nr\nold\n", True)


def test_diff_puts_the_culprit_first_and_ignores_noise(machine, gpudoctor, tmp_path):
    card = nvidia.install(machine)
    venv = Environment(tmp_path / "venv").torch()
    for name in ("monday", "tuesday"):
        machine.run("report", "--no-kernels", "--python", venv.folder, "-o", tmp_path / name)
        card.processes = (cards.Process(machine.start(name), 300),)
    same = gpudoctor("diff", "--json", "monday", "tuesday")
    assert (same.code, same.json["changes"]) == (0, [])

    venv.register("requests", "2.32.0", "requests")
    machine.set_kernel("6.8.0-1-generic")
    machine.run(
        "report", "--no-kernels", "--python", venv.folder, "-o", tmp_path / "friday", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    changed = gpudoctor("diff", "--json", "monday", "friday")
    paths = [change["path"] for change in changed.json["changes"]]
    assert (changed.code, paths[0]) == (1, "variables.CUDA_VISIBLE_DEVICES")
    assert {"packages.requests", "system.kernel"} <= set(paths)


@pytest.mark.parametrize(("share", "code"), [(0.96, 0), (0.7, 1)])
def test_diff_counts_throughput_past_the_noise(machine, gpudoctor, tmp_path, share, code):
    nvidia.install(machine)
    report = machine.run("report", "--timeout=200").json
    for name in ("before", "after"):
        for figure in report["facts"]["measurements"]:
            figure.update(spread=0.01, value=figure["value"] * share)
        (tmp_path / name).write_text(json.dumps(report))
    assert gpudoctor("diff", "before", "after").code == code
