"""maturin's build backend, with the native programs and `safrs_checks` added to the wheel."""

import json
import shutil
import subprocess
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin
from maturin import *

Settings = Mapping[str, Any] | None

SCRIPTS = Path("pyext/wheel-data/scripts")
LIBRARY = Path("pyext/wheel-data/platlib")
CHECKERS = Path("governance/checkers/safrs_checks")
# maturin fails in every build step, also for an sdist, if its data directory is missing.
SCRIPTS.mkdir(parents=True, exist_ok=True)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with _saf_in_scripts_directory(config_settings), _library() as library:
        shutil.copytree(CHECKERS, library / CHECKERS.name, ignore=shutil.ignore_patterns("__pycache__"))
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _saf_in_scripts_directory(config_settings), _library() as library:
        (library / f"{CHECKERS.name}.pth").write_text(f"{CHECKERS.parent.resolve()}\n", encoding="utf-8")
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


@contextmanager
def _library() -> Iterator[Path]:
    """What is put here is installed beside the module. maturin takes packages from one directory only."""
    shutil.rmtree(LIBRARY, ignore_errors=True)
    LIBRARY.mkdir()
    try:
        yield LIBRARY
    finally:
        shutil.rmtree(LIBRARY)


@contextmanager
def _saf_in_scripts_directory(config_settings: Settings) -> Iterator[None]:
    copies = [Path(shutil.copy(program, SCRIPTS)) for program in _build_saf(config_settings)]
    try:
        yield
    finally:
        for copy in copies:
            copy.unlink()


def _build_saf(config_settings: Settings) -> list[str]:
    """Builds `saf` and `saf-hook` for the module's target, and returns their paths."""
    if shutil.which("cargo") is None:
        raise SystemExit("building saf from source needs Rust, and `cargo` is not on PATH")
    parser = ArgumentParser(allow_abbrev=False)
    parser.add_argument("--target")
    target = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))[0].target
    command = ["cargo", "build", "--release", "--locked", "--package=saf", "--message-format=json-render-diagnostics"]
    if target:
        command.append(f"--target={target}")
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [str(path) for message in messages if (path := json.loads(message).get("executable"))]
