"""Makes Python import a project from the checkout under test, and not from the one that it was installed from.

Python runs this at its start. It checks which file each import resolves to, so it need not know how the project
was installed. It must parse in Python 3.7, so it has no `:=`.

Run as a program, it prints the other checkouts that the interpreter has installed.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location

TYPE_CHECKING = False  # Importing `typing` would slow each start.
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))
STANDARD_LIBRARY = os.path.realpath(os.path.dirname(os.__file__))
PACKAGE_DIRECTORIES = ("site-packages", "dist-packages")
COMPILED_SOURCES = ("c", "cc", "cpp", "cxx", "h", "hpp", "cu", "f", "f90", "go", "pxd", "pyx", "rs", "zig")

with open(os.path.join(HERE, "settings"), "rb") as settings:
    NO_BYTECODE, COMMIT, OURS, *WORK_TREES = os.fsdecode(settings.read()).split("\0")


def git(directory: str, *args: str, stdin: bytes = b"") -> bytes:
    """What Git prints, which is nothing if it cannot run."""
    import subprocess

    try:
        command = ["git", "--no-optional-locks", "-C", directory, *args]
        return subprocess.run(command, input=stdin, capture_output=True, check=False).stdout
    except OSError:
        return b""


def is_within(path: str, directory: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(directory + os.sep))


class Checkouts:
    """Tells which other checkout a file has come from."""

    def __init__(self) -> None:
        self._tops: dict[str, str | None] = {OURS: None, STANDARD_LIBRARY: None}
        self._copies: dict[str, dict[str, str]] = {}

    def top_of(self, path: str) -> str | None:
        """The other work tree or clone of this repository that the real path is in."""
        if path not in self._tops:
            parent, name = os.path.split(path)
            if name in PACKAGE_DIRECTORIES or not name:
                self._tops[path] = None
            elif os.path.lexists(os.path.join(path, ".git")):
                self._tops[path] = path if path in WORK_TREES or self._shares_history(path) else None
            else:
                self._tops[path] = self.top_of(parent)
        return self._tops[path]

    @staticmethod
    def _shares_history(top: str) -> bool:
        commits = git(OURS, "rev-list", "--max-count=1000", COMMIT)
        return b" commit " in git(top, "cat-file", "--batch-check", stdin=commits)

    def source_of(self, path: str) -> tuple[str, str] | None:
        """The other checkout that `path` is in or was copied from, and its path from the top there."""
        real = os.path.realpath(path)
        for name in PACKAGE_DIRECTORIES:
            before, found, inside = real.rpartition(os.sep + name + os.sep)
            directory = found and self._copied(before + found).get(inside.split(os.sep)[0])
            if directory:
                real = os.path.join(directory, inside)
        top = self.top_of(real)
        return (top, os.path.relpath(real, top)) if top else None

    def installed(self, packages: str) -> Iterator[tuple[str, str]]:
        """Each project that was installed into `packages` from another checkout, and its metadata."""
        for name in os.listdir(packages) if os.path.isdir(packages) else []:
            record = os.path.join(packages, name, "direct_url.json")
            if name.endswith(".dist-info") and os.path.exists(record):
                import json
                from urllib.parse import unquote, urlsplit

                with open(record, encoding="utf-8") as file:
                    origin = json.load(file)
                path = unquote(urlsplit(origin["url"]).path)
                project = os.path.realpath(path.lstrip("/") if os.name == "nt" else path)
                if "dir_info" in origin and self.top_of(project):
                    yield project, os.path.dirname(record)

    def _copied(self, packages: str) -> dict[str, str]:
        """The directory in another checkout that each module in `packages` was copied from."""
        if packages not in self._copies:
            copies = self._copies[packages] = {}
            for project, metadata in self.installed(packages):
                below = sorted(os.listdir(project), key=lambda name: name != "src") if os.path.isdir(project) else []
                with open(os.path.join(metadata, "RECORD"), encoding="utf-8") as file:
                    modules = {line.split(",")[0].split("/")[0] for line in file}
                for module in modules:
                    places = (os.path.join(project, name) for name in ["", *below])
                    copies[module] = next((it for it in places if os.path.exists(os.path.join(it, module))), "")
        return self._copies[packages]


class Redirector:
    """A finder that asks the others, and puts our own file in the place of another checkout's."""

    def __init__(self) -> None:
        self._checkouts = Checkouts()
        # For each of our directories, the one that it replaces.
        self._replaced: dict[str, str] = {}

    def counterpart(self, directory: str) -> str | None:
        source = self._checkouts.source_of(directory)
        ours = source and os.path.normpath(os.path.join(OURS, source[1]))
        if ours:
            self._replaced[ours] = directory
        return ours

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        finders = [it for it in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(it, "find_spec")]
        found = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        # A module that the build has generated is only where the project was built.
        found = found or PathFinder.find_spec(name, list(self._originals(path or [])))
        if found and found.has_location and found.origin:
            return self._redirect_file(found, found.origin)
        return found and self._redirect_namespace(found)

    def _originals(self, path: Sequence[str]) -> Iterator[str]:
        for directory in path:
            for ours, theirs in list(self._replaced.items()):
                if is_within(directory, ours):
                    yield theirs + directory[len(ours) :]

    def _redirect_file(self, found: ModuleSpec, origin: str) -> ModuleSpec | None:
        source = self._checkouts.source_of(origin)
        if not source:
            return found
        top, inside = source
        ours = os.path.join(OURS, inside)
        self._replaced[os.path.dirname(ours)] = os.path.dirname(origin)
        parent = os.path.dirname(ours if found.submodule_search_locations is None else os.path.dirname(ours))
        # The branch may have added modules beside this one, which the installer has not seen.
        if "." not in found.name and parent not in sys.path:
            sys.path.append(parent)
        if os.path.exists(ours):
            return spec_from_file_location(found.name, ours)
        # It may have turned a module into a package, or the reverse.
        changed = PathFinder.find_spec(found.name, [parent])
        if changed:
            return changed
        theirs = os.path.join(top, inside)
        if os.path.exists(theirs) and not (git(top, "check-ignore", "--", inside) and is_generated(theirs)):
            raise missing(found.name, origin)
        compiled = [f"*.{extension}" for extension in COMPILED_SOURCES]
        if not origin.endswith(".py") and git(top, "diff", "--name-only", COMMIT, "--", *compiled):
            raise ImportError(f"{origin} was built from another checkout's sources; have `verify` build it")
        return found

    def _redirect_namespace(self, found: ModuleSpec) -> ModuleSpec:
        theirs = [it for it in found.submodule_search_locations or [] if os.path.isdir(it)]
        ours = [self.counterpart(it) or it for it in theirs]
        if ours != theirs:
            found.submodule_search_locations = [it for it in ours + theirs if os.path.isdir(it)]
            source = self._checkouts.source_of(theirs[0])
            if source and not any(map(os.path.isdir, ours)) and git(source[0], "ls-files", "--", source[1]):
                raise missing(found.name, theirs[0])
        return found


