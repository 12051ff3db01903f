"""Real builds from conda-forge, PyPI and Debian on simulated machines: the prediction, and what really happens."""

import json
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import cards, nvidia, program
from harness.downloads import from_conda_forge
from harness.environments import library
from harness.machine import LIBRARIES
from harness.programs import judge, outcome
from harness.real_environments import TOOLS, create, intact

BUILDS = {
    "ollama-cpu": "ollama=0.24.0=cpu*",
    "ollama-cuda": "ollama=0.17.0=cuda_130*",
    "llama-cpu": "llama.cpp=7880=cpu_mkl_hba*",
    "llama-cuda": "llama.cpp=7880=cuda129*",
}


@pytest.fixture
def conda_build(monkeypatch):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "13.0")
    return lambda name: from_conda_forge(f"environments/{name}", BUILDS[name])


@pytest.fixture
def with_card(new_machine):
    def make(card=cards.RTX_3060, driver="580.95.05"):
        machine = new_machine()
        nvidia.install(machine, card, driver, open_module=card is cards.RTX_5090)
        return machine

    return make


def really(machine, *command, env=None):
    """Programs probe the simulated driver in ways of their own, so its list of violations is not asked."""
    arguments, environment = machine.inside(command, env)
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=program.PATIENCE)
    (machine.folder / "state/violations").unlink(missing_ok=True)
    return program.Result(done.returncode, done.stdout, done.stderr)


def python(machine, folder, code, env=None):
    return really(machine, folder / "bin/python", "-c", code, env=env)


def check(machine, folder, name, env=None):
    return outcome(judge(machine, name, "--python", folder, env=env))


def libraries_loaded(machine, path, env=None):
    """As the real loader lists them, by their names."""
    lines = really(machine, "ldd", path, env=env).stdout.splitlines()
    found = [line.split() for line in lines if "=>" in line]
    return {words[0]: None if words[2] == "not" else words[2] for words in found}


def assert_same_libraries(machine, result, path, env=None):
    loaded = libraries_loaded(machine, path, env)
    predicted = {one["name"]: one["folder"] for one in result.facts["programs"][0]["builds"][0]["libraries"]}
    shared = {name for name in predicted if name.startswith("libcu")} & set(loaded)
    assert len(shared) >= 3
    for name in shared - {"libcuda.so.1"}:
        assert (predicted[name] and Path(predicted[name], name).resolve()) == (
            loaded[name] and Path(loaded[name]).resolve()
        )


