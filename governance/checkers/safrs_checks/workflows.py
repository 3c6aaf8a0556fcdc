"""Finds GitHub workflows, and their jobs and triggers."""

from typing import Any

from .documents import Fields
from .project import Project


def workflow_files(project: Project) -> list[str]:
    return project.listing(".github/workflows", ".yml", ".yaml")


def jobs_of(workflow: Fields) -> list[Fields]:
    jobs = workflow.child("jobs")
    return [jobs.child(name) for name in jobs.value]


def triggers_of(workflow: Fields) -> list[Any]:
    triggers = workflow.value.get("on", [])
    return [triggers] if isinstance(triggers, str) else list(triggers)
