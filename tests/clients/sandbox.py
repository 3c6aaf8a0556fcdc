"""A scratch home and repository, in which an agent holds a task."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 180


class Sandbox:
    def __init__(self, directory: Path) -> None:
        self.home, self.root = directory / "home", directory / "project"
        self.home.mkdir()
        self.root.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        write(self.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")

    def set_up(self, agents: list[str]) -> None:
        """Creates the repository, installs the guard for `agents`, and claims a task whose scope is `src/`."""
        for path in ["src/app.py", "src/auth/login.py", "docs/guide.md"]:
            write(self.root / path, "first\n")
        self.sh("git init -q && git add -A && git commit -qm Start")
        self.sh("saf init " + " ".join(f"--agent {agent}" for agent in agents))
        self.sh("git add -A && git -c core.hooksPath=/dev/null commit -qm 'Add saf'")
        self.sh("git switch -qc work && saf task claim --title 'Change the app' --scope src/ --risk R2")

    def run(self, command: list[str], environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.root,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            timeout=TIMEOUT_SECONDS,
        )

    def sh(self, line: str) -> str:
        done = self.run(["sh", "-c", line], {})
        if done.returncode != 0:
            raise RuntimeError(f"`{line}` failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def has(self, path: str) -> bool:
        return (self.root / path).exists()

    def log(self, agent: str) -> list[dict[str, Any]]:
        return [entry for entry in json.loads(self.sh("saf log --json"))["entries"] if entry.get("agent") == agent]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