def test_ollama_for_the_cpu(with_card, machine, conda_build):
    ollama, desktop = conda_build("ollama-cpu") / "bin/ollama", with_card()
    assert outcome(judge(desktop, ollama)) == ("error", ["package.cpu-build"])
    assert judge(machine, ollama).problems == ["hardware.no-gpu"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    log = really(desktop, "timeout", "5", ollama, "serve", env={"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}).stderr
    assert "library=cpu" in log and "library=CUDA" not in log


def test_ollama_for_cuda_13(with_card, conda_build):
    prefix, desktop = conda_build("ollama-cuda"), with_card()
    result = judge(desktop, prefix / "bin/ollama")
    assert outcome(result) == ("ok", [])
    libraries = prefix / "lib/ollama"
    searched = {"LD_LIBRARY_PATH": f"{libraries}:{libraries}/cuda_v13"}
    assert_same_libraries(desktop, result, libraries / "cuda_v13/libggml-cuda.so", searched)
    assert judge(with_card(driver="570.86.15"), prefix / "bin/ollama").problems == ["driver.too-old"]
    assert judge(with_card(cards.GTX_1080_TI), prefix / "bin/ollama").problems == ["package.arch-missing"]


def test_llama_cpp_for_the_cpu(with_card, machine, conda_build):
    server, desktop = conda_build("llama-cpu") / "bin/llama-server", with_card()
    assert outcome(judge(desktop, server)) == ("error", ["package.cpu-build"])
    assert judge(machine, server).problems == ["hardware.no-gpu"]
    assert [line.split(":")[0] for line in really(desktop, server, "--list-devices").stdout.splitlines()[1:]] == [
        "  BLAS"
    ]


def test_llama_cpp_for_cuda(with_card, machine, conda_build):
    server, desktop = conda_build("llama-cuda") / "bin/llama-server", with_card()
    result = judge(desktop, server)
    assert outcome(result) == ("ok", [])
    assert_same_libraries(desktop, result, server)
    assert judge(with_card(driver="535.104.05"), server).problems == ["driver.too-old"]
    assert judge(with_card(cards.T4), server).problems == ["package.arch-missing"]
    assert judge(machine, server).primary == "library.missing"
    assert "libcuda.so.1: cannot open shared object" in really(machine, server, "--version").stderr


LOAD_VLLM = (
    "import torch, ctypes, glob, os; site = os.path.dirname(torch.__path__[0]); "
    "ctypes.CDLL(glob.glob(site + '/vllm/_C*.so')[0], os.RTLD_LAZY)"
)


def with_bare_driver(tmp_path, *binaries):
    """A driver with the names that these files need. The simulated one has only those that gpudoctor calls."""
    listed = subprocess.run(["nm", "-Du", *binaries], capture_output=True, text=True, check=True).stdout.split()
    names = {name for name in listed if name.startswith("cu") and name[2].isupper()}
    return {"LD_LIBRARY_PATH": library(tmp_path / "driver/libcuda.so.1", defines=names).parent}


def test_vllm_in_its_whole_environment(with_card, tmp_path):
    folder, desktop = intact("vllm"), with_card()
    result = desktop.check("--no-kernels", "--python", folder)
    assert outcome(result) == ("ok", []) and len(result.values["python"]["distributions"]) >= 200
    assert check(desktop, folder, "vllm") == ("ok", [])
    loaded = python(desktop, folder, LOAD_VLLM, with_bare_driver(tmp_path, *folder.glob("lib/*/*/vllm/_C*.so")))
    assert loaded.code == 0, loaded.stderr
    assert set(check(with_card(driver="570.86.15"), folder, "vllm")[1]) == {"driver.too-old"}


def test_vllm_on_an_older_torch_and_the_fix(with_card, tmp_path):
    folder, desktop = create(tmp_path / "venv", "torch-2.8"), with_card(driver="570.86.15")
    install = [TOOLS / "uv", "pip", "install", "-q", "-p", folder / "bin/python"]
    subprocess.run([*install, "--no-deps", "vllm==0.36.0"], check=True)
    result = judge(desktop, "vllm", "--python", folder)
    assert outcome(result) == ("error", ["package.version-mismatch"])
    assert "libcudart.so.13: cannot open" in python(desktop, folder, LOAD_VLLM).stderr
    subprocess.run([TOOLS / "uv", *shlex.split(result.finding(result.primary)["fixes"][0]["command"])[1:]], check=True)
    assert check(desktop, folder, "vllm") == ("ok", [])
    assert python(desktop, folder, LOAD_VLLM, with_bare_driver(tmp_path, *folder.glob("lib/*/*/vllm/_C*.so"))).code == 0


def test_ctranslate2_and_the_fix(desktop, tmp_path):
    folder = create(tmp_path / "venv", "faster-whisper")
    use = "import faster_whisper, ctypes; ctypes.CDLL('libcublas.so.12')"
    result = judge(desktop, "faster-whisper", "--python", folder)
    assert (outcome(result), python(desktop, folder, use).code) == (("error", ["library.missing"]), 1)
    install, export = result.finding("library.missing")["fixes"][0]["command"].split(" && ")
    subprocess.run([TOOLS / "uv", *shlex.split(install)[1:]], check=True)
    assert check(desktop, folder, "faster-whisper") == ("error", ["library.not-on-path"])
    assert python(desktop, folder, use).code == 1
    env = {"LD_LIBRARY_PATH": program.run(["sh", "-c", f'{export}; printf %s "$LD_LIBRARY_PATH"'], env={}).stdout}
    assert (check(desktop, folder, "faster-whisper", env), python(desktop, folder, use, env).code) == (("ok", []), 0)


@pytest.mark.parametrize(("env", "problems"), [({}, []), ({"BNB_CUDA_VERSION": "118"}, ["workload.on-cpu"])])
def test_bitsandbytes(desktop, env, problems):
    folder = intact("torch-2.8")
    result = judge(desktop, "bitsandbytes", "--python", folder, env=env)
    assert result.problems == problems
    loaded = python(
        desktop,
        folder,
        """
import ctypes, types, bitsandbytes.cextension as own
path = own.get_cuda_bnb_library_path(types.SimpleNamespace(cuda_version_string="128"))
print(path, flush=True)
ctypes.CDLL(path)""",
        env,
    )
    [predicted] = [one for one in result.facts["programs"] if one["name"] == "bitsandbytes"]
    assert (loaded.stdout.split()[-1], loaded.code != 0) == (predicted["builds"][0]["source"], bool(problems))


@pytest.mark.parametrize("name", ["xformers", "bitsandbytes"])
def test_kernels_for_later_cards(with_card, name):
    folder = intact("torch-2.8")
    assert check(with_card(), folder, name) == ("ok", [])
    assert "package.arch-missing" in check(with_card(cards.GTX_1080_TI), folder, name)[1]
    assert (
        python(with_card(), folder, "import xformers._cpp_lib as own; assert not own._cpp_library_load_exception").code
        == 0
    )


@pytest.mark.parametrize(
    ("card", "target", "fails"), [(cards.RTX_5090, "sm_120a", False), (cards.GB10, "sm_121a", True)]
)
def test_tritons_ptxas(new_machine, card, target, fails):
    machine, folder = new_machine(), intact("torch-2.8")
    nvidia.install(machine, card, "580.95.05", open_module=True)
    assert ("toolkit.arch-unsupported" in check(machine, folder, "triton")[1]) == fails
    [ptxas] = folder.glob("lib/*/*/triton/backends/nvidia/bin/ptxas")
    assert (f"'{target}' is not defined" in program.run([ptxas, f"--gpu-name={target}", os.devnull]).stderr) == fails


@pytest.mark.parametrize(("path", "problems"), [("/usr/bin", []), ("/nowhere", ["toolkit.missing"])])
def test_tritons_c_compiler(desktop, path, problems):
    folder = intact("torch-2.8")
    assert check(desktop, folder, "triton", {"PATH": path})[1] == problems
    build = """
import tempfile, triton.runtime.build as own
folder = tempfile.mkdtemp()
open(folder + "/a.c", "w").write("#include <Python.h>")
own._build("a", folder + "/a.c", folder, [], [], [])"""
    assert python(desktop, folder, build, {"PATH": path}).code == len(problems)


def test_ffmpeg(with_card):
    ffmpeg = shutil.which("ffmpeg") or pytest.skip("ffmpeg is not installed")
    for driver, installed, problems in [
        ("580.95.05", False, ["library.missing"]),
        ("580.95.05", True, []),
        ("450.80.02", True, ["driver.too-old"]),
    ]:
        machine = with_card(cards.T4, driver)
        if installed:
            library(machine.path(f"{LIBRARIES}/libnvidia-encode.so.1"))
        assert judge(machine, ffmpeg).problems == problems
    assert "h264_nvenc" in really(machine, ffmpeg, "-encoders").stdout


def test_packages_that_no_table_names(with_card):
    desktop, trees, faiss, torchao = with_card(), intact("trees"), intact("faiss"), intact("old-torchao")
    for folder, name in [(trees, "xgboost"), (trees, "catboost"), (trees, "warp"), (faiss, "faiss")]:
        assert (check(desktop, folder, name), python(desktop, folder, f"import {name}").code) == (("ok", []), 0)
    assert check(with_card(driver="570.86.15"), trees, "warp") == ("error", ["driver.too-old"])
    assert check(with_card(cards.RTX_5090), faiss, "faiss") == ("error", ["package.arch-missing"])
    result = judge(desktop, "torchao", "--python", torchao)
    assert outcome(result) == ("error", ["package.version-mismatch"])
    [binary] = torchao.glob("lib/*/*/torchao/_C*.so")
    assert (
        "undefined symbol: _ZN" in python(desktop, torchao, f"import torch; torch.ops.load_library('{binary}')").stderr
    )


def test_no_false_alarm_in_usr_bin(with_card):
    machine = with_card()
    nvidia.install_icd(machine, "580.95.05")
    library(machine.path(f"{LIBRARIES}/libnvidia-encode.so.1"))
    check = shlex.join([str(program.PROGRAM), "check", "--no-kernels", "--format=jsonl", "--program"])
    script = f"find /usr/bin -maxdepth 1 -type f -perm -1 -print0 | xargs -0 -n 1 {check}"
    result = machine.execute("sh", "-c", script, timeout=3600)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    alarms = {
        one["headline"]: one["facts"]["programs"][0]["path"] for one in reports if one["status"] in ("error", "warning")
    }
    print(len(reports), "programs;", sum(one["status"] == "ok" for one in reports), "can use the GPU;", alarms)
    assert len(reports) > 300
    # Some are started through a wrapper that sets their path, and the real loader fails on them alike.
    assert {
        headline for headline, path in alarms.items() if None not in libraries_loaded(machine, path).values()
    } == set()
