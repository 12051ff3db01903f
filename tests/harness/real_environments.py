"""Environments with real frameworks, made once under .deps. Together they take about 45 GB."""

import subprocess
import sys
from pathlib import Path

from . import program
from .downloads import from_conda_forge

FOLDER = program.ROOT / ".deps" / "environments"
TOOLS = Path(sys.executable).parent
PACKAGES = {
    "torch": ["torch==2.6.0", "torchvision==0.21.0", "torchaudio==2.6.0", "xformers==0.0.29.post3"],
    "tensorflow": ["tensorflow[and-cuda]==2.19.0"],
    "jax": ["jax[cuda12]==0.6.2"],
    "onnxruntime": ["onnxruntime-gpu[cuda,cudnn]==1.22.0"],
    "cupy": ["cupy-cuda12x[ctk]", "numba", "pyopencl"],
    "pyopencl": ["pyopencl[pocl]"],
    "vllm": ["vllm==0.36.0"],
    "torch-2.8": ["torch==2.8.0", "xformers==0.0.32.post2", "bitsandbytes==0.47.0", "numpy", "packaging"],
    "old-torchao": ["torch==2.8.0", "torchao==0.9.0", "numpy"],
    "faster-whisper": ["faster-whisper", "ctranslate2==4.9.5"],
    "trees": ["xgboost==3.2.0", "catboost==1.2.10", "warp-lang==1.20.1"],
    "faiss": ["faiss-gpu-cu12==1.14.1.post1"],
}


def create(folder, name):
    subprocess.run([TOOLS / "uv", "venv", "-q", "--clear", "--seed", "-p", sys.executable, folder], check=True)
    subprocess.run([TOOLS / "uv", "pip", "install", "-q", "-p", folder / "bin/python", *PACKAGES[name]], check=True)
    return folder


def intact(name):
    if not (FOLDER / name / ".done").exists():
        (create(FOLDER / name, name) / ".done").touch()
    return (FOLDER / name).resolve()


def cpu_torch():
    return from_conda_forge("environments/torch-cpu", "python=3.11", "pytorch=*=cpu_generic*")
