"""`fit`: what a model needs, where it goes, and what to change. tests/real holds the sizes against llama.cpp's."""

import importlib
import json
import shlex

import jsonschema
import model_files as models
import pytest
from harness import amd, cards, intel, nvidia, program

MIB, GIB = 1 << 20, 1 << 30


@pytest.fixture
def llama(tmp_path):
    return models.llama().write(tmp_path / "llama.gguf")


def commands(result):
    return [fix["command"] for fix in result.json["fit"]["fixes"] if fix["command"]]


def test_a_model_that_fits(gpudoctor, llama):
    result = gpudoctor("fit", llama, "--vram=8GiB", "--context=8192", "--json")
    fit, model = result.json["fit"], models.llama()
    assert (result.code, result.json["status"], fit["fits"]) == (0, "ok", True)
    assert (fit["layers"], fit["gpu_layers"], fit["available_bytes"]) == (32, 32, 8 * GIB)
    assert fit["weights_bytes"] == model.weights()
    assert fit["gpu_weights_bytes"] == model.weights() - model.weights("token_embd")
    assert fit["total_bytes"] == sum(fit[f"{part}_bytes"] for part in ("gpu_weights", "kv_cache", "working", "reserve"))
    assert commands(result) == [f"llama-server -m {llama} -c 8192 -np 1 -ngl 33"]
    jsonschema.validate(result.json, json.loads((program.ROOT / "docs/report.schema.json").read_text()))


# In MiB, as llama.cpp 9222 allocates them.
@pytest.mark.parametrize(
    ("make", "options", "cache"),
    [
        (models.llama, [], 1024),
        (models.llama, ["--kv-type=q8_0"], 544),
        (models.llama, ["--parallel=3"], 3072),
        (models.phi3, [], 3072),
        (models.gemma2, [], 2100),
        (models.gemma3, [], 992),
        (models.gemma3, ["--parallel=4"], 3968),
        (models.gemma4, [], 168),
        (models.gpt_oss, [], 210),
        (lambda: models.gpt_oss("gptoss"), [], 210),
        (models.qwen3_moe, [], 768),
        (models.deepseek2, [], 243),
        (lambda: models.deepseek2(latent=False), [], 2160),
        (models.qwen35, [], 306.25),
    ],
)
def test_the_cache_of_each_kind_of_attention(gpudoctor, tmp_path, make, options, cache):
    make().write(tmp_path / "model.gguf")
    result = gpudoctor("fit", "model.gguf", "--vram=80G", "--context=8192", "--json", *options)
    assert (result.code, result.json["fit"]["kv_cache_bytes"]) == (0, cache * MIB)


def test_a_new_architecture_is_sized_from_its_keys(gpudoctor, tmp_path):
    model = models.llama(kv_heads=8, attention__sliding_window=512)
    model.architecture = "novel"
    model.keys["attention.head_count_kv"] = [8, 0] * 16
    result = gpudoctor("fit", model.write(tmp_path / "model.gguf"), "--vram=8G", "--context=8192", "--json")
    assert (result.code, result.json["fit"]["kv_cache_bytes"]) == (0, 512 * MIB)
    assert "counted in full" in result.json["notes"][0]


def test_a_tied_embedding_goes_to_the_gpu_as_the_output(gpudoctor, tmp_path):
    model = models.llama(tied=True)
    fit = gpudoctor("fit", model.write(tmp_path / "model.gguf"), "--vram=8G", "--json").json["fit"]
    assert fit["gpu_weights_bytes"] == fit["weights_bytes"] == model.weights()


def test_an_encoder_has_no_cache(gpudoctor, tmp_path):
    model = models.llama(12, 768, 3072, 12, 12, 30528, tied=True, context=512, attention__causal=False)
    fit = gpudoctor("fit", model.write(tmp_path / "model.gguf"), "--vram=1G", "--json").json["fit"]
    assert (fit["fits"], fit["context"], fit["kv_cache_bytes"]) == (True, 512, 0)


def test_a_diffusion_model_has_logits_for_its_whole_context(gpudoctor, tmp_path):
    path = models.llama(attention__causal=False).write(tmp_path / "model.gguf")
    fit = gpudoctor("fit", path, "--vram=8G", "--json").json["fit"]
    assert fit["working_bytes"] > 4096 * 128256 * 4 and 4096 < fit["max_context"] < 8192


