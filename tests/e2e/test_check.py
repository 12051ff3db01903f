"""The options of `check`, and what `devices` lists."""

import pytest
from harness import amd, cards, intel, nvidia, opencl, pci
from harness.catalog import CASES
from harness.environments import for_riscv
from harness.machine import LIBRARIES


def make_environment(folder, **distributions):
    packages = folder / "lib/python3.6/site-packages"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").symlink_to("/usr/bin/python3")
    (folder / "pyvenv.cfg").write_text("home = /usr/bin\nversion = 3.6.6\n")
    for name, version in distributions.items():
        (packages / f"{name}-{version}.dist-info").mkdir(parents=True)
        (packages / f"{name}-{version}.dist-info/METADATA").write_text(
            f"Name: {name.replace('_', '-')}\nVersion: {version}\n"
        )
    return folder


def test_this_machine_has_a_cpu_with_verified_figures(gpudoctor):
    result = gpudoctor("--json")
    assert result.json["command"] == "check"
    assert result.facts["devices"][0]["name"] == "/device:CPU:0"
    native = [entry for entry in result.facts["measurements"] if entry["api"] == "native"]
    assert {entry["test"] for entry in native if entry["verified"] and entry["value"] > 0} >= {"fp32", "memory"}


@pytest.mark.parametrize(
    ("name", "options", "code", "status"),
    [
        ("natively_x8_card", ["--strict"], 0, "ok"),
        ("desktop_without_gpu", [], 0, "warning"),
        ("desktop_without_gpu", ["--strict"], 1, "warning"),
        ("desktop_without_gpu", ["--strict", "--ignore", "hardware.no-gpu"], 0, "ok"),
        ("upgraded_without_reboot", [], 1, "error"),
        ("upgraded_without_reboot", ["--ignore", "driver.library-mismatch"], 0, "ok"),
        ("two_independent_faults", ["--ignore", "driver.library-mismatch"], 1, "error"),
        ("two_independent_faults", ["--ignore", "driver.library-mismatch", "--ignore", "access.permission"], 0, "ok"),
    ],
)
def test_exit_status(new_machine, name, options, code, status):
    result = CASES[name].build(new_machine).check("--no-kernels", *options)
    assert (result.code, result.json["status"]) == (code, status)


def test_the_kernels_really_run_on_the_card(machine):
    nvidia.install(machine)
    figures = {entry["test"]: entry for entry in machine.check().facts["measurements"] if entry["api"] == "cuda"}
    assert figures["fp32"]["verified"] and figures["memory"]["verified"]
    assert figures["fp32"]["peak"] == pytest.approx(12740, rel=0.01)
    assert 0 < figures["fp32"]["value"] <= figures["fp32"]["peak"]


def test_a_narrow_link_at_rest_is_undecided_and_is_read_past_a_radeons_switch(machine):
    amd.install(machine, link_width=2)
    amd.install_rocm(machine)
    result = machine.check("--no-kernels")
    assert result.values["pci"]["gpus"][0]["link"]["width"] == 2
    assert (result.problems, "hardware.pcie-degraded" in result.undecided) == ([], True)


def test_no_figure_from_a_wrong_answer_is_shown(new_machine):
    measurements = CASES["flipped_bit"].build(new_machine).check().facts["measurements"]
    assert [entry for entry in measurements if entry["api"] == "cuda" and entry["value"] is not None] == []


@pytest.mark.parametrize("arguments", [["check", "--no-kernels"], ["devices"]])
def test_without_kernels_no_context_is_made(machine, arguments):
    nvidia.install(machine)
    nvidia.install_icd(machine)
    assert machine.run(*arguments, "--json").facts["measurements"] == []
    assert "cuInit" in machine.calls()
    assert [call for call in machine.calls() if "Ctx" in call or "Context" in call] == []


def test_a_card_that_another_job_uses_is_left_alone(machine):
    nvidia.install(machine, processes=(cards.Process(machine.start("trainer"), 900),))
    result = machine.run("check")
    assert result.code == 0 and "left alone" in " ".join(result.stdout.split())
    assert [call for call in machine.calls() if "Ctx" in call] == []


@pytest.mark.parametrize("suffix", ["", "/bin/python"])
def test_python_takes_a_folder_or_an_interpreter(machine, tmp_path, suffix):
    nvidia.install(machine)
    folder = make_environment(tmp_path / "my env", tensorflow="1.10.1", tensorflow_gpu="1.9.0")
    result = machine.check("--no-kernels", "--python", f"{folder}{suffix}")
    assert result.primary == "package.cpu-gpu-conflict"
    assert "mismatched cpu/gpu package versions" in result.finding(result.primary)["title"].lower()


def test_root_reads_a_tree_and_runs_nothing_from_it(new_machine, gpudoctor, tmp_path):
    machine = CASES["upgraded_without_reboot"].build(new_machine)
    for name in ("python3", "gcc", "nvcc"):
        machine.script(f"/usr/bin/{name}", f"touch {tmp_path}/ran")
    _, environment = machine.inside([])
    simulator = environment["GPUSIM_SET_GPUSIM_CONFIG"]
    result = gpudoctor("check", "--json", "--root", machine.tree, env={"GPUSIM_CONFIG": simulator})
    assert (result.code, result.primary) == (1, "driver.library-mismatch")
    assert result.facts["measurements"] == [] and machine.calls() == set()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.primary is None])
