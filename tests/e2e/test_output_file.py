"""-o loses nothing, and writes where and how the user means."""

import os
import shutil

import pytest
from harness import program

SAVED = program.ROOT / "tests/reports/schema-1.json"


@pytest.mark.parametrize("command", ["explain in", "report --attach in", "diff other in", "fleet .", "watch -- cat in"])
@pytest.mark.parametrize("name", ["in", "./in", "link", "hard"])
def test_an_input_is_never_overwritten(gpudoctor, tmp_path, command, name):
    shutil.copy(SAVED, tmp_path / "in")
    shutil.copy(SAVED, tmp_path / "other")
    (tmp_path / "link").symlink_to("in")
    os.link(tmp_path / "in", tmp_path / "hard")
    result = gpudoctor("-o", name, *command.split())
    assert (result.code, "would overwrite" in result.stderr) == (2, True)
    assert (tmp_path / "in").read_text() == SAVED.read_text()


def shell(script, folder):
    return program.run(["sh", "-c", script, program.PROGRAM], cwd=folder)


def test_nor_is_the_file_on_standard_input(tmp_path):
    (tmp_path / "log").write_text("step 1\n")
    assert shell('"$0" explain - -o log <log', tmp_path).code == 2
    assert shell('cat log | "$0" explain - -o log', tmp_path).code == 2
    assert (tmp_path / "log").read_text() == "step 1\n"


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_standard_output_keeps_what_is_in_it(tmp_path, name):
    shell(f'echo old >all; {{ "$0" causes driver.stub -o {name}; echo new; }} >>all', tmp_path)
    text = (tmp_path / "all").read_text()
    assert text.startswith("old\n") and "driver.stub" in text and text.endswith("new\n")


@pytest.mark.parametrize("kind", ["link", "link to nothing", "hard link"])
def test_a_link_is_written_through(gpudoctor, tmp_path, kind):
    if kind != "link to nothing":
        (tmp_path / "target").write_text("old " * 9999)
    (os.link if kind == "hard link" else os.symlink)(tmp_path / "target", tmp_path / "out")
    assert gpudoctor("causes", "driver.stub", "-o", "out").code == 0
    assert (tmp_path / "target").read_text() == gpudoctor("causes", "driver.stub").stdout
    assert (tmp_path / "out").samefile(tmp_path / "target")


def test_a_replaced_file_keeps_its_owner_and_mode(gpudoctor, tmp_path):
    file = tmp_path / "out"
    file.write_text("old")
    file.chmod(0o640)
    owner = (4321, 4322) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(file, *owner)
    gpudoctor("causes", "-o", "out")
    assert (file.stat().st_uid, file.stat().st_gid, file.stat().st_mode & 0o777) == (*owner, 0o640)
    assert "driver.stub" in file.read_text()


def test_a_file_that_is_mounted_in_is_written(tmp_path):
    steps = 'touch host out && mount --bind host out && "$0" causes -o out'
    assert program.run(["unshare", "-Urm", "sh", "-c", steps, program.PROGRAM], cwd=tmp_path).code == 0
    assert "driver.stub" in (tmp_path / "host").read_text()


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("report --no-kernels -o x.md", "### "),
        ("report --no-kernels -o x.HTML", "<!doctype html>"),
        ("report --no-kernels -o x.txt", "{"),
        ("report --no-kernels --json -o x.md", "{"),
        ("causes driver.stub -o x.json", "{"),
    ],
)
def test_a_files_ending_chooses_the_format_when_none_is_given(gpudoctor, tmp_path, arguments, start):
    result = gpudoctor(*arguments.split())
    assert (result.code, result.stderr) == (0, "")
    assert (tmp_path / arguments.split()[-1]).read_text().startswith(start)
