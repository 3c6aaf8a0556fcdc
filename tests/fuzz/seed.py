"""Writes each fuzz target's first inputs, made from tests/vectors, under the given directory."""

import json
import sys
from pathlib import Path

VECTORS = Path(__file__).parent.parent / "vectors"
OLD, NEW, NONE = "a" * 40, "b" * 40, "0" * 40


def cases(name):
    return [json.loads(line) for line in (VECTORS / f"{name}.jsonl").read_bytes().splitlines()]


SEEDS = {
    "canonical_json": [case["input"] for case in cases("canonical")],
    "hook_input": [
        *(json.dumps(case["payload"]) for case in cases("agent-payloads")),
        f"refs/heads/a {NEW} refs/heads/a {OLD}\n(delete) {NONE} refs/heads/b {OLD}\n",
        f"{OLD} {NEW} refs/heads/main\n{'0' * 64} {'c' * 64} refs/tags/v1\n",
        f"{NONE} ref:refs/heads/main HEAD\nref:refs/heads/main {NEW} HEAD\n",
    ],
    "ledger_files": [
        *("\n".join(map(json.dumps, case["events"])) for case in cases("leases")),
        *(json.dumps(case["contract"]) for case in cases("contracts") if "contract" in case),
        json.dumps({"refs/heads/a": {"head": NEW, "outcomes": [OLD]}}),
    ],
    "shell_analysis": [case["command"] for case in cases("commands") + cases("commands-more")],
}

for target, seeds in SEEDS.items():
    corpus = Path(sys.argv[1], target)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
