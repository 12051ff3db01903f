"""Brings src/knowledge/releases.csv up to date with PyPI, and lists the published builds that the tables lack.

What a new build runs on is in no index, so its row is left to the maintainer. The indexes that were read get today's
date only when nothing is left. Exit status: 0 when that is so, 1 when rows are needed, 2 when an index could not be
read.
"""

import argparse
import csv
import datetime
import io
import re
import sys
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

Row = dict[str, str]
Version = tuple[int, ...]

BUILD_TABLES = ("pytorch.csv", "tensorflow.csv", "other-frameworks.csv")
PLATFORMS = {
    "linux-x86_64": r"(many)?linux.*_x86_64",
    "linux-aarch64": r"(many)?linux.*_aarch64",
    "windows-x86_64": r"win_amd64",
    "macos-aarch64": r"macosx.*_(arm64|universal2)",
    "macos-x86_64": r"macosx.*_(x86_64|intel|universal2)",
}
GLIBC_OF_OLD_TAGS = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
# A post-release counts as its release, and a pre-release not at all.
WHEEL_NAME = re.compile(r"[^-]+-(\d+(?:\.\d+)*)(?:\.post\d+)?(?:\+[^-]+)?(?:-\d[^-]*)?-([^-]+)-([^-]+)-([^-]+)\.whl")


class UnreadableIndex(Exception):
    pass


@dataclass(frozen=True)
class Wheel:
    version: Version
    python: Version | None  # None for a wheel that serves any
    tags: tuple[str, ...]

    def serves(self, platform: str) -> bool:
        return any(tag == "any" or re.fullmatch(PLATFORMS[platform], tag) for tag in self.tags)

    @property
    def glibc(self) -> Version:
        named = [re.match(r"manylinux_(\d+)_(\d+)", tag) for tag in self.tags]
        versions: list[Version] = [(int(match[1]), int(match[2])) for match in named if match]
        versions += [GLIBC_OF_OLD_TAGS[old] for tag in self.tags if (old := tag.split("_")[0]) in GLIBC_OF_OLD_TAGS]
        return min(versions, default=GLIBC_OF_OLD_TAGS["manylinux1"])


class ProjectPage(HTMLParser):
    """The wheels on a project's page (PEP 503) that pip would take."""

    def __init__(self) -> None:
        super().__init__()
        self.wheels: list[Wheel] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        path = urllib.parse.urlsplit(link.get("href") or "").path
        wheel = parse_wheel(urllib.parse.unquote(path.rpartition("/")[2]))
        if not wheel or "data-yanked" in link:
            return
        least = re.search(r">=\s*(\d+\.\d+)", link.get("data-requires-python") or "")
        if not (least and wheel.python and wheel.python < parse_version(least[1])):
            self.wheels.append(wheel)


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def version_text(version: Version) -> str:
    return ".".join(map(str, version))


def parse_wheel(name: str) -> Wheel | None:
    match = WHEEL_NAME.fullmatch(name)
    if not match or re.fullmatch(r"cp\d+t", match[3]):  # free-threaded Python is another interpreter
        return None
    python = re.fullmatch(r"cp(\d)(\d+)", match[2])
    version = (*parse_version(match[1]), 0, 0)[: max(3, match[1].count(".") + 1)]
    return Wheel(version, (int(python[1]), int(python[2])) if python else None, tuple(match[4].split(".")))


@cache
def wheels_of(index: str, project: str) -> list[Wheel]:
    url = f"{index.rstrip('/')}/{project}/"
    page = ProjectPage()
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": "text/html"}), timeout=60) as reply:
            page.feed(reply.read().decode())
    except (OSError, ValueError) as error:
        raise UnreadableIndex(f"{url}: {error}") from error
    if not page.wheels:
        raise UnreadableIndex(f"{url}: it lists no wheel")
    return page.wheels


def read_table(path: Path) -> list[Row]:
    return list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))


def write_table(path: Path, rows: list[Row]) -> None:
    """Keeps the comments."""
    text = io.StringIO()
    text.writelines(line for line in path.read_text().splitlines(keepends=True) if line.startswith("#"))
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    path.write_text(text.getvalue())


def minor_of(row: Row) -> Version:
    return parse_version(row["version"])[:2]


def needs_of(projects: list[list[Wheel]]) -> Row | None:
    """What one release of these projects needs together. None if no system can install it."""
    platforms = [one for one in PLATFORMS if all(any(wheel.serves(one) for wheel in wheels) for wheels in projects)]
    # A row has one range of Pythons, so it is the one that holds on both of the systems that have GPU builds.
    deciding = [one for one in platforms if one in ("linux-x86_64", "windows-x86_64")] or platforms
    offered = [
        pythons
        for wheels in projects
        for platform in deciding
        if (pythons := {wheel.python for wheel in wheels if wheel.python and wheel.serves(platform)})
    ]
    common = set.intersection(*offered) if offered else set()
    if not common:
        return None
    on_linux = [wheel.glibc for wheels in projects for wheel in wheels if wheel.serves("linux-x86_64")]
    return {
        "python_min": version_text(min(common)),
        "python_max": version_text(max(common)),
        "glibc": version_text(max(on_linux, default=GLIBC_OF_OLD_TAGS["manylinux1"])),
        "platforms": " ".join(platforms),
    }


