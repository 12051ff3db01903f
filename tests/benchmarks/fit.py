"""`fit` on a 40 GB model with a real-sized header, beside the reader of llama.cpp's own Python package."""

import sys
import tempfile
from pathlib import Path

import model_files
from benchmarks._measure import PROGRAM, Targets, median_seconds, peak_mib
from harness.downloads import fetched

VOCABULARY = 152064
peer = fetched("gguf-0.19.0", sys.executable, "-m", "pip", "install", "-q", "gguf==0.19.0", "--target")
model = model_files.llama(80, 8192, 29568, 64, 8, VOCABULARY)
model.general |= {
    "tokenizer.ggml.tokens": [f"token{number}" for number in range(VOCABULARY)],
    "tokenizer.ggml.token_type": [1] * VOCABULARY,
    "tokenizer.ggml.merges": [f"tok en{number}" for number in range(VOCABULARY - 256)],
}
targets = Targets()
with tempfile.TemporaryDirectory() as scratch:
    path = model.write(Path(scratch) / "model.gguf")
    size = path.stat().st_size
    print(f"{size / 1e9:.1f} GB, of which the header is {(size - model.weights()) / 1e6:.1f} MB")
    command = [PROGRAM, "fit", path, "--vram=24GiB", "--vram=24GiB"]
    (ours,) = median_seconds(command)
    targets.require(ours < 0.1, f"fit: {ours:.3f} s (under 0.1), {peak_mib(*command):.0f} MiB")
    read = f"import sys; sys.path[0] = {str(peer)!r}; import gguf; print(len(gguf.GGUFReader(sys.argv[1]).tensors))"
    beside, theirs = median_seconds(command, [sys.executable, "-c", read, path], rounds=3)
    targets.ratio("gguf.GGUFReader / fit", theirs, beside, least=10)
targets.exit()