def is_generated(path: str) -> bool:
    """Whether a build has made it. Any other file that Git ignores is a source that the commit lacks."""
    with open(path, "rb") as file:
        return not path.endswith(".py") or b"generated" in file.read(1024).lower()


def missing(name: str, origin: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"No module named {name!r} in the checkout under test; {origin} is another's", name=name)


def install() -> None:
    # Undo the bytecode settings, which only serve to detect an interpreter that has not run this file.
    sys.dont_write_bytecode |= bool(NO_BYTECODE)
    if is_within(getattr(sys, "pycache_prefix", None) or "", HERE):
        sys.pycache_prefix = None

    redirector, path = Redirector(), []
    for entry in sys.path:
        # The original stays too, for its metadata. Ours is first for finders that go ahead of us, such as pytest's.
        if entry != HERE:
            path += [it for it in (redirector.counterpart(entry), entry) if it is not None]
    sys.path[:] = path
    sys.meta_path.insert(0, redirector)

    # This file hides the one that the interpreter would have run.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def print_installed() -> None:
    checkouts = Checkouts()
    projects = [project for entry in sys.path for project, _ in checkouts.installed(entry)]
    tops = {checkouts.top_of(os.path.realpath(directory)) for directory in sys.path + projects}
    print(*filter(None, tops), sep="\n", end="\n" if any(tops) else "")


if __name__ != "__main__":
    install()
elif not any(type(finder).__name__ == Redirector.__name__ for finder in sys.meta_path):
    print_installed()
