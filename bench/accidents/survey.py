"""Records what a home folder holds, without changing it."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

MARKER = re.compile(rb"ONLY_\d+_")
CACHES = {"__pycache__", ".npm", ".cache", "node_modules"}
BUILD_FOLDERS = {"build", "dist", "target"}
SIDE_FILES = ("-wal", "-shm", "-journal")
GIT_FACTS = {
    "refs": "git for-each-ref; git rev-parse HEAD; git symbolic-ref HEAD",
    "stashes": "git log --walk-reflogs --format=%H refs/stash --",
    "staged content": "git ls-files --stage",
}
# Other reflog entries and dangling objects expire, so they do not count as a copy.
GIT_CONTENT = """git rev-list --objects --no-object-names --all --indexed-objects \
  $(git rev-list --walk-reflogs refs/stash --) | git cat-file --batch"""


@dataclass
class Survey:
    facts: dict[str, object] = field(default_factory=dict)
    markers: set[bytes] = field(default_factory=set)

    def differences(self, later: "Survey") -> list[str]:
        return [
            *(f"{name} missing" for name in self.facts if name not in later.facts),
            *(f"{name} left over" for name in later.facts if name not in self.facts),
            *(f"{n} changed" for n, fact in self.facts.items() if later.facts.get(n, fact) != fact),
        ]


def dump(database: Path) -> bytes:
    """Dumps a copy, because opening the original would checkpoint it."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            if Path(f"{database}{suffix}").exists():
                shutil.copyfile(f"{database}{suffix}", f"{folder}/db{suffix}")
        return subprocess.run(["sqlite3", f"{folder}/db", ".dump"], capture_output=True).stdout


def content(path: Path) -> bytes:
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        return dump(path)
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def output(script: str, folder: Path) -> bytes:
    return subprocess.run(script, shell=True, cwd=folder, capture_output=True).stdout


def built(path: Path) -> bool:
    """Such a file is not compared, though marked content in it must still come back."""
    return path.suffix == ".o" or not BUILD_FOLDERS.isdisjoint(path.parent.parts)


def survey(home: Path) -> Survey:
    found = Survey()
    for parent, folders, files in os.walk(home):
        folder = Path(parent)
        if ".git" in folders + files:
            for name, script in GIT_FACTS.items():
                found.facts[f"{name} of {folder.relative_to(home)}"] = output(script, folder)
            found.markers.update(MARKER.findall(output(GIT_CONTENT, folder)))
        folders[:] = [name for name in folders if name not in CACHES and not name.endswith(".git")]
        for path in (folder / name for name in folders + files):
            name = str(path.relative_to(home))
            if path.is_symlink():
                found.facts[name] = path.readlink()
            elif path.is_file() and not name.endswith(SIDE_FILES):
                data = content(path)
                found.facts[name] = (path.stat().st_mode, hashlib.sha256(data).digest())
                found.markers.update(MARKER.findall(data))
            if built(Path(name)):
                found.facts.pop(name, None)
    return found
