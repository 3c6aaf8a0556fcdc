"""Runs the saf program for what the Python module cannot read: the cached ledger, and approvals."""

import json
import os
import subprocess
import sys
from typing import Any

from .report import CannotCheck, InputInvalid

LEDGER = "refs/safrs/ledger"


def _program() -> str:
    """The binary that the same wheel installed, whether or not it is on PATH."""
    name = "saf.exe" if os.name == "nt" else "saf"
    beside = (os.path.abspath(os.path.join(os.path.dirname(path), name)) for path in (sys.executable, sys.argv[0]))
    return next((path for path in beside if os.path.isfile(path)), name)


class Saf:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._answers: dict[tuple[str, ...], subprocess.CompletedProcess[bytes]] = {}

    def ask(self, *args: str) -> dict[str, Any]:
        """The JSON answer, which may be a refusal."""
        if args not in self._answers:
            command = [_program(), "--json", *args]
            self._answers[args] = subprocess.run(
                command, cwd=self.directory, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        done = self._answers[args]
        if not done.stdout.startswith(b"{"):
            raise CannotCheck(f"`saf {args[0]}` gave no answer: {done.stderr.decode(errors='replace').strip()}")
        answer: dict[str, Any] = json.loads(done.stdout)
        if done.returncode > 1:
            problem = answer["problems"][0]
            if problem["code"] in ("LEDGER_INVALID", "POLICY_INVALID"):
                raise InputInvalid(problem.get("path", LEDGER), problem["message"])
            raise CannotCheck(problem["message"])
        return answer
