"""What one checker has found."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safrs_canon import redact


class InputInvalid(Exception):
    """A file is malformed. That fails the checker."""

    def __init__(self, path: str | None, cause: object) -> None:
        super().__init__(str(cause))
        self.path = path


class CannotCheck(Exception):
    """Git or saf did not answer. That is an error, never a pass."""


def printable(text: str) -> str:
    """Redacts secrets, and escapes the bytes that are not UTF-8."""
    return redact(text.encode("utf-8", "backslashreplace").decode())


class Report:
    def __init__(self, name: str) -> None:
        self.name = name
        self.problems: list[dict[str, str]] = []
        self.has_input = True
        self.has_error = False
        self.details: dict[str, Any] = {}

    def fail(self, path: str | None, message: str, *, code: str | None = None, fix: str | None = None) -> None:
        fields = {"message": message, "path": path, "fix": fix}
        problem = {"code": code or self.name.upper()} | {key: printable(text) for key, text in fields.items() if text}
        # Repeats come close together, and searching every problem would take quadratic time.
        if problem not in self.problems[-100:]:
            self.problems.append(problem)

    def fail_each(self, path: str | None, messages: list[str]) -> None:
        for message in messages:
            self.fail(path, message)

    def error(self, path: str | None, message: str) -> None:
        self.has_error = True
        self.fail(path, message, code="CANNOT_CHECK")

    @contextmanager
    def catch_errors(self, path: str | None = None) -> Iterator[None]:
        """Reports an error in the block as a problem at `path`, and lets the checker go on after the block."""
        try:
            yield
        except InputInvalid as invalid:
            self.fail(invalid.path, str(invalid), code="INPUT_INVALID")
        except ValueError as invalid:
            self.fail(path, str(invalid), code="INPUT_INVALID")
        except (CannotCheck, OSError) as error:
            self.error(path, str(error))

    @property
    def status(self) -> str:
        if self.has_error:
            return "error"
        if self.problems:
            return "fail"
        return "pass" if self.has_input else "not_applicable"
