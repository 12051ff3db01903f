"""Runs every linter, with warnings as errors. `./dev lint` and `./dev format` call it."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
# From this release on, the checks pass over the system's headers, which took half of the time.
TIDY = "clang-tidy-22"
SUPPRESSIONS = ROOT / "tests/lint_suppressions.txt"
# The unit from which CMake makes a precompiled header.
PRECOMPILED = "cmake_pch"
# A unit whose preprocessed text has passed before is not tidied again.
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gpudoctor-tidy"


def project_files(paths: list[str]) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths]
    names = subprocess.run(listing, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def ending_in(files: list[str], *endings: str) -> list[str]:
    return [name for name in files if name.endswith(endings)]


def is_shell_script(name: str) -> bool:
    with (ROOT / name).open("rb") as file:
        first = file.readline(80).strip()
    return first.startswith(b"#!") and first.endswith(b"sh")


def run(command: list[str | Path], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def sources_of(unit: Path) -> set[str]:
    """The project files that a compiled unit is made of."""
    if unit.name.startswith(PRECOMPILED):
        parts = re.findall(r'#include "(.*)"', unit.with_suffix("").read_text())
    else:
        parts = re.findall(r'#include "(.*)"', unit.read_text()) if unit.parent.name == "Unity" else [str(unit)]
    return {os.path.relpath(part, ROOT) for part in parts}


@cache
def tidy_settings() -> bytes:
    version = subprocess.run([TIDY, "--version"], check=True, capture_output=True).stdout
    return version + (ROOT / ".clang-tidy").read_bytes() + SUPPRESSIONS.read_bytes()


def fingerprint(entry: dict[str, str]) -> str:
    # Without the precompiled header, the command includes that header's text.
    words = shlex.split(re.sub(r"-Xclang -emit-pch|-Xclang -include-pch -Xclang .*?\.pch\S*", "", entry["command"]))
    words[words.index("-o") + 1] = "-"
    text = subprocess.run([*words, "-E", "-C", "-P"], cwd=entry["directory"], capture_output=True).stdout
    return hashlib.sha256(text + tidy_settings()).hexdigest()


def precompile(entry: dict[str, str]) -> bool:
    output = Path(entry["directory"], shlex.split(entry["command"].rpartition(" -o ")[2])[0])
    output.parent.mkdir(parents=True, exist_ok=True)
    return subprocess.run(shlex.split(entry["command"]), cwd=entry["directory"]).returncode == 0


def tidy(entry: dict[str, str], build: Path) -> bool:
    mark = PASSED / fingerprint(entry)
    if mark.exists():
        return True
    # Headers count only under the project's own folders, wherever the checkout lies.
    headers = f"--header-filter=^{ROOT}/(src|probes|rules|tests)/"
    suppress = f"--extra-arg=--warning-suppression-mappings={SUPPRESSIONS}"
    command = [TIDY, "--quiet", headers, suppress, "-p", build, entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    PASSED.mkdir(parents=True, exist_ok=True)
    mark.touch()
    return True


def tidy_all(build: Path, files: list[str]) -> bool:
    entries = {Path(entry["file"]): entry for entry in json.loads((build / "compile_commands.json").read_text())}
    chosen = [entry for unit, entry in entries.items() if sources_of(unit) & set(files)]
    headers = [entry for unit, entry in entries.items() if unit.name.startswith(PRECOMPILED) and chosen]
    print(f"clang-tidy: {len(chosen)} units", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(precompile, headers))) and all(list(pool.map(lambda one: tidy(one, build), chosen)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, help="a configured build folder")
    parser.add_argument("paths", nargs="*", help="only these files and folders")
    parser.add_argument("--format", action="store_true", help="rewrite the files instead")
    options = parser.parse_args()

    files = project_files(options.paths)
    cpp, python = ending_in(files, ".cpp", ".hpp"), ending_in(files, ".py")
    if options.format:
        results = [
            run(["clang-format", "-i"], cpp),
            run([TOOLS / "ruff", "check", "-q", "--select", "I", "--fix"], python),
            run([TOOLS / "ruff", "format", "-q"], python),
        ]
    else:
        results = [
            run(["clang-format", "--dry-run", "--Werror"], cpp),
            run([TOOLS / "ruff", "check", "-q"], python),
            run([TOOLS / "ruff", "format", "-q", "--check"], python),
            run([TOOLS / "mypy", "--strict"], [name for name in python if not name.startswith("tests/")]),
            run(["shellcheck"], [name for name in files if is_shell_script(name)]),
            tidy_all(options.build, cpp),
        ]
        print("lint: clean" if all(results) else "lint: failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
