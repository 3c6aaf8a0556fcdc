"""Reads the test vectors in `tests/vectors`, which the Rust tests use too."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VECTORS = ROOT / "tests" / "vectors"
POLICY = {file.name: json.loads(file.read_bytes()) for file in (VECTORS / "policy").iterdir()}


def rows(name):
    return [json.loads(line) for line in (VECTORS / f"{name}.jsonl").read_bytes().splitlines()]


def name_of(row):
    return row["name"]
