"""`fit` on models as people have them: split, in Ollama's store, from Hugging Face, and damaged."""

import json
import os
import struct

import model_files as models
import pytest
from harness import cards, nvidia

MIB = 1 << 20
LIBRARY = "registry.ollama.ai/library"
SERVICE_STORE = "/usr/share/ollama/.ollama/models"


@pytest.fixture
def fit(gpudoctor):
    def run(model, *options, vram="24G", **more):
        result = gpudoctor("fit", model, f"--vram={vram}", "--json", *options, **more)
        return result.json["fit"]

    return run


@pytest.fixture
def refusal(gpudoctor):
    def run(model):
        result = gpudoctor("fit", model, "--vram=80G")
        assert (result.code, result.stdout) == (2, "")
        return result.stderr

    return run


def advice(answer):
    return "\n".join(f"{fix['text']}\n{fix['command']}" for fix in answer["fixes"])


def test_any_part_stands_for_a_split_model(fit, refusal, tmp_path):
    first, second, third = models.llama().write_split(tmp_path, 3)
    answer = fit(second)
    assert (answer["weights_bytes"], answer["model"]) == (models.llama().weights(), str(first))
    third.unlink()
    assert f"{third} is missing" in refusal(first)
    assert "one of 3 parts" in refusal(first.rename(tmp_path / "renamed.gguf"))


@pytest.mark.parametrize(("size", "complaint"), [(0, "empty"), (1000, "inside its header"), (1 << 30, "cut short")])
def test_an_unfinished_download(refusal, tmp_path, size, complaint):
    path = models.llama().write(tmp_path / "model.gguf")
    os.truncate(path, size)
    assert complaint in refusal(path)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"PK\3\4", "not a GGUF file"),
        (b"tjgg\3\0\0\0", "GGML format"),
        (b"GGUF" + struct.pack(">IQQ", 3, 1, 1), "big-endian"),
        (b"GGUF" + struct.pack("<IQQ", 9, 1, 1), "version is 9"),
        (b"GGUF" + struct.pack("<IQQ", 3, 1 << 62, 1), "claims 4611686018427387904 tensors"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 1, 1, 1 << 63), "a name of"),
        (models.gguf_header({"a": (9, struct.pack("<IQ", 8, 1 << 40))}, {})[0], "impossible length"),
        (models.gguf_header({"a": (9, struct.pack("<IQ", 9, 1))}, {})[0], "unknown type 9"),
        (models.gguf_header({}, {"t": ((1 << 30, 1 << 30), "f32")})[0], "impossible shape"),
        (models.gguf_header({"general.architecture": "clip"}, {})[0], "vision projector"),
        (models.gguf_header({"general.architecture": "llama"}, {})[0], "no tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model(refusal, tmp_path, content, complaint):
    assert complaint in refusal(models.write_sparse(tmp_path / "model.gguf", content, 1 << 35))


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("block_count", 4_000_000_000, "block_count has the impossible value"),
        ("block_count", 2, "claims 2 layers"),
        ("block_count", "32", "block_count is not a number"),
        ("attention.head_count_kv", (5, struct.pack("<i", -1)), "impossible value -1"),
        ("attention.head_count_kv", [8, 8], "does not list each layer"),
        ("attention.key_length", 0, "length of 0"),
        ("embedding_length", float("nan"), "impossible value"),
        ("attention.head_count_kv", 0, "no layer"),
    ],
)
def test_an_absurd_key(refusal, tmp_path, key, value, complaint):
    model = models.llama()
    model.keys[key] = value
    assert complaint in refusal(model.write(tmp_path / "model.gguf"))


def test_a_tensor_of_an_unknown_type_takes_the_room_that_it_has(fit, tmp_path, monkeypatch):
    monkeypatch.setitem(models.TYPES, "q4_0", (999, 32, 18))
    assert fit(models.llama().write(tmp_path / "model.gguf"))["weights_bytes"] == models.llama().weights()