def test_the_tree_of_a_healthy_machine_shows_no_fault(new_machine, gpudoctor, name):
    machine = CASES[name].build(new_machine)
    machine.ldconfig()
    assert gpudoctor("check", "--json", "--root", machine.tree).problems == []


DAMAGES = {
    "empty": lambda whole: b"",
    "half a header": lambda whole: whole[:10],
    "cut short": lambda whole: whole[:5000],
    "text": lambda whole: b"version https://git-lfs.github.com/spec/v1\n" * 4,
    "another processor": for_riscv,
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(("name", "code"), [("libcuda.so.1", 1), ("libnvidia-ml.so.1", 0)])
def test_a_broken_driver_library_shows_live_and_in_a_tree(machine, gpudoctor, name, code, damage):
    nvidia.install(machine)
    file = machine.path(f"{LIBRARIES}/{name}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    for result in (machine.check("--no-kernels"), gpudoctor("check", "--json", "--root", machine.tree)):
        assert (result.code, result.problems) == (code, ["driver.broken-library"])


def test_a_broken_libcuda_takes_nothing_from_a_machine_without_a_card(machine):
    machine.write(f"{LIBRARIES}/libcuda.so.1")
    assert machine.check("--no-kernels").problems == ["hardware.no-gpu"]


def test_broken_runtimes_of_other_vendors_do_not_pass_in_a_tree(machine, gpudoctor):
    intel.install(machine)
    intel.install_runtime(machine)
    machine.write(f"{LIBRARIES}/intel-opencl/libigdrcl.so")
    machine.write(f"{LIBRARIES}/libze_intel_gpu.so.1")
    result = gpudoctor("check", "--json", "--root", machine.tree)
    assert result.problems == ["opencl.broken-icd"] and "driver.missing" in result.undecided


def test_an_unknown_model_is_null_and_stays_so(machine, gpudoctor):
    nvidia.install(machine)
    result = gpudoctor("report", "--root", machine.tree)
    assert result.facts["devices"][0]["model"] is None
    assert gpudoctor("explain", "--json", "-", input=result.stdout).facts["devices"] == result.facts["devices"]


def test_an_empty_tree_is_undecided(gpudoctor, tmp_path):
    assert gpudoctor("check", "--root", tmp_path).code == 3


def test_a_stale_nvml_shows_in_a_tree(new_machine, gpudoctor):
    machine = CASES["only_nvml_is_stale"].build(new_machine)
    machine.ldconfig()
    assert gpudoctor("check", "--json", "--root", machine.tree).primary == "driver.library-mismatch"


def test_a_card_appears_once_with_all_that_is_known_of_it(machine):
    nvidia.install(machine)
    nvidia.install_icd(machine)
    opencl.install_pocl(machine)
    cpu, gpu = machine.run("devices", "--json").facts["devices"]
    expected = {"name": "/device:GPU:0", "type": "GPU", "model": "NVIDIA GeForce RTX 3060", "vendor": "nvidia"}
    expected |= {"memory_bytes": 12 << 30, "pci_address": "0000:01:00.0", "architecture": "sm_86"}
    expected |= {"apis": ["cuda", "opencl"], "cuda_ordinal": 0, "usable": True}
    assert {key: gpu[key] for key in expected} == expected
    assert cpu["type"] == "CPU"


@pytest.mark.parametrize(
    ("environment", "ordinals"),
    [
        ({}, [1, 0]),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [0, 1]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, [None, 0]),
        ({"CUDA_VISIBLE_DEVICES": ""}, [None, None]),
    ],
)
def test_gpus_are_numbered_in_pci_order_whatever_cuda_does(machine, environment, ordinals):
    pci.plug(machine, cards.GTX_1080_TI)
    nvidia.install(machine, cards.RTX_4090)
    result = machine.run("devices", "--json", env=environment)
    assert [gpu["architecture"] for gpu in result.gpus] == ["sm_61", "sm_89"]
    assert [gpu["cuda_ordinal"] for gpu in result.gpus] == ordinals
    assert result.code == 0


def test_every_vendor_is_listed_and_a_bmc_is_not(machine):
    intel.install(machine, cards.IRIS_XE)
    pci.plug(machine, cards.T4)
    amd.install(machine, address="0000:c3:00.0")
    amd.install_rocm(machine)
    pci.add_bmc(machine)
    gpus = machine.run("devices", "--json").gpus
    assert [(gpu["vendor"], gpu["usable"]) for gpu in gpus] == [("intel", False), ("nvidia", False), ("amd", True)]
    assert gpus[2]["architecture"] == "gfx1030"
    text = machine.run("devices").stdout
    assert "/device:GPU:2" in text and "/device:GPU:3" not in text
