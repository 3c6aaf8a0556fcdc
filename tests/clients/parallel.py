"""Claude Code and Codex, each started by `saf start`, edit one file at the same time, hear of each other, and land."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from clients import CLIENTS
from mock_model import serving
from sandbox import TIMEOUT_SECONDS, write

FILE = "src/app.py"
LINES = [f"line {number}" for number in range(1, 10)]


def start_both(trial, calls_of):
    """Runs both clients at once. `calls_of` takes a client's name, the client and `meet`, and returns its calls."""
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def meet(call):
        """The model makes `call` only when the other one has come as far."""
        return lambda _model: (barrier.wait(), call)[1]

    def run(name):
        client = CLIENTS[name](trial.sandbox.starting(name))
        with serving(calls_of(name, client, meet)) as model:
            done = client.run(model.url, ())
        trial.output += f"\n{name}: {done.stdout}{done.stderr}\n{model.last_turns()}"
        return model

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, ["claude", "codex"]))


def started_and_landed(trial):
    sandbox = trial.sandbox
    write(sandbox.root / FILE, "\n".join(LINES) + "\n")
    # Claude Code has no hooks in a worktree without this directory, unless `saf start` sees to it.
    write(sandbox.root / ".gitignore", ".claude/\n")
    sandbox.sh("git rm -rq --cached .claude")
    sandbox.set_policy({"verify": [{"id": "test", "run": ["sh", "-c", "git rev-parse HEAD >> ~/verified"]}]})

    def calls_of(name, client, meet):
        def replace(line):
            return client.shell(f"sed -i 's/{line}/{name} was here/' {FILE}")

        look, land = client.shell("git status --short"), client.shell("saf land")
        commit = client.shell(f"git commit -qam 'Work of {name}'")
        if name == "claude":
            return [
                replace("line 1"),
                meet(look),
                meet(replace("line 5")),
                meet(look),
                meet(look),
                commit,
                land,
                meet(look),
            ]
        resolve = client.shell(f"sed -i '/^[<=>]/d' {FILE} && git add {FILE}")
        return [meet(replace("line 9")), meet(look), meet(replace("line 5")), meet(commit), meet(land), resolve, land]

    claude, codex = start_both(trial, calls_of)
    trial.expect(
        "each is briefed", [model.times_told("saf guards this repository", 0) for model in (claude, codex)], [1, 1]
    )
    trial.expect(
        "each hears once that the other edits the file",
        [model.times_told("ALSO_EDITING") for model in (claude, codex)],
        [1, 1],
    )
    trial.expect(
        "each hears once of the conflict", [model.times_told("WILL_CONFLICT") for model in (claude, codex)], [1, 1]
    )
    trial.expect("the second to land has to resolve it", codex.was_told("LAND_CONFLICT"))
    log = sandbox.sh(f"git -C {sandbox.remote} log -2 --format=%s main")
    trial.expect("both land", log, "Work of codex\nWork of claude\n")
    landed = sandbox.sh(f"git -C {sandbox.remote} show main:{FILE}")
    trial.expect("with all four edits", [landed.count(f"{name} was here") for name in ("claude", "codex")], [2, 2])
    tips = sandbox.sh(f"git -C {sandbox.remote} rev-list --reverse -2 main")
    trial.expect("each tip was verified once", (sandbox.home / "verified").read_text(), tips)
    trial.expect(
        "the guard allows all of it", {entry["reason_code"] for name in CLIENTS for entry in sandbox.log(name)}, {"OK"}
    )
    pruned = json.loads(sandbox.sh("saf prune --json"))
    trial.expect("`saf prune` removes both worktrees", (len(pruned["removed"]), pruned["kept"]), (2, []))
