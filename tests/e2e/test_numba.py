"""Numba has no CUDA of its own: it compiles with the NVVM that it finds."""

import pytest
from harness import cards, nvidia
from harness.environments import check, library


def install_numba(venv, plugin="0.30.4", numpy="2.4.6"):
    for name, version in {"numba": "0.68.0", "numba_cuda": plugin, "numpy": numpy}.items():
        venv.write(f"{name}/__init__.py")
        venv.register(name.replace("_", "-"), version, name)
    return venv


def install_nvvm_wheel(venv, version):
    if version.startswith("12"):
        library(venv.site / "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so")
        venv.register("nvidia-cuda-nvcc-cu12", version, "nvidia/cuda_nvcc")
    else:
        venv.cuda_library("nvidia-nvvm", version, "cu13", "libnvvm.so.4")


@pytest.mark.parametrize(
    ("nvvm", "driver", "status", "problems"),
    [
        ("13.0.88", "580.95.05", "ok", []),
        ("12.4.131", "580.95.05", "ok", []),
        ("13.0.88", "550.54.14", "error", ["driver.too-old"]),
        ("12.9.86", "550.54.14", "undecided", []),
    ],
)
def test_the_nvvm_of_a_wheel_against_the_driver(machine, venv, nvvm, driver, status, problems):
    nvidia.install(machine, cards.RTX_3060, driver)
    install_nvvm_wheel(install_numba(venv), nvvm)
    result = check(machine, venv)
    assert (result.json["status"], result.problems) == (status, problems)


def test_the_nvvm_of_a_toolkit_has_the_toolkits_release(machine, venv):
    nvidia.install(machine, cards.RTX_3060, "550.54.14")
    home = nvidia.install_toolkit(machine, "12.4.1")
    machine.write(f"{home}/nvvm/lib64/libnvvm.so.4", library(venv.folder / "libnvvm.so.4").read_bytes())
    assert check(machine, install_numba(venv)).json["status"] == "ok"


@pytest.mark.parametrize(
    ("plugin", "numpy", "fails"), [("0.30.4", "2.5.2", True), ("0.30.4", "2.4.6", False), ("0.20.1", "2.5.2", False)]
)
def test_a_numpy_that_is_too_new(machine, venv, plugin, numpy, fails):
    nvidia.install(machine, cards.RTX_3060, "580.95.05")
    install_nvvm_wheel(install_numba(venv, plugin, numpy), "13.0.88")
    result = check(machine, venv)
    assert result.problems == ["package.version-mismatch"] * fails
    assert not fails or "-m pip install 'numpy<2.5'" in result.fix_text("package.version-mismatch")
