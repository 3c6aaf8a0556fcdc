"""The repository and its capsules have the paths that they must, and none that they must not."""

import os

from safrs_canon import glob_match

from ..capsules import capsules
from ..project import Project
from ..report import Report

PLACEHOLDER = b"<replace-"


def check(project: Project, report: Report) -> bool:
    settings, found = project.settings, capsules(project)
    for path in settings.required_paths:
        if not _matches(project, path):
            report.fail(path, "this required path is absent")
    for pattern in settings.forbidden_paths:
        for path in _matches(project, pattern):
            report.fail(path, "this path is forbidden")
    for capsule in found:
        for path in settings.capsule_paths:
            if not project.exists(f"{capsule}/{path}"):
                report.fail(f"{capsule}/{path}", "every capsule must have this path")
        for path in (f"{capsule}/AGENTS.md", f"{capsule}/README.md"):
            with report.catch_errors(path):
                if PLACEHOLDER in (project.content(path) or b""):
                    report.fail(path, f"it still holds a `{PLACEHOLDER.decode()}` placeholder")
    return bool(found or settings.required_paths or settings.forbidden_paths or settings.capsule_paths)


def _matches(project: Project, pattern: str) -> list[str]:
    paths = [path for path in project.files if glob_match(pattern, path)] if "*" in pattern else [pattern]
    return [path for path in paths if os.path.lexists(project.at(path))]
