"""Language models with the shapes of published ones and no weights: each file is a header and then a hole."""

import hashlib
import json
import math
import struct
from dataclasses import dataclass, field

# ggml's number for a type, and how many values take how many bytes.
TYPES = {"f32": (0, 1, 4), "f16": (1, 1, 2), "q4_0": (2, 32, 18), "q8_0": (8, 32, 34), "q6_k": (14, 256, 210)}
SCALARS = {bool: (7, "<?"), int: (4, "<I"), float: (6, "<f")}
ALIGNMENT = 32


def encoded(value):
    """A value's type number and its bytes."""
    if isinstance(value, str):
        data = value.encode()
        return 8, struct.pack("<Q", len(data)) + data
    if isinstance(value, list):
        items = [encoded(item) for item in value]
        return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(data for _, data in items)
    if isinstance(value, tuple):  # encoded already
        return value
    number, layout = SCALARS[type(value)]
    return number, struct.pack(layout, value)


def tensor_bytes(shape, kind):
    _, values, size = TYPES[kind]
    return math.prod(shape) // values * size


def write_sparse(path, header, data_bytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + data_bytes)
    return path


def gguf_header(keys, tensors):
    """The header, and the size of the data that follows it."""
    parts, offset = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(keys))], 0
    for name, value in keys.items():
        number, data = encoded(value)
        parts += [encoded(name)[1], struct.pack("<I", number), data]
    for name, (shape, kind) in tensors.items():
        parts += [encoded(name)[1], struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, TYPES[kind][0], offset)]
        offset += -(-tensor_bytes(shape, kind) // ALIGNMENT) * ALIGNMENT
    header = b"".join(parts)
    return header + bytes(-len(header) % ALIGNMENT), offset


@dataclass
class Gguf:
    architecture: str
    keys: dict  # without the architecture's prefix
    tensors: dict = field(default_factory=dict)
    general: dict = field(default_factory=lambda: {"tokenizer.ggml.model": "none"})

    def add(self, prefix="", kind="q4_0", **shapes):
        """A number is the length of a vector. A name that ends in _bias is that tensor's bias."""
        for name, shape in shapes.items():
            full = name.removesuffix("_bias") + ".bias" if name.endswith("_bias") else name + ".weight"
            plain = isinstance(shape, int) or name.endswith(("_bias", "gate_inp", "conv1d"))
            self.tensors[prefix + full] = ((shape,) if isinstance(shape, int) else shape, "f32" if plain else kind)

    def all_keys(self):
        own = {f"{self.architecture}.{name}": value for name, value in self.keys.items()}
        return {"general.architecture": self.architecture} | self.general | own

    def weights(self, prefix=""):
        return sum(tensor_bytes(*tensor) for name, tensor in self.tensors.items() if name.startswith(prefix))

    def write(self, path):
        return write_sparse(path, *gguf_header(self.all_keys(), self.tensors))

    def write_split(self, folder, count):
        paths, tensors = [], list(self.tensors.items())
        for number in range(count):
            keys = {"split.no": (2, struct.pack("<H", number)), "split.count": (2, struct.pack("<H", count))}
            keys["split.tensors.count"] = (5, struct.pack("<i", len(tensors)))
            header = gguf_header(keys if number else self.all_keys() | keys, dict(tensors[number::count]))
            paths.append(write_sparse(folder / f"model-{number + 1:05}-of-{count:05}.gguf", *header))
        return paths


def start(architecture, layers, width, inner, heads, kv_heads, vocabulary, *, tied=False, context=131072, **keys):
    """In a further key's name, two underscores stand for a dot."""
    common = {"block_count": layers, "context_length": context, "embedding_length": width, "vocab_size": vocabulary}
    common |= {"feed_forward_length": inner, "attention.layer_norm_rms_epsilon": 1e-5}
    common |= {"attention.head_count": heads, "attention.head_count_kv": kv_heads}
    model = Gguf(architecture, common | {name.replace("__", "."): value for name, value in keys.items()})
    model.add(kind="q8_0", token_embd=(width, vocabulary), output_norm=width)
    if not tied:
        model.add(kind="q8_0", output=(width, vocabulary))
    return model


def attention(width, heads, kv_heads, head):
    query, cached = heads * head, (width, kv_heads * head)
    return dict(attn_norm=width, attn_q=(width, query), attn_k=cached, attn_v=cached, attn_output=(query, width))


def feed_forward(width, inner, suffix="", *experts):
    shapes = {"gate": (width, inner), "up": (width, inner), "down": (inner, width)}
    return {f"ffn_{name}{suffix}": (*shape, *experts) for name, shape in shapes.items()}


def experts(width, inner, count):
    return feed_forward(width, inner, "_exps", count) | {"ffn_gate_inp": (width, count)}


def head_size(size):
    return {"attention__key_length": size, "attention__value_length": size}


def llama(layers=32, width=4096, inner=14336, heads=32, kv_heads=8, vocabulary=128256, **more):
    """Llama 3.1 8B: grouped attention."""
    model = start("llama", layers, width, inner, heads, kv_heads, vocabulary, **more)
    for i in range(layers):
        model.add(f"blk.{i}.", **attention(width, heads, kv_heads, width // heads))
        model.add(f"blk.{i}.", **feed_forward(width, inner), ffn_norm=width)
    return model


def phi3():
    """Phi-3 mini: every head is cached, and llama.cpp ignores the window that it declares."""
    model = start("phi3", 32, 3072, 8192, 32, 32, 32064, attention__sliding_window=2047)
    for i in range(32):
        model.add(f"blk.{i}.", attn_norm=3072, attn_qkv=(3072, 9216), attn_output=(3072, 3072), ffn_norm=3072)
        model.add(f"blk.{i}.", ffn_up=(3072, 16384), ffn_down=(8192, 3072))
    return model


def gemma(architecture, layers, width, inner, window):
    keys = head_size(256) | {"attention__sliding_window": window}
    model = start(architecture, layers, width, inner, 16, 8, 262144, tied=True, **keys)
    for i in range(layers):
        model.add(f"blk.{i}.", **attention(width, 16, 8, 256), **feed_forward(width, inner))
        model.add(f"blk.{i}.", ffn_norm=width, post_attention_norm=width, post_ffw_norm=width)
        if architecture == "gemma3":
            model.add(f"blk.{i}.", attn_q_norm=256, attn_k_norm=256)
    return model


def gemma2():
    """Gemma 2 9B: every other layer has a sliding window."""
    return gemma("gemma2", 42, 3584, 14336, 4096)


def gemma3():
    """Gemma 3 12B: five layers in six have a sliding window."""
    return gemma("gemma3", 48, 3840, 15360, 1024)


def gemma4():
    """Gemma 4 E4B: a listed pattern, two head sizes, layers that share a cache, and embeddings for each layer."""
    slides = [i % 6 != 5 for i in range(42)]
    keys = head_size(512) | {"attention__key_length_swa": 256, "attention__value_length_swa": 256}
    keys |= {"attention__sliding_window": 512, "attention__sliding_window_pattern": slides}
    keys |= {"attention__shared_kv_layers": 18, "embedding_length_per_layer_input": 256}
    model = start("gemma4", 42, 2560, 10240, 8, 2, 262144, tied=True, **keys)
    model.add(per_layer_token_embd=(256 * 42, 262144), per_layer_model_proj=(2560, 256 * 42))
    model.add(per_layer_proj_norm=256, rope_freqs=256)
    for i, head in enumerate(256 if sliding else 512 for sliding in slides):
        model.add(f"blk.{i}.", **attention(2560, 8, 2, head), **feed_forward(2560, 10240))
        model.add(f"blk.{i}.", attn_q_norm=head, attn_k_norm=head, inp_gate=(2560, 256), proj=(256, 2560))
        model.add(f"blk.{i}.", ffn_norm=2560, post_attention_norm=2560, post_ffw_norm=2560, post_norm=2560)
    return model


def gpt_oss(architecture="gpt-oss"):
    """gpt-oss 20B: experts, and a short window in every other layer."""
    keys = head_size(64) | {"attention__sliding_window": 128, "expert_feed_forward_length": 2880}
    model = start(architecture, 24, 2880, 2880, 64, 8, 201088, expert_count=32, expert_used_count=4, **keys)
    for i in range(24):
        model.add(f"blk.{i}.", **attention(2880, 64, 8, 64), **experts(2880, 2880, 32), post_attention_norm=2880)
        model.add(f"blk.{i}.", attn_sinks=64, attn_output_bias=2880, ffn_gate_inp_bias=32)
        model.add(f"blk.{i}.", **{f"ffn_{name}_exps_bias": (2880, 32) for name in ("gate", "up", "down")})
    return model


def qwen3_moe(vocabulary=151936):
    """Qwen3 30B-A3B: experts, and heads that are wider than the embedding implies."""
    keys = head_size(128) | {"expert_count": 128, "expert_used_count": 8, "expert_feed_forward_length": 768}
    model = start("qwen3moe", 48, 2048, 6144, 32, 4, vocabulary, **keys)
    for i in range(48):
        model.add(f"blk.{i}.", **attention(2048, 32, 4, 128), **experts(2048, 768, 128))
        model.add(f"blk.{i}.", ffn_norm=2048, attn_q_norm=128, attn_k_norm=128)
    return model


def deepseek2(latent=True):
    """DeepSeek V2 Lite: latent attention. Older conversions cache every head instead."""
    keys = {"expert_count": 64, "expert_used_count": 6, "expert_feed_forward_length": 1408, "expert_shared_count": 2}
    keys |= {"leading_dense_block_count": 1, "attention__kv_lora_rank": 512, "rope__dimension_count": 64}
    lengths = {"key_length": 192, "value_length": 128}
    if latent:
        lengths = {"key_length": 576, "value_length": 512, "key_length_mla": 192, "value_length_mla": 128}
    keys |= {f"attention__{name}": value for name, value in lengths.items()}
    model = start("deepseek2", 27, 2048, 10944, 16, 1 if latent else 16, 102400, **keys)
    expanding = dict(attn_k_b=(128, 512, 16), attn_v_b=(512, 128, 16)) if latent else dict(attn_kv_b=(512, 4096))
    for i in range(27):
        model.add(f"blk.{i}.", attn_norm=2048, attn_q=(2048, 3072), attn_output=(2048, 2048), ffn_norm=2048)
        model.add(f"blk.{i}.", attn_kv_a_mqa=(2048, 576), attn_kv_a_norm=512, **expanding)
        mixture = experts(2048, 1408, 64) | feed_forward(2048, 2816, "_shexp")
        model.add(f"blk.{i}.", **(mixture if i else feed_forward(2048, 10944)))
    return model


def qwen35():
    """Qwen3.5 9B: three layers in four keep a state of a fixed size, and no cache."""
    keys = head_size(256) | {"ssm__conv_kernel": 4, "ssm__inner_size": 4096, "ssm__state_size": 128}
    keys |= {"ssm__time_step_rank": 32, "ssm__group_count": 16, "full_attention_interval": 4}
    keys |= {"rope__dimension_count": 64, "rope__dimension_sections": [11, 11, 10, 0]}
    model = start("qwen35", 32, 4096, 12288, 16, 4, 248320, **keys)
    for i in range(32):
        block = f"blk.{i}."
        model.add(block, **feed_forward(4096, 12288), attn_norm=4096, post_attention_norm=4096)
        if i % 4 == 3:
            model.add(block, **attention(4096, 16, 4, 256) | {"attn_q": (4096, 8192)}, attn_q_norm=256, attn_k_norm=256)
            continue
        model.add(block, attn_qkv=(4096, 8192), attn_gate=(4096, 4096), ssm_conv1d=(4, 8192), ssm_dt_bias=32)
        model.add(block, ssm_beta=(4096, 32), ssm_alpha=(4096, 32), ssm_norm=128, ssm_out=(4096, 4096))
        model.tensors[block + "ssm_a"] = ((32,), "f32")
    return model


def install_in_ollama(store, name, model, **layers):
    """`name` is the manifest's path. Each further layer, such as params or projector, is a dict or a Gguf."""
    listed = []
    for kind, content in ({"model": model} | layers).items():
        digest = hashlib.sha256(f"{name} {kind}".encode()).hexdigest()
        blob = store / f"blobs/sha256-{digest}"
        content.write(blob) if isinstance(content, Gguf) else write_sparse(blob, json.dumps(content).encode(), 0)
        listed.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"})
    return write_sparse(store / "manifests" / name, json.dumps({"schemaVersion": 2, "layers": listed}).encode(), 0)


LLAMA_CONFIG = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "max_position_embeddings": 131072,
    "num_attention_heads": 32,
    "num_hidden_layers": 32,
    "num_key_value_heads": 8,
    "rope_theta": 500000.0,
    "vocab_size": 128256,
}


def safetensors_header(tensors):
    """From each name to its type and shape. Gives the header, and the size of the data."""
    entries, offset = {"__metadata__": {"format": "pt"}}, 0
    for name, (kind, shape) in tensors.items():
        end = offset + math.prod(shape) * {"F32": 4, "I32": 4, "BF16": 2, "F8_E4M3": 1}[kind]
        entries[name], offset = {"dtype": kind, "shape": shape, "data_offsets": [offset, end]}, end
    text = json.dumps(entries).encode()
    return struct.pack("<Q", len(text)) + text, offset


def llama_tensors(kind="BF16", layers=32, prefix="model."):
    shapes = {"self_attn.q": [4096, 4096], "self_attn.k": [1024, 4096], "self_attn.v": [1024, 4096]}
    shapes |= {"self_attn.o": [4096, 4096], "mlp.gate": [14336, 4096], "mlp.up": [14336, 4096]}
    shapes |= {"mlp.down": [4096, 14336]}
    tensors = {f"{prefix}layers.{i}.{name}_proj.weight": shapes[name] for i in range(layers) for name in shapes}
    tensors |= {f"{prefix}embed_tokens.weight": [128256, 4096], "lm_head.weight": [128256, 4096]}
    return {name: (kind, shape) for name, shape in tensors.items()}


def write_transformers(folder, config, tensors, shards=1):
    """A model's folder as Transformers saves it."""
    names = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)] if shards > 1 else []
    places = {tensor: names[i % shards] if names else "model.safetensors" for i, tensor in enumerate(tensors)}
    for name in set(places.values()):
        write_sparse(folder / name, *safetensors_header({key: tensors[key] for key in tensors if places[key] == name}))
    if names:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    return folder