@pytest.mark.parametrize(
    "key",
    ["ssm.state_size", "full_attention_interval", "wkv.head_size", "attention.indexer.top_k", "attention.new_idea"],
)
def test_memory_that_cannot_be_sized_is_never_said_to_fit(gpudoctor, tmp_path, key):
    model = models.llama()
    model.keys[key] = 64
    path = model.write(tmp_path / "model.gguf")
    result = gpudoctor("fit", path, "--vram=80G", "--json")
    fit = result.json["fit"]
    assert (result.code, fit["fits"], fit["kv_cache_bytes"], fit["max_context"]) == (3, None, None, None)
    assert key in result.json["headline"]
    too_small = gpudoctor("fit", path, "--vram=4G")
    assert too_small.code == 1 and "weights alone" in too_small.stdout


def test_a_model_without_attention_keys_is_undecided(gpudoctor, tmp_path):
    model = models.Gguf("flux", {})
    model.add("double_blocks.0.", linear=(3072, 9216))
    assert gpudoctor("fit", model.write(tmp_path / "model.gguf"), "--vram=80G").code == 3


def test_the_longest_context_fits_and_a_longer_one_does_not(gpudoctor, llama):
    longest = gpudoctor("fit", llama, "--vram=8G", "--json").json["fit"]["max_context"]
    codes = [gpudoctor("fit", llama, "--vram=8G", f"--context={longest + more}").code for more in (0, 1)]
    assert codes == [0, 1]
    assert gpudoctor("fit", llama, "--vram=80G", "--json").json["fit"]["max_context"] == 131072


def test_each_change_is_offered_in_llama_cpps_terms(gpudoctor, llama):
    result = gpudoctor("fit", llama, "--vram=8G", "--context=16384", "--parallel=2", "--json")
    assert (result.code, result.json["fit"]["gpu_layers"]) == (1, 27)
    assert [command.removeprefix(f"llama-server -m {llama} ") for command in commands(result)] == [
        "-c 24576 -np 2 -ngl 33",
        "-c 32768 -np 2 -ngl 33 --cache-type-k q8_0 --cache-type-v q8_0",
        "-c 16384 -np 1 -ngl 33",
        "-c 32768 -np 2 -ngl 28",
    ]


def test_experts_go_to_the_cpu_before_whole_layers(gpudoctor, tmp_path):
    result = gpudoctor("fit", models.qwen3_moe().write(tmp_path / "model.gguf"), "--vram=12G", "--json")
    assert (result.code, result.json["fit"]["max_context"]) == (1, 0)
    assert commands(result)[0].endswith("-ngl 49 --n-cpu-moe 17")


def test_heads_of_an_odd_length_get_no_quantised_cache(gpudoctor, tmp_path):
    path = models.llama(width=2560).write(tmp_path / "model.gguf")
    result = gpudoctor("fit", path, "--vram=6G", "--context=40000")
    assert result.code == 1 and "--cache-type-k" not in result.stdout
    assert "no multiple of 32" in gpudoctor("fit", path, "--vram=6G", "--kv-type=q8_0").stderr


def test_several_cards_share_the_layers(gpudoctor, llama):
    result = gpudoctor("fit", llama, "--vram=5G", "--vram=3G", "--json")
    first, second = result.json["fit"]["cards"]
    assert result.code == 0 and first["layers"] + second["layers"] == 32
    assert first["planned_bytes"] < 5 * GIB and second["planned_bytes"] < 3 * GIB
    assert commands(result)[0].endswith(f"-ts {first['layers']},{second['layers'] + 1}")
    assert commands(gpudoctor("fit", llama, "--vram=2G", "--vram=8G", "--json"))[0].endswith("-sm none -mg 1")
    # Together they are larger than a card that is enough, but each has its own overhead.
    assert gpudoctor("fit", llama, *["--vram=700M"] * 10).code == 1


def test_free_memory_counts_and_not_the_cards_size(machine, llama):
    card = nvidia.install(machine, cards.RTX_3060)
    idle = machine.run("fit", llama, "--json")
    assert idle.code == 0 and 11 * GIB < idle.json["fit"]["available_bytes"] < 11.8 * GIB
    card.processes = (cards.Process(4321, 8000),)
    busy = machine.run("fit", llama, "--json")
    assert busy.code == 1 and busy.json["fit"]["available_bytes"] == idle.json["fit"]["available_bytes"] - 8000 * MIB
    assert "4321" in busy.json["fit"]["fixes"][0]["text"]


def test_only_visible_cards_count(machine, llama):
    nvidia.install(machine, cards.RTX_3060, count=2)
    arguments = "fit", llama, "--context=100000"
    assert machine.run(*arguments).code == 0
    assert machine.run(*arguments, env={"CUDA_VISIBLE_DEVICES": "1"}).code == 1


