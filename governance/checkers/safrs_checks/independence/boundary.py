"""The edge of one capsule."""

import os
import posixpath
import re
from functools import cached_property

from ..git import Git
from ..project import Project
from ..report import Report
from ..scripts import commands_of

_ABSOLUTE = re.compile(r"/|~(/|$)|[A-Za-z]:/")


class Boundary:
    def __init__(self, project: Project, directory: str, report: Report) -> None:
        self.project = project
        self.directory = directory
        self.report = report

    @cached_property
    def files(self) -> list[str]:
        """Its files, also those in a submodule or a clone, which Git lists as one path."""
        prefix = f"{self.directory}/"
        holders = {prefix[:end] for end in range(1, len(prefix))}
        listed = [path for path in self.project.files if path.startswith(prefix) or path in holders]
        return [file for path in listed for file in self._opened(path.rstrip("/")) if file.startswith(prefix)]

    def _opened(self, path: str) -> list[str]:
        place = self.project.at(path)
        if not os.access(f"{place}/.git", os.F_OK) or os.path.islink(place):
            return [path]
        inside = Git(place, is_nested=True).paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [file for name in inside for file in self._opened(f"{path}/{name.rstrip('/')}")]

    def above(self, path: str) -> list[str]:
        """The directories from that of `path` up to the capsule's."""
        parts = posixpath.dirname(path).split("/")
        return ["/".join(parts[:count]) for count in range(len(parts), self.directory.count("/"), -1)]

    def fail(self, path: str, what: str, target: str) -> None:
        self.report.fail(path, f"{what} reaches outside `{self.directory}`: {target}")

    def check_path(self, path: str, what: str, target: str, start: str | None = None) -> None:
        """`target` is named in the file `path`, and taken from its directory or from `start`."""
        slashed = target.replace("\\", "/")
        # From the capsule's own top, so that a way out and back in by its name counts too.
        here = posixpath.relpath(start or posixpath.dirname(path), self.directory)
        if _ABSOLUTE.match(slashed) or posixpath.normpath(f"{here}/{slashed}").split("/")[0] == "..":
            self.fail(path, what, target)

    def check_link(self, path: str) -> None:
        target, top = os.readlink(self.project.at(path)), os.path.realpath(self.project.at(self.directory))
        if not (os.path.realpath(self.project.at(path)) + os.sep).startswith(top + os.sep):
            self.fail(path, "the symbolic link", target)
        else:
            self.check_path(path, "the symbolic link", target)

    def check_argument(self, path: str, what: str, argument: str) -> None:
        value = argument.split("=", 1)[-1]
        if _ABSOLUTE.match(value.replace("\\", "/")) and value != "/dev/null":
            self.fail(path, what, argument)
        else:
            self.check_script(path, what, argument)

    def check_script(self, path: str, what: str, script: str) -> None:
        """A script may name the system's own paths, such as `/usr/bin/env`, so only `..` leads out."""
        here = posixpath.dirname(path)
        for command in commands_of(script):
            for word in command.words:
                for target in re.split(r"[\s=:,<>]|^-[A-Za-z](?=\.\.)", word):
                    if re.search(r"(^|[/\\])\.\.($|[/\\])", target) and not _ABSOLUTE.match(target):
                        self.check_path(path, what, re.sub(r"^\$\{?\w+\}?", ".", target), here)
            if command.words[0] in ("cd", "pushd") and command.words[1:]:
                here = posixpath.normpath(f"{here}/{command.words[-1]}")
