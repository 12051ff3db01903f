"""The manual agrees with the program."""

import re

import model_files
import pytest
from generate_docs import DOCS, generated_pages
from harness import nvidia, program
from harness.programs import Ollama


def test_the_generated_pages_are_current():
    assert [name for name, text in generated_pages().items() if (DOCS / name).read_text() != text] == [], "./dev docs"


def commands_in(name):
    blocks = re.findall(r"```sh\n(.*?)```", (program.ROOT / name).read_text(), re.S)
    return [line.split("#")[0].strip() for block in blocks for line in block.splitlines()]


@pytest.mark.slow
def test_every_command_of_the_readme_runs(machine, tmp_path):
    assert commands_in("README.md") == commands_in("README.zh.md")
    nvidia.install(machine, driver="570.86.15")
    Ollama(machine).with_cuda()
    machine.script("/usr/bin/gpudoctor", f'exec "{program.PROGRAM}" "$@"')
    machine.link("/usr/bin/python", "python3")
    (tmp_path / "train.py").write_text("print('trained')\n")
    (tmp_path / "train.log").write_text("AssertionError: Torch not compiled with CUDA enabled\n")
    model_files.llama().write(tmp_path / "model.gguf")
    # tests/packages installs with pip, and ./dev is what runs this test.
    commands = [command for command in commands_in("README.md") if command.startswith("gpudoctor")]
    assert len(commands) > 10
    for command in commands:
        result = machine.execute("sh", "-c", command, cwd=tmp_path)
        assert result.code == ("explain" in command), (command, result.stdout, result.stderr)


@pytest.mark.parametrize("page", [*program.ROOT.glob("*.md"), *DOCS.glob("*.md")], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall("(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
