"""Checks that the paths, links and scripts in one capsule stay inside it."""

import os
import posixpath
import re
from functools import cached_property

from safrs_canon import is_absolute_path, reaches_outside_capsule

from ..git import Git
from ..project import Project
from ..report import Report
from ..scripts import commands_of

# What separates the paths inside one word, as in `--in=../a`, `a:../b` or `-I../c`.
_SEPARATOR = re.compile(r"[\s=:,<>]|^-[A-Za-z](?=\.\.)")
_GOES_UP = re.compile(r"(^|[/\\])\.\.($|[/\\])")
_LEADING_VARIABLE = re.compile(r"^\$\{?\w+\}?")


class Boundary:
    def __init__(self, project: Project, directory: str, report: Report) -> None:
        self.project = project
        self.directory = directory
        self.report = report

    @cached_property
    def files(self) -> list[str]:
        """The capsule's files. Git lists a submodule or a nested clone as one path, so those are listed in turn."""
        prefix = f"{self.directory}/"
        parents = {prefix[:end] for end in range(1, len(prefix))}
        listed = [path for path in self.project.files if path.startswith(prefix) or path in parents]
        return [file for path in listed for file in self._files_at(path.rstrip("/")) if file.startswith(prefix)]

    def _files_at(self, path: str) -> list[str]:
        place = self.project.at(path)
        if not os.access(f"{place}/.git", os.F_OK) or os.path.islink(place):
            return [path]
        inside = Git(place, is_nested=True).paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [file for name in inside for file in self._files_at(f"{path}/{name.rstrip('/')}")]

    def above(self, path: str) -> list[str]:
        """The directories from that of `path` up to the capsule's."""
        parts = posixpath.dirname(path).split("/")
        return ["/".join(parts[:count]) for count in range(len(parts), self.directory.count("/"), -1)]

    def fail(self, path: str, what: str, target: str) -> None:
        self.report.fail(path, f"{what} reaches outside `{self.directory}`: {target}")

    def check_path(self, path: str, what: str, target: str, start: str | None = None) -> None:
        """Checks `target`, which the file `path` names. It is relative to `start`, or else to that file's directory."""
        here = posixpath.relpath(start or posixpath.dirname(path), self.directory)
        if reaches_outside_capsule(here, target):
            self.fail(path, what, target)

    def check_link(self, path: str) -> None:
        target, top = os.readlink(self.project.at(path)), os.path.realpath(self.project.at(self.directory))
        if not (os.path.realpath(self.project.at(path)) + os.sep).startswith(top + os.sep):
            self.fail(path, "the symbolic link", target)
        else:
            self.check_path(path, "the symbolic link", target)

    def check_argument(self, path: str, what: str, argument: str) -> None:
        value = argument.split("=", 1)[-1]
        if is_absolute_path(value.replace("\\", "/")) and value != "/dev/null":
            self.fail(path, what, argument)
        else:
            self.check_script(path, what, argument)

    def check_script(self, path: str, what: str, script: str, start: str | None = None) -> None:
        """A script may name the system's own paths, such as `/usr/bin/env`, so only those with `..` are checked."""
        here = start or posixpath.dirname(path)
        for command in commands_of(script):
            text = [*command.words, *command.outputs, *command.other_words, *command.heredocs]
            for _, inner in command.substitutions:
                self.check_script(path, what, inner, here)
                text = [word.replace(f"({inner})", " ") for word in text]
            for target in (target for word in text for target in _SEPARATOR.split(word)):
                if _GOES_UP.search(target) and not is_absolute_path(target):
                    self.check_path(path, what, _LEADING_VARIABLE.sub(".", target), here)
            if len(command.words) > 1 and command.words[0] in ("cd", "pushd"):
                here = posixpath.normpath(f"{here}/{command.words[-1]}")
