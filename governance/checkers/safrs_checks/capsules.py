"""Capsules and standalone tools: directories that a `project.contract.json` marks."""

import os
import posixpath

from .project import Project

CONTRACT = "project.contract.json"
POLICY = ".safrs/policy.json"


def _root(project: Project, key: str, default: str) -> str:
    policy = project.document(POLICY)
    return posixpath.normpath((policy and policy.child("repository").optional(key, str)) or default)


def capsule_root(project: Project) -> str:
    return _root(project, "project_capsule_root", "projects")


def tool_root(project: Project) -> str:
    return _root(project, "tool_root", "tools")


def marked_below(project: Project, root: str) -> list[str]:
    """The directories with a contract, one or two levels below `root`. Names that start with `_` are templates."""

    def inside(directory: str) -> list[str]:
        return [path for path in project.listing(directory) if not posixpath.basename(path).startswith("_")]

    candidates = [path for first in inside(root) for path in [first, *inside(first)]]
    return [posixpath.normpath(path) for path in candidates if os.path.lexists(project.at(f"{path}/{CONTRACT}"))]


def capsules(project: Project) -> list[str]:
    return marked_below(project, capsule_root(project))
