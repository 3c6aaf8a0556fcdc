"""Asks Git about the repository. It changes nothing, and asks no remote."""

import os
import re
import subprocess
from collections.abc import Iterable
from functools import cached_property

from .report import CannotCheck

# Git sets these for a hook. They are right only for commands that run at the top of the hook's own work tree.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Git:
    def __init__(self, directory: str, is_nested: bool = False) -> None:
        self.directory = directory
        self._unset = HOOK_VARIABLES if is_nested else ()

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--no-replace-objects", "--no-optional-locks", "-c", "core.useReplaceRefs=false", *args]
        environment = {name: value for name, value in os.environ.items() if name not in self._unset}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
        return subprocess.run(
            command, cwd=self.directory, env=environment, input=stdin, capture_output=True, check=False
        )

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise CannotCheck(f"`git {args[0]}` failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def paths(self, *args: str) -> list[str]:
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    @cached_property
    def top(self) -> str | None:
        """The top of the work tree; `None` outside Git."""
        done = self.attempt("rev-parse", "--show-toplevel")
        if done.returncode and b"not a git repository" not in done.stderr:
            raise CannotCheck(f"`git rev-parse` failed: {done.stderr.decode(errors='replace').strip()}")
        return os.fsdecode(done.stdout).rstrip("\n") or None

    def commit(self, revision: str) -> str | None:
        done = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return done.stdout.decode().strip() or None

    @cached_property
    def head(self) -> str | None:
        return self.commit("HEAD")

    @cached_property
    def tracked(self) -> list[str]:
        return self.paths("ls-files", "-z")

    @cached_property
    def prefix(self) -> str:
        """The directory's path from the top, with a slash; empty at the top."""
        path = os.path.relpath(os.path.realpath(self.directory), os.path.realpath(self.top or "."))
        return "" if path == "." else f"{path}/"

    @cached_property
    def status(self) -> dict[str, str]:
        """The two status letters that `git status --porcelain` gives each uncommitted path in the directory."""
        skipped = 3 + len(self.prefix)
        lines = self.paths("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=none", ".")
        return {line[skipped:]: line[:2] for line in lines}

    def file_at(self, commit: str | None, path: str) -> bytes | None:
        entry = self.run("ls-tree", "-z", commit, "--", f"./{path}").split() if commit else []
        return self.run("cat-file", "blob", entry[2].decode()) if entry[1:2] == [b"blob"] else None

    def first_of(self, files: Iterable[str]) -> bytes | None:
        """The content of the first of these, each as `REVISION:PATH`, that exists."""
        answers = self.run("cat-file", "--batch", stdin="".join(f"{file}\n" for file in files).encode())
        found = re.search(rb"(?m)^[0-9a-f]+ blob (\d+)\n", answers)
        return answers[found.end() : found.end() + int(found[1])] if found else None

    def has(self, commit: str | None, path: str) -> bool:
        return bool(commit and self.run("ls-tree", commit, "--", f"./{path}"))
