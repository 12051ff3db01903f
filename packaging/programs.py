"""Cross-compiles the program for each platform."""

import os
import re
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build-package"
ZIG = Path(sysconfig.get_path("purelib")) / "ziglang"
HEADERS = ROOT / ".deps/nvidia-headers"


@dataclass(frozen=True)
class Platform:
    name: str
    wheel_tags: tuple[str, ...]
    processor: str = ""
    debian: str = ""

    @property
    def is_windows(self) -> bool:
        return self.name.startswith("windows")

    @property
    def folder(self) -> Path:
        return WORK / self.name

    @property
    def program(self) -> Path:
        return self.folder / ("gpudoctor.exe" if self.is_windows else "gpudoctor")


def linux(processor: str, debian: str) -> Platform:
    tags = (f"manylinux2014_{processor}", f"manylinux_2_17_{processor}")
    return Platform(f"linux-{processor}", tags, processor, debian)


PLATFORMS = {
    platform.name: platform
    for platform in (linux("x86_64", "amd64"), linux("aarch64", "arm64"), Platform("windows-x64", ("win_amd64",)))
}


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


def version() -> str:
    return str(re.findall(r"project\(gpudoctor VERSION ([0-9.]+)", (ROOT / "CMakeLists.txt").read_text())[0])


def build(platform: Platform) -> None:
    if not (platform.folder / "build.ninja").exists():
        options = [f"-DGPUDOCTOR_NVIDIA_HEADERS={HEADERS}"]
        if platform.is_windows:
            options += ["--toolchain", "packaging/toolchains/windows.cmake"]
        else:
            options += ["--toolchain", "packaging/toolchains/linux.cmake", f"-DGPUDOCTOR_ZIG={ZIG / 'zig'}"]
            options += [f"-DCMAKE_SYSTEM_PROCESSOR={platform.processor}"]
        run("cmake", "-B", platform.folder, "-G", "Ninja", "--log-level=NOTICE", *options)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    run("cmake", "--build", platform.folder, "--parallel", jobs, "--target", "gpudoctor")


def notices(platform: Platform) -> str:
    """The licences of all that is compiled or linked into this platform's program."""
    if platform.is_windows:
        runtimes = {
            "MinGW-w64 runtime and winpthreads": Path("/usr/share/doc/mingw-w64-common/copyright"),
            "libstdc++ and libgcc": Path("/usr/share/doc/gcc-mingw-w64-base/copyright"),
        }
    else:
        runtimes = {f"LLVM {name}": ZIG / "lib" / name / "LICENSE.TXT" for name in ("libcxx", "libcxxabi", "libunwind")}
        runtimes["Zig compiler runtime"] = ZIG / "LICENSE"
    texts = {name: path.read_text() for name, path in runtimes.items()}
    for header in ("cuda.h", "nvml.h", "CL/cl.h"):
        texts[f"Declarations from {header}"] = (HEADERS / header).read_text().partition("*/")[0] + "*/\n"
    sections = "".join(f"==== {name} ====\n\n{text}\n" for name, text in texts.items())
    libraries = (platform.folder / "notices.txt").read_text()
    return f"gpudoctor for {platform.name} contains the following third-party code.\n\n{libraries}{sections}"
