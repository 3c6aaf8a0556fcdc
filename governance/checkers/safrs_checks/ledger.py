"""The cached ledger and this worktree's place in it, as saf has verified them."""

from typing import Any

from .project import Project


def tasks(project: Project) -> list[dict[str, Any]]:
    """Every task. A chain or a contract that does not verify raises `InputInvalid`."""
    found: list[dict[str, Any]] = []
    if project.git.top:
        found = project.saf.ask("task", "list", "--all", "--cached", "--full")["tasks"]
    return found


def standing_problems(project: Project, code: str) -> list[dict[str, str]]:
    """What saf says under this code of the lease that this worktree is bound to."""
    return [problem for problem in project.saf.ask("status")["problems"] if problem["code"] == code]


def has_ended(project: Project, task_id: str) -> bool:
    return any(task["task_id"] == task_id and task["ended"] for task in tasks(project))
