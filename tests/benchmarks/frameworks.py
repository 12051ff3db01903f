"""`check --no-kernels` beside torch's own collect_env, in real CUDA environments. It downloads 10 GB once."""

import os
import tempfile

from benchmarks._measure import PROGRAM, Targets, median_seconds, peak_mib
from harness.real_environments import intact

targets = Targets()
with tempfile.TemporaryDirectory() as empty:
    # Loading PoCL alone would take most of the time.
    os.environ["OCL_ICD_VENDORS"] = empty
    for name in ("torch", "vllm"):
        python = intact(name) / "bin/python"
        check = [PROGRAM, "check", "--no-kernels", "--python", python]
        peer, ours = median_seconds([python, "-m", "torch.utils.collect_env"], check, rounds=7)
        targets.ratio(f"{name}: collect_env / check", peer, ours, least=30)
        memory = peak_mib(*check)
        targets.require(memory < 100, f"{name}: memory: {memory:.0f} MiB (under 100)")
targets.exit()
