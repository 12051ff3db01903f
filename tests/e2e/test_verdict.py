"""What `check` must have seen to call a machine healthy, and what its headline says."""

import shutil

import pytest
from harness import nvidia, program
from harness.environments import Environment


def check_in(machine, folder, *options, **more):
    return machine.check("--no-kernels", *options, cwd=folder, **more)


def test_the_headline_names_the_program_the_card_and_the_python(machine, tmp_path):
    nvidia.install(machine)
    venv = Environment(tmp_path / "my-env")
    empty = machine.check("--no-kernels", "--python", venv.folder).json
    assert empty["headline"] == f"The GPU and its driver work. No GPU program was found in {venv.folder}/bin/python"
    full = machine.run("check", "--no-kernels", "--python", venv.torch().folder)
    assert full.stdout.startswith(f"✓ PyTorch 2.6.0 can use your RTX 3060 (Python: {venv.folder}/bin/python)\n")


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "prometheus"])
def test_gpu_software_that_is_not_judged_is_listed(machine, tmp_path, form):
    nvidia.install(machine)
    machine.script("/usr/local/bin/ollama", "exit 1")
    venv = Environment(tmp_path / "venv").torch()
    for name in ("tensorrt", "requests"):
        venv.register(name, "10.3.0", name)
    result = machine.run("check", "--no-kernels", "--python", venv.folder, "--format", form)
    assert result.code == 0 and "tensorrt" in result.stdout and "ollama" in result.stdout
    if form == "json":
        listed = [(entry["name"], entry["version"]) for entry in result.json["not_checked"]]
        assert listed == [("tensorrt", "10.3.0"), ("ollama", None)]


def test_a_framework_that_could_not_be_judged_is_undecided(machine, tmp_path):
    nvidia.install(machine)
    venv = Environment(tmp_path / "venv").torch(targets=[])
    result = machine.check("--no-kernels", "--python", venv.folder)
    assert (result.code, [entry["name"] for entry in result.json["not_checked"]]) == (3, ["torch"])


@pytest.mark.parametrize("place", [".venv", "venv", ".venv-gpu", ".pixi/envs/default"])
@pytest.mark.parametrize("below", ["", "src/model"])
def test_the_projects_environment_is_checked_without_being_active(machine, tmp_path, place, below):
    nvidia.install(machine)
    venv = Environment(tmp_path / "project" / place).torch(cuda=None)
    (tmp_path / "project" / below).mkdir(parents=True, exist_ok=True)
    (tmp_path / "project/requirements.txt").touch()
    result = check_in(machine, tmp_path / "project" / below)
    assert result.primary == "package.cpu-build"
    assert f"so the environment {venv.folder} was checked" in " ".join(result.json["notes"])


@pytest.mark.parametrize("closed", [".", "lib", "lib/python3.11/site-packages"])
def test_an_environment_that_cannot_be_read_is_undecided(machine, tmp_path, closed):
    nvidia.install(machine)
    venv = Environment(tmp_path / "project/.venv").torch(cuda=None)
    (venv.folder / closed).chmod(0)
    result = check_in(machine, tmp_path / "project")
    (venv.folder / closed).chmod(0o755)
    assert (result.code, "may not read" in result.json["headline"]) == (3, True)


def test_so_is_poetrys_and_not_that_of_another_checkout(machine, tmp_path):
    nvidia.install(machine)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/pyproject.toml").write_text('[tool.poetry]\nname = "My_Model"\n')
    store = tmp_path / "cache/pypoetry/virtualenvs"
    own = Environment(store / "my-model-Ab3_x9Qz-py3.11").torch(cuda=None)
    Environment(store / "my-model-Zz9-77aB-py3.11").torch().write("my_model.pth", "/elsewhere\n")
    result = check_in(machine, tmp_path / "project", env={"XDG_CACHE_HOME": tmp_path / "cache"})
    assert (result.primary, result.values["python"]["prefix"]) == ("package.cpu-build", str(own.folder))


def test_so_is_a_portable_applications(machine, tmp_path):
    nvidia.install(machine)
    folder = tmp_path / "portable/python_embeded"
    shutil.copytree(Environment(tmp_path / "made").torch(cuda=None).site, folder / "Lib/site-packages")
    (folder / "python.exe").write_text("MZ")
    (folder / "python311._pth").write_text("python311.zip\nimport site\n")
    (tmp_path / "portable/ComfyUI").mkdir()
    assert check_in(machine, tmp_path / "portable/ComfyUI").values["python"]["prefix"] == str(folder)


def test_an_active_environment_comes_first_and_the_projects_is_listed(machine, tmp_path):
    nvidia.install(machine)
    active = Environment(tmp_path / "active").torch()
    Environment(tmp_path / "project/.venv").torch("2.5.1", cuda=None)
    result = check_in(machine, tmp_path / "project", env={"PATH": f"{active.folder}/bin:/usr/bin"})
    [entry] = result.json["not_checked"]
    assert (result.code, entry["version"], "project/.venv" in entry["reason"]) == (0, "2.5.1+cpu", True)


def test_under_sudo_the_callers_python_is_checked(new_machine, tmp_path):
    machine = new_machine(user="root")
    nvidia.install(machine)
    venv = Environment(tmp_path / "active").torch(cuda=None)
    # As sudo does, it stays the parent, and gives its child a new environment.
    machine.script("/usr/local/bin/sudo", 'PATH=/usr/bin:/bin SUDO_USER=alice "$@"; exit')
    path = f"{venv.folder}/bin:/usr/local/bin:/usr/bin"
    result = machine.execute("sudo", program.PROGRAM, "--json", "--no-kernels", env={"PATH": path})
    assert (result.primary, "sudo" in " ".join(result.json["notes"])) == ("package.cpu-build", True)
    alone = machine.check("--no-kernels", env={"SUDO_USER": "alice", "VIRTUAL_ENV": venv.folder})
    assert (alone.primary, "sudo" in " ".join(alone.json["notes"])) == ("package.cpu-build", True)


@pytest.mark.parametrize("bus", ["empty", "without ids", "absent"])
def test_a_partial_copy_of_a_machine_is_undecided(machine, gpudoctor, bus):
    machine.remove("/sys/bus/pci" if bus == "absent" else "/sys/bus/pci/devices/*")
    if bus == "without ids":
        machine.attributes("/sys/bus/pci/devices/0004:04:00.0", numa_node=0)
    machine.script("/usr/bin/python3.11", "")
    result = gpudoctor("check", "--json", "--root", machine.tree)
    assert (result.code, result.problems) == (3, [])


def test_a_whole_copy_says_that_nothing_ran(machine, gpudoctor):
    assert gpudoctor("check", "--json", "--root", machine.tree).primary == "hardware.no-gpu"
    nvidia.install(machine)
    machine.ldconfig()
    result = gpudoctor("check", "--json", "--root", machine.tree)
    assert (result.code, "nothing was run" in result.json["headline"]) == (0, True)


def test_a_watched_job_that_fails_is_not_healthy(machine):
    nvidia.install(machine)
    report = program.Result(0, machine.run("watch", "--json", "--", "sh", "-c", "exit 7").stderr, "").json
    assert (report["status"], "exit status 7" in report["headline"]) == ("undecided", True)