def test_a_folder_of_gguf_files_and_a_pipe(refusal, tmp_path):
    models.llama().write(tmp_path / "folder/a.gguf")
    assert "folder/a.gguf" in refusal("folder")
    os.mkfifo(tmp_path / "pipe.gguf")
    assert "cannot read pipe.gguf" in refusal("pipe.gguf")


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (f"{LIBRARY}/llama3.1/latest", "llama3.1"),
        (f"{LIBRARY}/llama3.1/8b-q4_K_M", "Llama3.1:8b-q4_k_m"),
        ("registry.ollama.ai/someone/tuned/latest", "someone/tuned"),
        ("hf.co/someone/Model-GGUF/Q4_0", "hf.co/someone/Model-GGUF:Q4_0"),
    ],
)
def test_ollamas_names(machine, stored, typed):
    models.install_in_ollama(machine.path("/srv/models"), stored, models.llama())
    result = machine.run("fit", typed, "--vram=8G", "--json", env={"OLLAMA_MODELS": "/srv/models"})
    assert (result.code, result.json["fit"]["fixes"][0]["command"]) == (0, f"ollama run {typed}")
    unknown = machine.run("fit", "other", env={"OLLAMA_MODELS": "/srv/models"})
    assert unknown.code == 2 and f"ollama has {typed.lower()}" in unknown.stderr.lower()


def test_ollamas_context_follows_the_card_the_variable_and_the_model(fit, tmp_path):
    store = tmp_path / ".ollama/models"
    models.install_in_ollama(store, f"{LIBRARY}/plain/latest", models.llama())
    models.install_in_ollama(store, f"{LIBRARY}/long/latest", models.llama(), params={"num_ctx": 65536})
    assert [fit("plain", vram=size)["context"] for size in ("12G", "24G", "48G")] == [4096, 32768, 131072]
    variables = {"OLLAMA_CONTEXT_LENGTH": 8192, "OLLAMA_NUM_PARALLEL": 2, "OLLAMA_KV_CACHE_TYPE": "q8_0"}
    assert fit("plain", env=variables)["kv_cache_bytes"] == 1088 * MIB
    assert fit("long", env=variables)["context"] == 65536

    changes = advice(fit("plain", "--context=32768", vram="9G"))
    assert "export OLLAMA_CONTEXT_LENGTH=" in changes and "export OLLAMA_KV_CACHE_TYPE=q8_0" in changes
    assert "-ngl" not in changes
    changes = advice(fit("long", vram="9G"))
    assert "/set parameter num_ctx" in changes and "export OLLAMA_CONTEXT_LENGTH" not in changes


def test_ollamas_service_has_its_own_variables(machine):
    nvidia.install(machine, cards.RTX_3060, count=2)
    models.install_in_ollama(machine.path(SERVICE_STORE), f"{LIBRARY}/llama/latest", models.llama())
    machine.write("/etc/systemd/system/ollama.service", '[Service]\nEnvironment="OLLAMA_CONTEXT_LENGTH=2048"\n')
    override = '[Service]\nEnvironment="OLLAMA_CONTEXT_LENGTH=65536" CUDA_VISIBLE_DEVICES=1\n#Environment=\n'
    machine.write("/etc/systemd/system/ollama.service.d/override.conf", override)
    result = machine.run("fit", "llama", "--json", env={"OLLAMA_CONTEXT_LENGTH": "1024"})
    answer = result.json["fit"]
    assert (result.code, answer["context"], len(answer["cards"])) == (1, 65536, 1)
    assert "Environment=OLLAMA_CONTEXT_LENGTH=" in advice(answer) and "sudo systemctl edit ollama" in advice(answer)


def test_settings_of_the_service_that_cannot_be_read(desktop):
    models.install_in_ollama(desktop.path(SERVICE_STORE), f"{LIBRARY}/llama/latest", models.llama())
    desktop.write("/etc/systemd/system/ollama.service", "[Service]\nEnvironmentFile=/etc/ollama\n")
    desktop.write("/etc/ollama", "OLLAMA_CONTEXT_LENGTH=131072\n", mode=0)
    assert desktop.run("fit", "llama").code == 3
    answer = desktop.run("fit", "llama", "--context", "4096", "--json")
    assert (answer.code, desktop.run("explain", "-", input=answer.stdout).code) == (0, 2)


