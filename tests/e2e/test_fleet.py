"""`fleet` on saved reports."""

import gzip
import json
import os
import re

import pytest
from harness import nvidia
from harness.catalog import CASES
from harness.fleet import odd_cluster
from harness.machine import Machine


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    broken = CASES["upgraded_without_reboot"].build(lambda *arguments, **options: Machine(folder / "broken"))
    healthy = Machine(folder / "healthy")
    nvidia.install(healthy, count=2)
    made = {name: one.run("report", "--timeout=200").json for name, one in (("healthy", healthy), ("broken", broken))}
    # On a busy host one card's short test may end early, and that card would be the odd one.
    figures = made["healthy"]["facts"]["measurements"]
    for figure in figures:
        figure["value"] = max(
            one["value"] for one in figures if (one["api"], one["test"]) == (figure["api"], figure["test"])
        )
    return made


def test_groups_odd_ones_and_unreadable_files(gpudoctor, reports, tmp_path):
    folder = tmp_path / "reports"
    planted = odd_cluster(folder, reports["healthy"], 20)
    for name in ("bad01", "bad02", "bad03", "bad07"):
        (folder / f"{name}.json").write_text(json.dumps(reports["broken"]))
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to(".")
    result = gpudoctor("fleet", "--json", folder)
    fleet = result.json["fleet"]
    assert (result.code, result.primary, fleet["machines"]) == (1, "driver.library-mismatch", 24)
    assert [(group["id"], group["hosts"]) for group in fleet["groups"]] == [(result.primary, "bad[01-03,07]")]
    assert {(odd["machine"], odd["fact"]) for odd in fleet["outliers"] if "gpu" in odd["machine"]} == planted
    assert [entry["machine"] for entry in fleet["unreadable"]] == ["corrupt", "pipe"]
    assert len(fleet["healthy"]) == 20 - len(planted)
    for form in ("text", "markdown", "html"):
        page = gpudoctor("fleet", "--format", form, folder).stdout.replace("\\", "")
        assert "bad[01-03,07]" in page and "truncated" in page and "median" in page


def prefixed(prefix, text):
    return [f"{prefix}{line}\n" for line in text.splitlines()]


def pdsh(good, bad):
    mixed = zip(prefixed("a1: ", good), prefixed("a3: ", good), strict=True)
    noise = [
        "a9: ssh: connect to host a9 port 22: No route to host\n",
        "pdsh@head: a9: ssh exited with exit code 255\n",
    ]
    return "".join([line for pair in mixed for line in pair] + noise + prefixed("a2: ", bad))


def ansible(good, bad):
    down = 'a9 | UNREACHABLE! => {\n    "changed": false,\n    "msg": "No route to host",\n    "unreachable": true\n}\n'
    failed = f"a2 | FAILED | rc=1 >>\n{bad}non-zero return code\n"
    return f"a1 | CHANGED | rc=0 >>\n{good}\n{down}{failed}a3 | CHANGED | rc=0 >>\n{good}\n"


def kubectl(good, bad):
    pods = {"a1": good, "a2": bad, "a3": good, "a9": "exec format error"}
    return "".join(
        line for pod, text in pods.items() for line in prefixed(f"[pod/{pod}/main] 2026-01-02T03:04:05.6Z ", text)
    )


def lines(good, bad):
    return (
        "".join(
            f"{host}: {json.dumps(json.loads(text))}\n" for host, text in {"a1": good, "a2": bad, "a3": good}.items()
        )
        + "a9: {\n"
    )


@pytest.mark.parametrize("tool", [pdsh, ansible, kubectl, lines])
@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16"), lambda text: gzip.compress(text.encode())],
)
def test_streams_name_their_machines(gpudoctor, reports, tool, save):
    stream = tool(*(json.dumps(reports[name], indent=2) for name in ("healthy", "broken")))
    fleet = gpudoctor("fleet", "--json", "-", input=save(stream)).json["fleet"]
    assert (fleet["healthy"], fleet["groups"][0]["machines"]) == (["a1", "a3"], ["a2"])
    assert [entry["machine"] for entry in fleet["unreadable"]] == ["a9"]


def test_lines_without_a_host_go_by_file_and_line(gpudoctor, reports, tmp_path):
    (tmp_path / "all.jsonl").write_text(
        f"{json.dumps(reports['healthy'])}\n\nnonsense\n{json.dumps(reports['broken'])}"
    )
    fleet = gpudoctor("fleet", "--json", "all.jsonl").json["fleet"]
    names = (fleet["healthy"], fleet["unreadable"][0]["machine"], fleet["groups"][0]["machines"])
    assert names == (["all.jsonl:1"], "all.jsonl:3", ["all.jsonl:4"])


