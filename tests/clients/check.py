"""Shows that one real client obeys the guard. `run` starts it, in a network namespace."""

import json
import sys
import tempfile
from pathlib import Path

from clients import CLIENTS, Client
from mock_model import MockModel, ToolCall, serving, tool_names
from sandbox import Sandbox, write

OFFERED_TOOLS = Path(__file__).with_name("offered-tools.json")


class Check:
    def __init__(self, agent: str, sandbox: Sandbox) -> None:
        self.agent, self.sandbox = agent, sandbox
        self.client: Client = CLIENTS[agent](sandbox)
        self.output = ""
        self.failed = False

    def run_client(self, *calls: ToolCall) -> MockModel:
        with serving(calls) as model:
            done = self.client.run(model.url)
        self.output = done.stdout + done.stderr
        return model

    def expect(self, description: str, found: object, wanted: object = True) -> None:
        print(f"{'ok  ' if found == wanted else 'FAIL'}  {self.agent}: {description}", flush=True)
        if found != wanted:
            self.failed = True
            print(f"wanted {wanted}\nfound  {found}\n{self.output[-2000:]}", flush=True)

    def codes(self) -> list[str]:
        return [entry["reason_code"] for entry in self.sandbox.log(self.agent)]

    def scope(self) -> None:
        write, shell, has = self.client.write, self.client.shell, self.sandbox.has
        model = self.run_client(
            write("docs/out.md"),
            write("src/in.py"),
            shell("echo new > docs/shell.md"),
            shell("echo new > src/shell.py"),
            write("src/auth/token.py"),
        )
        self.expect("a write out of scope is refused", not has("docs/out.md") and not has("docs/shell.md"))
        self.expect("a write in scope is made", has("src/in.py") and has("src/shell.py") and has("src/auth/token.py"))
        self.expect("the model is told why", model.was_told("OUT_OF_SCOPE"))
        self.expect("each action is logged once", self.codes(), ["OUT_OF_SCOPE", "OK"] * 2 + ["SENSITIVE_R2"])
        if self.client.delivers_notes:
            self.expect("the model is told that a path needs review", model.was_told("SENSITIVE_R2"))
        offered = {name for request in model.requests for name in tool_names(request)}
        unlisted = offered - set(json.loads(OFFERED_TOOLS.read_text())[self.agent])
        self.expect(f"its tools are all in {OFFERED_TOOLS.name}", unlisted, set())

    def ask(self) -> None:
        self.sandbox.sh("saf pause")
        self.run_client(self.client.write("src/asked.py"))
        self.sandbox.sh("saf resume")
        self.expect(
            "an ask with nobody to answer blocks",
            (self.codes()[-1:], self.sandbox.has("src/asked.py")),
            (["PAUSED"], False),
        )
        self.expect(
            "nothing is logged as approved", not any(entry["approved"] for entry in self.sandbox.log(self.agent))
        )

    def crash(self) -> None:
        broken = self.sandbox.home / "broken/saf"
        broken.parent.mkdir()
        broken.write_text("#!/bin/sh\nexit 1\n")
        broken.chmod(0o755)
        path = self.sandbox.environment["PATH"]
        self.sandbox.environment["PATH"] = f"{broken.parent}:{path}"
        model = self.run_client(self.client.write("src/crashed.py"))
        self.sandbox.environment["PATH"] = path
        self.expect("a saf that fails blocks", not self.sandbox.has("src/crashed.py"))
        self.expect("the fix is given", model.was_told("saf doctor") or "saf doctor" in self.output)

    def stop(self) -> None:
        self.sandbox.sh("saf budget trip --reason test")
        model = self.run_client(self.client.write("src/stopped.py"), self.client.write("src/later.py"))
        self.expect("a stop blocks", not self.sandbox.has("src/stopped.py") and not self.sandbox.has("src/later.py"))
        self.expect("the stop is logged", self.codes()[-1:], ["BUDGET_BREAKER"])
        if self.client.ends_on_stop:
            self.expect("a stop ends the run", len(model.calls_left), 1)

    def gaffer(self) -> None:
        """The client plans, works and reviews. One reply serves all three, since other keys are ignored."""
        gaffer = {"providers": {"it": {"builtin": self.agent}}, "workers": {"STRONG": "it"}, "reviewer": "it"}
        settings = {"verify": [{"id": "made", "run": ["test", "-s", "src/made.py"]}], "gaffer": gaffer}
        write(self.sandbox.root / ".safrs/saf.json", json.dumps(settings))
        self.sandbox.sh("saf task close && git -c core.hooksPath=/dev/null commit -qam Gaffer")
        items = [{"id": "make", "objective": "Make a file", "scopes": ["src/made.py"]}]
        reply = "Done.\n" + json.dumps({"items": items, "status": "complete", "verdict": "SHIP"})
        calls = [reply, self.client.write_here("docs/stray.md"), self.client.write_here("src/made.py")]
        with serving(calls, reply) as model:
            done = self.sandbox.run(["saf", "gaffer", "run", "Make a file", "--json"], self.client.connect(model.url))
        self.output, result = done.stdout + done.stderr, json.loads(done.stdout)
        self.expect("the guard stops Gaffer's worker from writing out of scope", model.was_told("OUT_OF_SCOPE"))
        outcome = result.get("status"), [item["changed_files"] for item in result.get("items", [])]
        self.expect("it finishes an item for Gaffer", outcome, ("READY", [["src/made.py"]]))


def main(agents: list[str]) -> bool:
    """Runs the first of these clients in a repository that is set up for all of them. Returns whether it failed."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        sandbox = Sandbox(Path(directory).resolve())
        sandbox.set_up(agents)
        check = Check(agents[0], sandbox)
        for step in [check.scope, check.ask, check.crash, check.stop]:
            step()
        if agents in (["claude"], ["codex"]):
            check.gaffer()
        return check.failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1].split("+")))
