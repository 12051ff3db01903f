"""Native programs as small, real ELF files, which the real loader can start."""

import subprocess
from pathlib import Path

from .environments import fat_binary, hip_bundle, library

MAIN = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** arguments) {
  if (count > 1 && !dlopen(arguments[1], RTLD_NOW)) return puts(dlerror()), 1;
}
"""
CUDA_12 = ["compute_50", "sm_60", "sm_61", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90"]
CUDA_13 = ["compute_75", "compute_86", "compute_90"]


def judge(machine, name, *more, **options):
    return machine.check("--no-kernels", "--program", name, *more, **options)


def outcome(result):
    return result.json["status"], result.problems


def texts(*constants):
    return {".rodata": b"\0" + b"".join(text.encode() + b"\0" for text in constants)}


def gpu_code(*targets):
    return {".nv_fatbin": fat_binary(targets)}


def executable(path, *, needs=(), calls=(), rpath="", constants=(), code=b"", source=MAIN):
    """By default it opens the library that its argument names, and fails if the loader does."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    source += "".join(f"void {name}(void); void (*use_{name})(void) = {name};\n" for name in calls)
    source += "".join(f'const char text{number}[] = "{text}";\n' for number, text in enumerate(constants))
    if code:
        source += f'__attribute__((section(".nv_fatbin"))) const char code[] = {{{",".join(map(str, code))}}};'
    search = [f"-Wl,-rpath,{rpath}"] * bool(rpath)
    options = ["-Wl,--no-as-needed,--allow-shlib-undefined", *search, "-o", path, "-x", "c", "-", "-x", "none", *needs]
    subprocess.run(["gcc", *options], input=source, text=True, check=True, capture_output=True)
    return path


def ggml_cuda(folder, targets=CUDA_12, runtime=12, isa=(8, 7), name="libggml-cuda.so", code=None, **options):
    """With the runtime beside it."""
    needs = [library(folder / f"lib{part}.so.{runtime}") for part in ("cudart", "cublas")]
    return library(folder / name, needs=needs, sections={".nv_fatbin": code or fat_binary(targets, isa)}, **options)


def ggml_hip(folder, targets, rocblas_targets=None, **options):
    needs = [library(folder / "libamdhip64.so.6"), library(folder / "librocblas.so.4")]
    (folder / "rocblas/library").mkdir(parents=True)
    for target in rocblas_targets or targets:
        (folder / f"rocblas/library/TensileLibrary_lazy_{target}.dat").touch()
    return library(folder / "libggml-hip.so", needs=needs, sections={".hip_fatbin": hip_bundle(targets)}, **options)


def ggml_vulkan(folder, **options):
    return library(folder / "libggml-vulkan.so", needs=[library(folder / "libvulkan.so.1")], **options)


def llama_cpp(folder, linked=()):
    """As a release unpacks: everything in one folder. Back ends that are not `linked` are found at run time."""
    ggml = library(folder / "libggml.so", needs=linked, rpath="$ORIGIN")
    llama = library(folder / "libllama.so", needs=[ggml], rpath="$ORIGIN")
    return executable(folder / "llama-server", needs=[llama], rpath="$ORIGIN")


def install_vulkan_driver(machine, name):
    library(machine.path(f"/usr/lib/{name}"))
    machine.write(f"/usr/share/vulkan/icd.d/{name}.json", f'{{"ICD": {{"library_path": "/usr/lib/{name}"}}}}')


class Ollama:
    """As its install script leaves it, with no back end yet."""

    def __init__(self, machine, version="0.32.1"):
        self.machine, self.libraries = machine, machine.path("/usr/local/lib/ollama")
        executable(machine.path("/usr/local/bin/ollama"), constants=[version])
        library(self.libraries / "libggml-base.so")
        if version >= "0.30":
            executable(self.libraries / "llama-server")

    def with_cuda(self):
        ggml_cuda(self.libraries / "cuda_v12")
        ggml_cuda(self.libraries / "cuda_v13", CUDA_13, 13, (9, 0))
        return self

    def as_service(self, groups=("render",), drop_in=""):
        unit = "[Service]\nExecStart=/usr/local/bin/ollama serve\nUser=ollama\nGroup=ollama\n"
        self.machine.write("/etc/systemd/system/ollama.service", unit)
        if drop_in:
            self.machine.write("/etc/systemd/system/ollama.service.d/override.conf", f"[Service]\n{drop_in}\n")
        self.machine.append("/etc/passwd", "ollama:x:998:998::/usr/share/ollama:/bin/false\n")
        entries = [*self.machine.path("/etc/group").read_text().splitlines(), "ollama:x:998:"]
        members = [entry + "ollama" * (entry.partition(":")[0] in groups) for entry in entries]
        self.machine.write("/etc/group", "\n".join(members))
        return self.with_journal()

    def with_journal(self, *lines):
        self.machine.write("/var/log/ollama.txt", "\n".join(lines))
        self.machine.script("/usr/local/bin/journalctl", "cat /var/log/ollama.txt")
        return self
