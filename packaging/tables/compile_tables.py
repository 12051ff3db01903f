"""Run by the build: OUTPUT-FOLDER VOCABULARY.csv FILE.toml...  The files beside the vocabulary hold messages."""

import sys
from pathlib import Path

from catalog import compile_catalog
from entries import InvalidEntry, read_entries
from meanings import own_words
from messages import check_messages, compile_messages, read_vocabulary


def main() -> None:
    folder, vocabulary, *files = map(Path, sys.argv[1:])
    try:
        messages = read_entries([file for file in files if file.parent == vocabulary.parent])
        hints = read_entries([file for file in files if file.name == "hints.toml"])
        words = read_entries([file for file in files if file.parent != vocabulary.parent and file.name != "hints.toml"])
        check_messages(messages, hints, words)
        for name, entry in [*messages.items(), *(("hint." + name, hint) for name, hint in hints.items())]:
            words.update(own_words(name, entry))
        outputs = compile_catalog(words)
        outputs.update(compile_messages(messages, hints, read_vocabulary(vocabulary)))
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
