"""Run by the build: OUTPUT-FOLDER VOCABULARY.csv FILE.toml...  The files beside the vocabulary hold messages."""

import sys
from pathlib import Path

from catalog import compile_catalog
from entries import InvalidEntry, read_entries
from messages import compile_messages, harmless_words, read_vocabulary


def main() -> None:
    folder, vocabulary, *files = map(Path, sys.argv[1:])
    try:
        messages = read_entries([file for file in files if file.parent == vocabulary.parent])
        words = read_entries([file for file in files if file.parent != vocabulary.parent])
        outputs = compile_catalog({**words, **harmless_words(messages)})
        outputs["message_tables.cpp"] = compile_messages(messages, read_vocabulary(vocabulary))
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