def published_rows(pypi: str, distribution: str, source: str) -> dict[Version, Row]:
    """For each minor release, the last patch that the distribution and the projects named in `source` all have."""
    names = [distribution.partition("+")[0], *source.partition(":")[2].split()]
    projects = [wheels_of(pypi, name) for name in names]
    rows = {}
    for version in sorted({wheel.version for wheel in projects[0]}):
        needs = needs_of([[wheel for wheel in wheels if wheel.version == version] for wheels in projects])
        if needs:
            rows[version[:2]] = {"distribution": distribution, "version": version_text(version), **needs}
    return {minor: row | {"source": source} for minor, row in rows.items()}


def refreshed_rows(pypi: str, rows: list[Row]) -> list[Row]:
    """One distribution's rows. A release that has left PyPI stays, since people still have it installed."""
    sources = [row["source"] for row in rows if row["source"].startswith("PyPI")]
    if not sources:
        return rows
    known = {minor_of(row): row for row in rows}
    for minor, row in published_rows(pypi, rows[0]["distribution"], sources[-1]).items():
        old = known.get(minor)
        is_new = not old and minor > min(known)
        if is_new or (old and parse_version(row["version"]) > parse_version(old["version"])):
            known[minor] = row
        elif old and old["version"] == row["version"] and minor == max(known):
            known[minor] = row  # wheels for a new Python are often added to the current release
    return [known[minor] for minor in sorted(known)]


def last_covered(builds: Iterable[Row]) -> Version:
    return max((parse_version(build["to"]) if build["to"] else (sys.maxsize,) for build in builds), default=())


def releases_without_build(releases: list[Row], builds: list[Row]) -> Iterator[str]:
    for release in releases:
        name, _, variant = release["distribution"].partition("+")
        own = [build for build in builds if build["distribution"] == name and variant in ("", build["variant"])]
        on_gpu = [build for build in own if build["variant"] != "cpu"]
        if minor_of(release) > last_covered(on_gpu or own):
            yield f"{release['distribution']} {release['version']} is on PyPI"


def builds_beyond_tables(builds: list[Row]) -> Iterator[str]:
    """Asks the makers' own indexes. A page of links, as AMD has for TensorFlow, is no index."""
    indexed = [build for build in builds if build["index"] and not build["note"].startswith("system-")]
    for index, name in sorted({(build["index"], build["distribution"]) for build in indexed}):
        known = last_covered(build for build in indexed if (build["index"], build["distribution"]) == (index, name))
        for minor in sorted({wheel.version[:2] for wheel in wheels_of(index, name) if wheel.version[:2] > known}):
            yield f"{name} {version_text(minor)} is on {index}"


def refresh(tables: Path, pypi: str, pypi_only: bool) -> list[str]:
    """Gives what still needs a row. Nothing is written unless every index could be read."""
    before = read_table(tables / "releases.csv")
    builds = [build for name in BUILD_TABLES for build in read_table(tables / name)]
    after = []
    for name in dict.fromkeys(row["distribution"] for row in before):
        after += refreshed_rows(pypi, [row for row in before if row["distribution"] == name])
    lacking = [*releases_without_build(after, builds), *([] if pypi_only else builds_beyond_tables(builds))]

    write_table(tables / "releases.csv", after)
    for row in after:
        if row not in before:
            print(f"Updated: {row['distribution']} {row['version']}")
    if not lacking:
        (dates,) = read_table(tables / "refreshed.csv")
        fresh = dict.fromkeys(["pypi"] if pypi_only else dates, datetime.date.today().isoformat())
        write_table(tables / "refreshed.csv", [dates | fresh])
    return lacking


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev refresh-tables", description=__doc__)
    parser.add_argument("--pypi", default="https://pypi.org/simple", metavar="URL", help="PyPI, or a mirror of it")
    parser.add_argument("--pypi-only", action="store_true", help="do not ask PyTorch's, AMD's and Paddle's indexes")
    parser.add_argument("--tables", type=Path, default=Path(__file__).resolve().parents[1] / "src/knowledge")
    options = parser.parse_args()
    try:
        lacking = refresh(options.tables, options.pypi, options.pypi_only)
    except UnreadableIndex as error:
        print(f"Cannot read {error}. The tables are unchanged.", file=sys.stderr)
        return 2
    for line in lacking:
        print(f"Needs a row among the builds: {line}")
    return 1 if lacking else 0


if __name__ == "__main__":
    sys.exit(main())