@pytest.mark.parametrize(
    "install",
    [
        lambda machine: nvidia.install(machine, unsupported=("nvmlDeviceGetMemoryInfo",)),
        lambda machine: nvidia.install(machine, cards.A100, mig=True, mig_instances=2, slice_mib=9856),
        intel.install,
    ],
    ids=["no figure", "a MIG slice", "an Arc"],
)
def test_unknown_free_memory_is_undecided(machine, llama, install):
    install(machine)
    result = machine.run("fit", llama, "--json")
    fit = result.json["fit"]
    assert (result.code, fit["fits"], fit["available_bytes"], fit["gpu_layers"]) == (3, None, None, None)
    assert "--vram" in fit["fixes"][0]["text"]


def test_a_card_that_is_too_small_even_when_empty(machine, llama):
    nvidia.install(machine, cards.RTX_3050_TI_LAPTOP, unsupported=("nvmlDeviceGetMemoryInfo",))
    result = machine.run("fit", llama)
    assert result.code == 1 and "at most" in result.stdout


def test_no_gpu(machine, llama):
    result = machine.run("fit", llama)
    assert result.code == 1 and "no GPU" in result.stdout and "--vram" in result.stdout


def test_a_radeon(machine, llama):
    amd.install(machine, cards.RX_6800)
    result = machine.run("fit", llama, "--json")
    assert (result.code, result.json["fit"]["available_bytes"]) == (0, (16368 - 180) * MIB)
    assert machine.run("fit", llama, env={"HIP_VISIBLE_DEVICES": "-1"}).code == 1


def test_unified_memory_is_the_systems_and_offloading_frees_none(machine, tmp_path):
    nvidia.dgx_spark(machine)
    model = models.llama(126, 16384, 53248, 128)
    result = machine.run("fit", model.write(tmp_path / "405b.gguf"), "--json")
    fit = result.json["fit"]
    assert (result.code, fit["cards"][0]["unified"], commands(result)) == (1, True, [])
    assert fit["available_bytes"] == min(
        result.values["system"]["memory"]["available_bytes"],
        result.values["nvidia"]["cuda"]["devices"][0]["memory_bytes"],
    )
    assert fit["gpu_weights_bytes"] == model.weights()


def test_the_memory_is_drawn_in_each_format_and_language(gpudoctor, llama):
    def shown(*options):
        return gpudoctor("fit", llama, "--vram=8G", *options).stdout

    assert "Free             " + "█" * 20 + " 8 GiB" in shown()
    assert "| Weights | ██████████░" in shown("--format=markdown")
    assert shown("--format=html").count('class="bar"') == 6
    assert "放得下" in shown("--lang=zh") and "KV 缓存" in shown("--lang=zh")
    assert shown("-q") == ""


def test_a_models_own_text_stays_text(gpudoctor, tmp_path):
    model = models.llama(ssm__state_size=16)
    model.architecture = "<script>\x1b[2J[a](b)"
    path = model.write(tmp_path / "model.gguf")
    for form, markup in (("text", "\x1b"), ("html", "<script>"), ("markdown", "[a](b)")):
        shown = gpudoctor("fit", path, "--vram=8G", f"--format={form}").stdout
        assert "script" in shown and markup not in shown
    name = "it's $(a) model.gguf"
    models.llama().write(tmp_path / name)
    assert shlex.split(commands(gpudoctor("fit", name, "--vram=8G", "--json"))[0])[2] == name


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--vram=24"], "with its unit"),
        (["--vram=0GiB"], "with its unit"),
        (["--context=0"], "above zero"),
        (["--kv-type=fp8"], "q8_0"),
        (["-o", "llama.gguf"], "would overwrite"),
    ],
)
def test_wrong_usage(gpudoctor, llama, options, complaint):
    result = gpudoctor("fit", llama, *options)
    assert result.code == 2 and complaint in result.stderr


def test_the_python_module(llama, monkeypatch):
    monkeypatch.syspath_prepend(program.ROOT / "packaging/python")
    module = importlib.import_module("gpudoctor")
    monkeypatch.setattr(module, "PROGRAM", str(program.PROGRAM))
    fit = module.fit(llama, "4GiB", "4GiB", context=8192, kv_type="q8_0")
    assert (fit["fits"], fit["kv_cache_bytes"], len(fit["cards"])) == (True, 544 * MIB, 2)


def test_the_largest_options_do_not_overflow(gpudoctor, llama):
    result = gpudoctor("fit", llama, "--vram=8G", "--context=2000000000", "--parallel=2000000000", "--json")
    assert result.code == 1 and result.json["fit"]["total_bytes"] > 1 << 60
