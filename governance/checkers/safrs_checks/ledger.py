"""Asks saf for the tasks in the cached ledger, and for the state of this worktree's lease."""

from typing import Any

from .project import Project


def tasks(project: Project) -> list[dict[str, Any]]:
    """Every task. A chain or a contract that does not verify raises `InputInvalid`."""
    found: list[dict[str, Any]] = []
    if project.git.top:
        found = project.saf.ask("task", "list", "--all", "--cached", "--full")["tasks"]
    return found


def status_problems(project: Project, code: str) -> list[dict[str, str]]:
    """The problems with this code that `saf status` reports for this worktree's lease."""
    return [problem for problem in project.saf.ask("status")["problems"] if problem["code"] == code]


def has_ended(project: Project, task_id: str) -> bool:
    return any(task["task_id"] == task_id and task["ended"] for task in tasks(project))
