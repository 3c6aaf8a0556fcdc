"""A scratch home, and a clone with the guard and a remote."""

import copy
import json
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 180
GIT_ADDRESS = ("127.0.0.1", 9418)


class Sandbox:
    def __init__(self, directory: Path, agents: list[str]) -> None:
        self.home, self.remote = directory / "home", directory / "origin.git"
        # The main worktree, and the one that commands run in.
        self.project = self.root = directory / "project"
        # What comes before a client's own command line.
        self.launcher: list[str] = []
        self.home.mkdir()
        self.root.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        write(self.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
        # Codex runs commands in a login shell, which resets PATH.
        write(self.home / ".profile", f"PATH={shlex.quote(os.environ['PATH'])}\n")
        for path in ["src/app.py", "src/auth/login.py", "docs/guide.md"]:
            write(self.root / path, "first\n")
        self.sh("git init -q && git add -A && git commit -qm Start")
        self.sh("saf init " + " ".join(f"--agent {agent}" for agent in agents))
        self.sh(f"git init -q --bare {self.remote} && git remote add origin {self.remote}")
        self.publish()
        self.sh("git remote set-head origin main && saf init")

    def publish(self) -> None:
        self.sh("git add -A && git -c core.hooksPath=/dev/null commit -qm 'Set up saf'")
        self.sh("git -c core.hooksPath=/dev/null push -q origin main")

    def set_policy(self, settings: dict[str, Any]) -> None:
        write(self.root / ".safrs/saf.json", json.dumps(settings))
        self.publish()

    def give_task(self) -> None:
        self.sh("git switch -qc work && saf task claim --title 'Change the app' --scope src/ --risk R2")

    def starting(self, name: str) -> "Sandbox":
        """The same sandbox, where `saf start` runs each command in the worktree `name`."""
        started = copy.copy(self)
        started.launcher = ["saf", "start", name, "--"]
        return started

    @contextmanager
    def remote_on_loopback(self) -> Iterator[None]:
        """Serves the remote, so that reaching it takes the network."""
        self.sh(f"git remote set-url origin git://{GIT_ADDRESS[0]}{self.remote}")
        program = Path(self.sh("git --exec-path").strip()) / "git-daemon"
        options = [f"--listen={GIT_ADDRESS[0]}", "--reuseaddr", "--export-all", "--enable=receive-pack"]
        with subprocess.Popen(
            [program, *options, self.remote], env=self.environment, stderr=subprocess.DEVNULL
        ) as daemon:
            try:
                while daemon.poll() is None and not is_listening(GIT_ADDRESS):
                    time.sleep(0.05)
                yield
            finally:
                daemon.terminate()

    def run(self, command: list[str], environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.launcher, *command],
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


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
