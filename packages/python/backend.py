"""Builds the wheel with maturin, and puts the `seamgate` executable into it.

maturin packs a module or an executable, never both. A Python launcher would not do: a hook starts
before every action, and an interpreter takes many times as long to start as the gate to answer.
"""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import maturin
from maturin import get_requires_for_build_wheel, prepare_metadata_for_build_wheel
from maturin import get_requires_for_build_wheel as get_requires_for_build_editable

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, Any] | None

# maturin copies a folder of this name into the wheel.
DATA = Path("seamgate._native.data")

# What a source distribution holds of the workspace.
SOURCES = [".cargo", "Cargo.lock", "Cargo.toml", "LICENSE", "README.md", "crates"]
SOURCES += ["packages/node/native", "packages/python"]

# In a source distribution, a build starts at the workspace's root.
if Path("PKG-INFO").exists():
    os.chdir("packages/python")


def _cargo_options(settings: Settings) -> list[str]:
    """The profile and target that maturin is given, so that both parts are built alike."""
    given = " ".join(maturin.get_maturin_pep517_args(settings)).replace("=", " ").split()
    chosen = {"--profile": "release"}
    chosen.update(
        (name, value) for name, value in pairwise(given) if name in ("--profile", "--target")
    )
    return [word for option in chosen.items() for word in option]


@contextmanager
def _executable(settings: Settings) -> Iterator[None]:
    if not shutil.which("cargo"):
        raise SystemExit("Building seamgate from source needs Rust, and cargo is not on the PATH.")
    command = ["cargo", "build", "-p", "seamgate-cli", "--message-format=json-render-diagnostics"]
    output = subprocess.check_output([*command, *_cargo_options(settings)])
    built = [json.loads(line).get("executable") for line in output.splitlines()]
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(next(filter(None, built)), DATA / "scripts")
        yield
    finally:
        shutil.rmtree(DATA)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _executable(config_settings):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _executable(config_settings):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Packs the whole workspace, since maturin would leave out the executable's crates."""
    with tempfile.TemporaryDirectory() as folder:
        about = prepare_metadata_for_build_wheel(folder, config_settings)
        name = about.removesuffix(".dist-info")
        with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz", dereference=True) as tar:
            tar.add(Path(folder, about, "METADATA"), f"{name}/PKG-INFO")
            for file in ("pyproject.toml", "backend.py"):
                tar.add(file, f"{name}/{file}", filter=_source)
            for path in SOURCES:
                tar.add(f"../../{path}", f"{name}/{path}", filter=_source)
    return f"{name}.tar.gz"


def _source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """The entry without its owner, unless a build or a tool left it behind."""
    last = Path(entry.name).name
    is_left = last in ("__pycache__", "dist", "target", DATA.name) or last.endswith(".so")
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if is_left or (last.startswith(".") and last != ".cargo") else entry
