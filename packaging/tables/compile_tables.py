"""Run by the build: OUTPUT-FOLDER FILE.toml..."""

import sys
from pathlib import Path

from catalog import compile_catalog
from entries import InvalidEntry


def main() -> None:
    folder, *files = map(Path, sys.argv[1:])
    try:
        _, outputs = compile_catalog(files)
    except InvalidEntry as error:
        sys.exit(f"error: {error}")
    for name, text in outputs.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A file that keeps its time rebuilds nothing.
        if not path.exists() or path.read_bytes() != text.encode():
            path.write_bytes(text.encode())


if __name__ == "__main__":
    main()
