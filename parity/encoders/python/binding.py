"""The harness's operations as calls into safrs_canon."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import safrs_canon

# Each record's verifier, and the fields that its digest leaves out. The first of those holds the digest.
RECORDS: dict[str, tuple[Callable[[object], list[str]], list[str]]] = {
    "approval-record": (safrs_canon.verify_approval_record, ["approval_digest"]),
    "evidence-manifest": (safrs_canon.verify_manifest, ["manifest_digest"]),
    "platform-attestation": (safrs_canon.verify_attestation, ["attestation_digest"]),
    "run-contract": (safrs_canon.verify_run_contract, []),
    "operation-contract": (safrs_canon.verify_operation_contract, ["operation_digest", "status"]),
}


@cache
def policy() -> dict[str, Any]:
    return {file.name: safrs_canon.parse_json(file.read_bytes()) for file in Path(".safrs").iterdir()}


def canon(data: bytes) -> str:
    value = safrs_canon.parse_json(data)
    return f"{safrs_canon.write_form(value)}{safrs_canon.digest_canonical(value)}\n"


def scope(data: bytes) -> str:
    return safrs_canon.normalize_scope(data.decode("utf-8"))


def compile_contract(data: bytes) -> str:
    return safrs_canon.write_form(safrs_canon.compile_contract(safrs_canon.parse_json(data), policy()))


def replay(data: bytes) -> str:
    events = [safrs_canon.parse_json(line) for line in data.split(b"\n") if line.strip()]
    return safrs_canon.canonicalize(safrs_canon.replay_state(events))


def record(data: bytes) -> str:
    schema, fields = safrs_canon.parse_json(data)
    verify, unhashed = RECORDS[schema]
    if schema == "operation-contract":
        fields["parameters_digest"] = safrs_canon.digest_canonical(fields["parameters"])
    own = safrs_canon.digest_canonical({name: value for name, value in fields.items() if name not in unhashed})
    fields |= dict.fromkeys(unhashed[:1], own)
    # The verifier computes the digests again, which checks that saf's rules get the same ones.
    if problems := verify(fields):
        raise ValueError(problems)
    return f"{safrs_canon.write_form(fields)}{own}\n"


OPERATIONS = {
    "canon": canon,
    "scope": scope,
    "seal": compile_contract,
    "compile": compile_contract,
    "replay": replay,
    "record": record,
}
REJECTION = ValueError
