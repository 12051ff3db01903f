"""`fit` against the buffers that llama.cpp itself allocates. `pytest -s` prints the figures."""

import os
import re
import shlex
import subprocess

import model_files as models
import pytest
from harness import program
from harness.downloads import from_conda_forge

MIB = 1 << 20
MODELS = {
    "llama": models.llama,
    "phi3": models.phi3,
    "gemma2": models.gemma2,
    "gemma3": models.gemma3,
    "gemma4": models.gemma4,
    "gpt-oss": models.gpt_oss,
    "qwen3moe": models.qwen3_moe,
    "deepseek2": models.deepseek2,
    "deepseek2-old": lambda: models.deepseek2(latent=False),
    "qwen35": models.qwen35,
}


@pytest.fixture(scope="session")
def llama_cpp():
    return from_conda_forge("llama.cpp-9222", "llama.cpp=9222=cpu*", "mesa-lavapipe")


def run_tool(llama_cpp, tool, *arguments, cards=0):
    """Mesa's software Vulkan driver stands in for each card."""
    driver = llama_cpp / "share/vulkan/icd.d/lvp_icd.x86_64.json"
    variables = {"VK_DRIVER_FILES": str(driver), "GGML_VK_VISIBLE_DEVICES": ",".join("0" * cards)}
    command = [llama_cpp / "bin" / tool, *arguments]
    return subprocess.run(
        list(map(str, command)), env=os.environ | variables, input="", capture_output=True, text=True, timeout=300
    )


def allocated(llama_cpp, path, context, parallel, kv_type):
    """Loads the model on the CPU. It has no tokenizer, so the program stops once its buffers stand."""
    options = [
        "-c",
        context * parallel,
        "-np",
        parallel,
        "-ctk",
        kv_type,
        "-ctv",
        kv_type,
        "-fit",
        "off",
        "-dev",
        "none",
    ]
    log = run_tool(
        llama_cpp, "llama-completion", "-m", path, *options, "--no-warmup", "--no-repack", "-n", 0, "-v"
    ).stderr

    def buffers(kind):
        sizes = re.findall(rf"(?:{kind}) buffer size = +([\d.]+) MiB", log)
        assert sizes, log[-2000:]
        return sum(map(float, sizes))

    return buffers("model"), buffers("KV|RS"), buffers("compute")


def fit(path, *options):
    return program.run([program.PROGRAM, "fit", path, "--json", *options]).json["fit"]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("context", "parallel", "kv_type"), [(8192, 1, "f16"), (5000, 3, "q8_0"), (32768, 1, "q4_0")])
def test_the_sizes_are_those_that_llama_cpp_allocates(llama_cpp, tmp_path, name, context, parallel, kv_type):
    path = MODELS[name]().write(tmp_path / "model.gguf")
    weights, cache, compute = allocated(llama_cpp, path, context, parallel, kv_type)
    answer = fit(path, "--vram=80G", f"--context={context}", f"--parallel={parallel}", f"--kv-type={kv_type}")
    ours = [answer[f"{part}_bytes"] / MIB for part in ("weights", "kv_cache", "working")]
    pairs = zip(ours, (weights, cache, compute), strict=True)
    print(f"\n{name} {context}x{parallel} {kv_type}:", *(f"{a:.2f} / {b:.2f} = {a / b:.4f};" for a, b in pairs))
    assert ours[:2] == pytest.approx([weights, cache], rel=0.02)
    assert ours[2] >= compute


@pytest.mark.parametrize(
    ("make", "vram"),
    [
        (lambda: models.llama(vocabulary=16000), ["8G"]),
        (lambda: models.llama(vocabulary=16000, tied=True), ["3G"]),
        (lambda: models.llama(vocabulary=16000), ["4G", "3G"]),
        (lambda: models.llama(vocabulary=16000), ["2G", "1G", "2G"]),
        (lambda: models.qwen3_moe(vocabulary=16000), ["12G"]),
    ],
    ids=["whole", "in part", "two cards", "in part on three cards", "experts on the CPU"],
)
def test_the_advised_command_stays_within_each_card(llama_cpp, tmp_path, make, vram):
    """The vocabularies are small, since the software driver takes no tensor over 128 MiB."""
    answer = fit(make().write(tmp_path / "model.gguf"), *(f"--vram={size}" for size in vram))
    arguments = shlex.split(answer["fixes"][0]["command"])[1:]
    printed = run_tool(llama_cpp, "llama-fit-params", *arguments, "--fit-print", "on", cards=len(vram)).stdout
    theirs = [sum(map(int, sizes.split())) for sizes in re.findall(r"(?m)^Vulkan\d (.*)", printed)]
    for card, used in zip(answer["cards"], theirs, strict=True):
        planned, room = (card[f"{part}_bytes"] / MIB - 512 for part in ("planned", "available"))
        print(f"\n{' '.join(arguments[2:])}: planned {planned:.0f}, room {room:.0f}, llama.cpp {used} MiB")
        assert used <= room
        if "--n-cpu-moe" not in arguments:
            assert used <= planned <= used + 100
