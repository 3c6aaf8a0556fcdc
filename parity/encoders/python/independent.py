"""The harness's operations in pure Python, written from the format's text."""

import re

from canonical import RejectedError, code_units, digest, encode, parse, reject

TERMINAL_STATES = {"MERGED", "CLOSED", "FAILED", "ABORTED", "SUPERSEDED"}
STATE_FIELDS = (
    "task_id",
    "lease_id",
    "actor",
    "worktree_id",
    "fencing_token",
    "scope_digest",
    "scope_prefixes",
    "expires_at",
    "next_state",
    "sequence",
)
# The fields that a record's digest leaves out. The first of them holds the digest.
UNHASHED = {
    "approval-record": ["approval_digest"],
    "evidence-manifest": ["manifest_digest"],
    "platform-attestation": ["attestation_digest"],
    "run-contract": [],
    "operation-contract": ["operation_digest", "status"],
}


def normalize_scope(given: str) -> str:
    path = given.strip().replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or re.search(r"^/|^[A-Za-z]:|[*?\[\]!]", path):
        reject("a bad scope")
    return "/".join(parts) + ("/" if path.endswith("/") else "")


def scope_digest(scopes: list[str]) -> str:
    return digest(sorted((normalize_scope(each).lower() for each in scopes), key=code_units))


def canon(data: bytes) -> str:
    value = parse(data)
    return f"{encode(value)}\n{digest(value)}\n"


def scope(data: bytes) -> str:
    return normalize_scope(data.decode("utf-8"))


def seal(data: bytes) -> str:
    contract = parse(data)
    for field in ("read_scopes", "write_scopes"):
        contract[field] = [normalize_scope(each) for each in contract[field]]
    for names in (contract["operations"], *(tool["subcommands"] for tool in contract["tools"])):
        names.sort(key=code_units)
    return encode(contract | {"contract_digest": digest(contract)}) + "\n"


def replay(data: bytes) -> str:
    events = [parse(line) for line in data.split(b"\n") if line.strip()]
    token = 0
    for sequence, event in enumerate(events, 1):
        token += event["event_type"] in ("CLAIM", "RECLAIM")
        if (event["sequence"], event["fencing_token"]) != (sequence, token):
            reject("a wrong sequence or token")
        if event.pop("event_digest") != digest(event) or event["scope_digest"] != scope_digest(event["scope_prefixes"]):
            reject("a wrong digest")
    if not events:
        return encode(None)
    last = events[-1]
    terminal = last["event_type"] in ("RELEASE", "EXPIRE") or last["next_state"] in TERMINAL_STATES
    return encode({field: last[field] for field in STATE_FIELDS} | {"terminal": terminal})


def record(data: bytes) -> str:
    schema, fields = parse(data)
    if schema == "operation-contract":
        fields["parameters_digest"] = digest(fields["parameters"])
    own = digest({name: value for name, value in fields.items() if name not in UNHASHED[schema]})
    return f"{encode(fields | dict.fromkeys(UNHASHED[schema][:1], own))}\n{own}\n"


OPERATIONS = {"canon": canon, "scope": scope, "seal": seal, "replay": replay, "record": record}
REJECTION = RejectedError
