"""A Windows disk read through --root, which needs no Wine: whole DLLs, and damaged ones."""

import random

import pytest
from harness import pe
from harness.windows_python import Python


@pytest.fixture
def python(machine):
    machine.remove("/sys", "/proc", "/etc", "/dev", "/lib", "/usr")
    machine.home, machine.folders_on_path = "/Users/alice", []
    for name in ("kernel32.dll", "ucrtbase.dll", "msvcp140.dll"):
        machine.write(f"/Windows/System32/{name}", pe.dll(version="14.44.1.0"))
    return Python(machine)


def check(gpudoctor, python):
    return gpudoctor("check", "--json", "--root", python.machine.tree, "--python", python.prefix)


def test_dlls_are_found_whatever_their_case(gpudoctor, python):
    python.torch()
    result = check(gpudoctor, python)
    (torch,) = result.values["frameworks"]
    assert result.problems == [] and "sm_86" in torch["architectures"]
    assert {one["name"]: one["version"] for one in torch["libraries"]}["MSVCP140.dll"] == "14.44.1"


def test_a_function_that_a_dll_lacks_is_named(gpudoctor, python):
    python.torch(more={"shm": pe.dll({"msvcp140.dll": ["_Cnd_wait"], "kernel32.dll": ["Beep"]})})
    result = check(gpudoctor, python)
    assert result.problems == ["library.abi"] and "_Cnd_wait" in str(result.finding("library.abi")["evidence"])


def test_a_dll_that_is_cut_short_is_a_broken_install(gpudoctor, python):
    python.torch()
    file = python.machine.path(f"{python.site}/torch/lib/torch_cuda.dll")
    file.write_bytes(file.read_bytes()[:5000])
    assert check(gpudoctor, python).primary == "package.broken-install"


def test_corrupt_dlls_never_stop_the_check(gpudoctor, python):
    whole, chance = pe.dll({"c10.dll": ["f"]}, exports=["g", "h"], version="1.2.3.4"), random.Random(1)
    corrupt = {}
    for number in range(1500):
        content = bytearray(whole)
        for _ in range(4):
            content[chance.randrange(len(content))] = chance.choice([0, 0x7F, 0xFF, chance.randrange(256)])
        corrupt[f"corrupt{number}"] = bytes(content)
    python.torch(more=corrupt)
    result = check(gpudoctor, python)
    assert result.code == 1 and len(result.values["frameworks"][0]["damaged"]) > 50


@pytest.mark.parametrize(("sdk", "problems"), [(True, []), (False, ["library.missing"])])
def test_amds_torch_finds_its_dlls_in_pips_packages(gpudoctor, python, sdk, problems):
    python.torch("2.9.1+cpu", more={"torch_hip": pe.dll(["amdhip64_7.dll", "hipblas.dll"])})
    files = {
        "torch/version.py": "__version__ = '2.9.1+rocm7.2.1'\r\ncuda = None\r\nhip = '7.2.53211'\r\n",
        "torch/_rocm_init.py": "rocm_sdk.initialize_process(preload_shortnames=['amdhip64', 'hipblas'])",
        "rocm_sdk/__init__.py": "#",
    }
    if sdk:
        for package, dll in (("_rocm_sdk_core", "amdhip64_7"), ("_rocm_sdk_libraries_custom", "hipblas")):
            files |= {f"{package}/__init__.py": "#", f"{package}/bin/{dll}.dll": pe.dll()}
    python.install("rocm", "7.2.1", files)
    assert check(gpudoctor, python).problems == problems


def test_an_extension_that_imports_hip_is_a_rocm_build(gpudoctor, python):
    python.machine.write("/Windows/System32/amdhip64_7.dll", pe.dll())
    python.torch("2.9.1+cpu")
    files = {"torchvision/__init__.py": "#", "torchvision/_C.pyd": pe.dll(["c10.dll", "amdhip64_7.dll"])}
    python.install("torchvision", "0.24.1", files)
    assert check(gpudoctor, python).facts["frameworks"][-1]["backend"] == "rocm"