def test_a_store_that_is_closed_to_this_user(machine):
    models.install_in_ollama(machine.path(SERVICE_STORE), f"{LIBRARY}/llama/latest", models.llama())
    machine.path(SERVICE_STORE).chmod(0)
    result = machine.run("fit", "llama")
    machine.path(SERVICE_STORE).chmod(0o755)
    assert result.code == 2 and f"you may not read Ollama's models in {SERVICE_STORE}" in result.stderr


def test_a_projector_counts_as_a_layer_or_inside_the_model(fit, tmp_path):
    store, projector, joined = tmp_path / ".ollama/models", models.Gguf("clip", {}), models.gemma3()
    for holder in (projector, joined):
        holder.add("v.blk.0.", "f16", ffn_up=(16384, 16384))
    models.install_in_ollama(store, f"{LIBRARY}/apart/latest", models.gemma3(), projector=projector)
    models.install_in_ollama(store, f"{LIBRARY}/joined/latest", joined)
    for name in ("apart", "joined"):
        assert fit(name)["gpu_weights_bytes"] == models.gemma3().weights() + 512 * MIB


def test_an_ollama_model_without_its_weights(refusal, tmp_path):
    store = tmp_path / ".ollama/models"
    manifest = models.install_in_ollama(store, f"{LIBRARY}/llama/latest", models.llama())
    next((store / "blobs").iterdir()).unlink()
    assert "is missing" in refusal("llama")
    manifest.write_text('{"layers": null}')
    assert "cloud model" in refusal("llama")
    manifest.write_text('{"layers": [{"digest": "../../secret"}]}')
    assert "no valid digest" in refusal("llama")


def folder_with(tmp_path, config=None, tensors=None, shards=1):
    config = models.LLAMA_CONFIG | (config or {})
    return models.write_transformers(tmp_path / "model", config, tensors or models.llama_tensors(), shards)


LLAMA_BYTES = models.safetensors_header(models.llama_tensors())[1]


def test_a_folder_for_vllm(fit, tmp_path):
    answer = fit(folder_with(tmp_path, shards=4))
    assert (answer["fits"], answer["context"], answer["weights_bytes"]) == (False, 131072, LLAMA_BYTES)
    assert answer["kv_cache_bytes"] == 16384 * MIB
    assert f"--max-model-len {answer['max_context'] // 1024 * 1024}" in advice(answer)
    assert "--kv-cache-dtype fp8" in advice(fit("model", vram="32G"))


def test_vllm_divides_only_by_what_divides_the_heads(fit, tmp_path):
    folder_with(tmp_path)
    assert advice(fit("model", "--vram=24G")).endswith("--tensor-parallel-size 2")
    assert advice(fit("model", "--vram=17G", "--vram=17G", vram="17G")).endswith("--pipeline-parallel-size 3")
    assert "CUDA_VISIBLE_DEVICES=1 vllm serve" in advice(fit("model", "--vram=48G", vram="4G"))
    # The halves are equal, so the smaller card decides.
    assert fit("model", "--vram=34G", vram="8G")["fits"] is False


def test_hugging_faces_cache(fit, tmp_path):
    cache = tmp_path / "models--someone--llama"
    snapshot = cache / "snapshots/0123abc"
    snapshot.mkdir(parents=True)
    blobs = folder_with(tmp_path, shards=2).rename(cache / "blobs")
    for number, file in enumerate(list(blobs.iterdir())):
        file.rename(blobs / str(number))
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
    models.write_sparse(cache / "refs/main", b"0123abc", 0)
    assert fit(cache)["weights_bytes"] == fit(snapshot / "config.json")["weights_bytes"] == LLAMA_BYTES


@pytest.mark.parametrize("shards", [1, 2])
def test_a_second_copy_of_the_weights_is_not_counted(fit, tmp_path, shards):
    folder = folder_with(tmp_path, shards=shards)
    models.write_sparse(
        folder / "consolidated.safetensors", *models.safetensors_header(models.llama_tensors(prefix=""))
    )
    assert fit(folder)["weights_bytes"] == LLAMA_BYTES


