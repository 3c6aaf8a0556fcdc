"""Times `digest_canonical` beside orjson with hashlib. `tests/bench/run` runs it."""

import hashlib
import json
import platform
import statistics
import timeit
from pathlib import Path

import orjson
from safrs_canon import canonicalize, digest_canonical

ROUNDS = 101


def with_orjson(value):
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


def contract():
    first = (Path(__file__).parents[1] / "vectors" / "contracts.jsonl").read_bytes().splitlines()[0]
    value = json.loads(first)["contract"]
    value["write_scopes"] += [f"services/orders/part{number}/" for number in range(17)]
    return value


def manifest():
    tools = ["git", "cargo", "read_file", "write_file"]
    events = [
        {"sequence": n + 1, "tool": tools[n % 4], "decision": "allow", "reason_code": "OK", "duration_ms": n * 7 % 900}
        for n in range(20_000)
    ]
    # Go through JSON text, so that each string is a separate object, as in a manifest that was read from a file.
    return json.loads(json.dumps({"schema_version": 1, "run_id": "RUN-1", "tool_events": events}))


def median_microseconds(value, calls):
    """Times the two in turns, so that a busy machine slows both alike."""
    timers = [timeit.Timer(lambda digest=digest: digest(value)) for digest in (digest_canonical, with_orjson)]
    rounds = [[timer.timeit(calls) / calls * 1e6 for timer in timers] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def main():
    print(
        f"\nSHA-256 of canonical JSON; median of {ROUNDS}; Python {platform.python_version()}, orjson {orjson.__version__}\n"
    )
    print("| Value | Text | `digest_canonical` | orjson with hashlib | Ratio |\n| --- | ---: | ---: | ---: | ---: |")
    for name, value, calls in ("contract", contract(), 500), ("manifest, 20,000 tool events", manifest(), 1):
        assert digest_canonical(value) == with_orjson(value)
        ours, theirs = median_microseconds(value, calls)
        print(
            f"| {name} | {len(canonicalize(value)) / 1000:,.0f} KB | {ours:,.1f} µs | {theirs:,.1f} µs | {ours / theirs:.2f}× |"
        )


if __name__ == "__main__":
    main()
