"""The committed PTX: that it is current, old enough for old drivers, and what NVIDIA's assembler makes of it."""

import re
import shutil
import subprocess
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

# These run none of the program, so once is enough.
pytestmark = pytest.mark.slow

KERNELS = Path(__file__).parents[2] / "probes" / "bench"
MODULES = sorted(path.stem for path in (KERNELS / "ptx").glob("*.ptx"))
SUPERSEDED_AT = {"tensor70": 75, "tensor75": 80, "tensor90a": 90}
MEASURED = {"fp32": "FFMA", "fp64": "DFMA", "fp16": "HFMA2", "tensor75": "HMMA", "tensor80": "HMMA"}


def tool(name):
    """NVIDIA's, from tests/requirements.txt."""
    return Path(sysconfig.get_path("platlib")) / "nvidia/cu13/bin" / name


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def header(module):
    text = (KERNELS / "ptx" / f"{module}.ptx").read_text()
    return float(re.search(r"\.version (\S+)", text)[1]), int(re.search(r"\.target sm_(\d+)", text)[1])


def known_architectures():
    return sorted({int(number) for number in re.findall(r"'sm_(\d+)'", run(tool("ptxas"), "--help"))})


def assemble(module, architecture, cubin):
    target = f"sm_{architecture}a" if module.endswith("a") else f"sm_{architecture}"
    return run(tool("ptxas"), "-v", f"-arch={target}", KERNELS / "ptx" / f"{module}.ptx", "-o", cubin)


def inner_loop(listing):
    """Counts the operations between a label and the farthest branch back to it."""
    operations, labels, loop = [], {}, []
    for line in listing.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(operations)
        elif operation := re.match(r"\s+/\*\w+\*/\s+(?:@\S+\s+)?([A-Z0-9]+)", line):
            operations.append(operation[1])
            if (target := re.search(r"BRA.*\((\.L\w+)\)", line)) and target[1] in labels:
                loop = max(loop, operations[labels[target[1]] :], key=len)
    return Counter(loop)


@pytest.mark.skipif(not shutil.which("clang-14"), reason="other versions write other PTX")
def test_the_ptx_is_what_the_sources_compile_to(tmp_path):
    run(KERNELS / "generate-ptx", tmp_path)
    fresh = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert fresh == {path.name: path.read_text() for path in (KERNELS / "ptx").iterdir()}, "run generate-ptx"


@pytest.mark.parametrize("module", [module for module in MODULES if module != "tensor90a"])
def test_driver_470_can_load_it_and_kepler_can_run_the_basic_kernels(module):
    version, target = header(module)
    assert version <= 7.4
    assert (version, target) == (3.2, 30) or module == "fp16" or module.startswith("tensor")


@pytest.mark.parametrize("module", MODULES)
def test_ptxas_accepts_it_without_spills_for_every_architecture_it_knows(module, tmp_path):
    last = SUPERSEDED_AT.get(module, 999)
    architectures = [number for number in known_architectures() if header(module)[1] <= number <= last]
    assert architectures
    for architecture in architectures:
        spills = re.findall(r"(\d+) bytes (?:spill|stack frame)", assemble(module, architecture, tmp_path / "cubin"))
        assert set(spills) == {"0"}, architecture


@pytest.mark.parametrize("architecture", [75, 86, 90, 120])
@pytest.mark.parametrize("module", ["fp32", "fp64", "fp16", "tensor"])
def test_the_inner_loop_is_the_instruction_that_it_measures(module, architecture, tmp_path):
    if module == "tensor":
        module += "75" if architecture == 75 else "80"
    assemble(module, architecture, tmp_path / "cubin")
    loop = inner_loop(run(tool("nvdisasm"), "-c", tmp_path / "cubin"))
    # On Blackwell the assembler writes out the wait for a slow pipe as NOPs; older chips wait without being told.
    waits = loop.pop("NOP", 0)
    print(f"{module} sm_{architecture}: {loop[MEASURED[module]]} of {loop.total()}, and {waits} NOP")
    assert loop[MEASURED[module]] == 256
    assert loop[MEASURED[module]] >= 0.95 * loop.total()


def test_hoppers_tensor_loop_starts_all_its_products_and_waits_once(tmp_path):
    assert "serialized" not in assemble("tensor90a", 90, tmp_path / "cubin")
    loop = inner_loop(run(tool("nvdisasm"), "-c", tmp_path / "cubin"))
    assert (loop["HGMMA"], loop["WARPGROUP"]) == (32, 2)
    assert loop.total() <= 45


@pytest.mark.parametrize("architecture", [80, 90])
def test_fp16_uses_both_pipes_of_a_card_that_has_two(architecture, tmp_path):
    assemble("fp16", architecture, tmp_path / "cubin")
    assert run(tool("nvdisasm"), "-c", tmp_path / "cubin").count("HFMA2.MMA") >= 128