def test_32_bit_weights_are_halved_and_quantised_ones_stay(fit, tmp_path):
    assert fit(folder_with(tmp_path, tensors=models.llama_tensors("F32")))["gpu_weights_bytes"] == LLAMA_BYTES
    packed = {"model.layers.0.self_attn.k_proj.qweight": ("I32", [4096, 128]), "a.scales": ("F32", [32, 1024])}
    answer = fit(folder_with(tmp_path, {"quantization_config": {"quant_method": "awq"}}, packed))
    assert (answer["gpu_weights_bytes"], answer["kv_cache_bytes"]) == (4096 * 128 * 4 + 32 * 1024 * 4, 16384 * MIB)


GEMMA3 = {"model_type": "gemma3_text", "hidden_size": 2560, "num_hidden_layers": 34, "sliding_window": 1024}
WINDOW = 1024 + 2 * 2048


@pytest.mark.parametrize(
    ("config", "values"),
    [
        ({"layer_types": ["sliding_attention", "full_attention"] * 16, "sliding_window": 1024}, 16 * (WINDOW + 8192)),
        ({"sliding_window": 1024, "sliding_window_pattern": 4, "use_sliding_window": False}, 32 * 8192),
        ({"kv_lora_rank": 512, "qk_rope_head_dim": 64}, 32 * 8192 * 576 / 2048),
        ({"kv_lora_rank": 256, "qk_rope_head_dim": 32, "qk_nope_head_dim": 64}, 32 * 8192 * 3),
        ({"head_dim": None, "num_key_value_heads": None, "limit": [0.0, float("inf")]}, 4 * 32 * 8192),
        ({"multi_query": True}, 32 * 8192 / 8),
    ],
    ids=["layer types", "unused window", "latent", "latent without a kernel", "nulls", "one head"],
)
def test_the_cache_from_a_configuration(fit, tmp_path, config, values):
    folder_with(tmp_path, config, {"lm_head.weight": ("BF16", [8, 8])})
    assert fit("model", "--context=8192")["kv_cache_bytes"] == values * 2048 * 2


def test_a_nested_configuration_that_relies_on_defaults(fit, tmp_path):
    config = {"model_type": "gemma3", "text_config": GEMMA3, "vision_config": {"num_hidden_layers": 27}}
    models.write_transformers(tmp_path / "model", config, {"vision_tower.layers.0.weight": ("BF16", [8, 8])})
    answer = fit("model")
    assert (answer["layers"], answer["kv_cache_bytes"]) == (34, (29 * WINDOW + 5 * 131072) * 4 * 512 * 2)


@pytest.mark.parametrize(
    "config", [{"layer_types": ["linear_attention"] * 32}, {"mamba_d_state": 16}, {"is_encoder_decoder": True}]
)
def test_a_configuration_that_cannot_be_sized(gpudoctor, tmp_path, config):
    assert gpudoctor("fit", folder_with(tmp_path, config), "--vram=80G").code == 3


def test_an_incomplete_or_damaged_folder(refusal, tmp_path):
    folder = folder_with(tmp_path, shards=2)
    shard, index = folder / "model-00002-of-00002.safetensors", folder / "model.safetensors.index.json"
    os.truncate(shard, 1 << 20)
    assert "cut short" in refusal(folder)
    shard.write_bytes(struct.pack("<Q", 1 << 60) + b"{")
    assert "cut short" in refusal(folder)
    shard.unlink()
    assert f"{shard} is missing" in refusal(folder)
    index.write_text(json.dumps({"weight_map": {"a": "../other"}}))
    assert "no file of its folder" in refusal(folder)
    index.unlink()
    assert f"{shard} is missing" in refusal(folder)
    (folder / "config.json").write_text('{\n"a": 1,\n}')
    assert "config.json: it is not valid JSON in UTF-8, at line 3" in refusal(folder)
    (folder / "config.json").write_text('{"a":' * 100_000 + "1" + "}" * 100_000)
    assert "is missing" in refusal(folder)