def test_files_of_one_name_go_by_their_paths_and_an_old_report_is_judged_again(gpudoctor, reports, tmp_path):
    stale = reports["broken"] | {"gpudoctor_version": "0.0.1", "findings": [], "primary": None}
    for node in ("n1", "n2"):
        (tmp_path / node).mkdir()
        (tmp_path / node / "report.json").write_text(json.dumps(stale))
    assert gpudoctor("fleet", "--json", "n1", "n2").json["fleet"]["groups"][0]["hosts"] == "n[1-2]/report.json"


JOINED = {
    "array": lambda reports: json.dumps(reports),
    "indented array": lambda reports: json.dumps(reports, indent=2),
    "two arrays": lambda reports: json.dumps(reports[:1]) + "\n" + json.dumps(reports[1:]),
    "object": lambda reports: json.dumps(dict(enumerate(reports))),
    "indented object": lambda reports: json.dumps(dict(enumerate(reports)), indent=2),
    "one line": lambda reports: "".join(map(json.dumps, reports)),
    "one after another": lambda reports: "\n".join(json.dumps(one, indent=2) for one in reports),
}


@pytest.mark.parametrize("form", JOINED)
def test_every_report_of_a_file_counts(gpudoctor, reports, form):
    text = JOINED[form]([reports["healthy"], reports["broken"], reports["healthy"]])
    result = gpudoctor("fleet", "--json", "-", input=text)
    fleet = result.json["fleet"]
    assert (result.code, fleet["machines"], len(fleet["healthy"]), fleet["unreadable"]) == (1, 3, 2, [])


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_every_joined_page_counts(gpudoctor, new_machine, form):
    names = ("upgraded_without_reboot", "natively_x8_card")
    bad, good = (
        CASES[name].build(new_machine).run("report", "--no-kernels", "--format", form).stdout for name in names
    )
    result = gpudoctor("fleet", "--json", "-", input=bad + good + good)
    assert (result.code, result.json["fleet"]["healthy"]) == (1, ["stdin#2", "stdin#3"])
    cut = gpudoctor("fleet", "--json", "-", input=bad[: bad.index("<!-- gpudoctor data")] + good)
    assert (cut.code, len(cut.json["fleet"]["unreadable"])) == (3, 1)
    named = gpudoctor("fleet", "--json", "-", input="".join(prefixed("a1: ", good) + prefixed("a2: ", bad)))
    assert (named.code, named.json["fleet"]["machines"]) == (1, 2)


@pytest.mark.parametrize(
    "form",
    [
        lambda one: f"n0: {one}\n" + "".join(f"pdsh@head: n{n}: ssh exited with exit code 255\n" for n in range(1, 10)),
        lambda one: f"{one}\n" + "".join(f"ssh: connect to host n{n} port 22: No route\n" for n in range(1, 10)),
        lambda one: f"[{one}{', null' * 9}]",
    ],
)
def test_unread_machines_make_a_clean_result_undecided(gpudoctor, reports, form):
    result = gpudoctor("fleet", "-", input=form(json.dumps(reports["healthy"])))
    assert (result.code, "9 of 10 machines could not be judged" in result.stdout) == (3, True)


@pytest.mark.parametrize("form", ["json", "markdown"])
@pytest.mark.parametrize(
    "other",
    [
        "ssh: connect to host n2 port 22: No route to host",
        "clush: n[2-10] (9): exited with exit code 255",
        "alice@n2: Permission denied (publickey).",
        "✗ The driver is too old                driver.too-old",
    ],
)
def test_a_machine_that_sent_something_else_counts(machine, gpudoctor, form, other):
    nvidia.install(machine)
    report = machine.run("report", "--no-kernels", "--format", form).stdout
    assert gpudoctor("fleet", "-", input=f"Here it is:\n{report}").code == 0
    assert gpudoctor("fleet", "-", input=f"{report}\n{other}\n").code == 3


def test_an_array_that_is_cut_short_is_undecided(gpudoctor, reports):
    assert gpudoctor("fleet", "-", input=f"[{json.dumps(reports['healthy'])},").code == 3


def test_exit_status(gpudoctor, reports, tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(reports["healthy"]))
    (tmp_path / "empty.json").touch()
    (tmp_path / "none").mkdir()
    runs = ["good.json", "good.json empty.json", "--strict good.json empty.json", "empty.json", "none", "absent", ""]
    assert [gpudoctor("fleet", *run.split()).code for run in runs] == [0, 3, 1, 3, 3, 2, 2]
    assert gpudoctor("fleet", "--json", "good.json", "empty.json").json["status"] == "undecided"


@pytest.mark.parametrize("filler", [b"\n", b"x"])
@pytest.mark.slow
def test_a_compression_bomb_is_listed(gpudoctor, tmp_path, filler):
    (tmp_path / "bomb.json.gz").write_bytes(gzip.compress(filler * (1 << 20)) * 4096)
    (entry,) = gpudoctor("fleet", "--json", "bomb.json.gz").json["fleet"]["unreadable"]
    assert re.search("no report in|longer than", entry["reason"])
