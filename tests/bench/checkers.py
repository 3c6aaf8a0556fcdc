"""Times all 17 checkers on 10,000 files, beside a Python that does nothing. `tests/bench/run` runs it."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from repository import Repository, governed

FILES = 10_000
ROUNDS = 40


def timed(command, repository):
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=repository.root, env=repository.environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


with tempfile.TemporaryDirectory() as directory:
    repository = Repository(Path(directory))
    for number in range(FILES):
        top = "projects/shop/src" if number < FILES // 10 else "src"
        repository.write(f"{top}/module{number // 50}/file{number % 50}.py", f"value = {number}\n")
    governed(repository)
    repository.run("saf task claim --title Benchmark --scope src")
    repository.write("src/new.py", "").write(".agents/HANDOFF.md", "Added a file.\n")
    # Git reads a file again each time unless it is older than the index. So wait, and refresh the index.
    time.sleep(2)
    repository.run("git update-index -q --really-refresh")
    statuses = [check["status"] for check in json.loads(repository.run("safrs-check --json"))["checks"]]
    assert statuses == ["pass"] * 17, statuses

    commands = {"`python -c pass`": [sys.executable, "-c", "pass"], "`safrs-check`": ["safrs-check"]}
    rounds = [[timed(command, repository) for command in commands.values()] for _ in range(ROUNDS)]

print(f"\nAll 17 checkers, each with input, on {FILES} files; Python {sys.version.split()[0]}\n")
print(f"| | Median of {ROUNDS} | Ratio | Largest process |\n| --- | ---: | ---: | ---: |")
medians = [statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True)]
for name, median, runs in zip(commands, medians, zip(*rounds, strict=True), strict=True):
    print(f"| {name} | {median * 1000:.1f} ms | {median / medians[0]:.2f}× | {max(peak for _, peak in runs):.0f} MiB |")
