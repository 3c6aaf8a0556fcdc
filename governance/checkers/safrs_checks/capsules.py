"""Finds capsules and standalone tools: the directories that have a `project.contract.json`."""

import os
import posixpath

from safrs_canon import CAPSULE_CONTRACT_FILE, CAPSULE_POLICY_FILE, DEFAULT_CAPSULE_ROOT, is_capsule_id

from .project import Project


def _root(project: Project, key: str, default: str) -> str:
    policy = project.document(CAPSULE_POLICY_FILE)
    return posixpath.normpath((policy and policy.child("repository").optional(key, str)) or default)


def capsule_root(project: Project) -> str:
    return _root(project, "project_capsule_root", DEFAULT_CAPSULE_ROOT)


def tool_root(project: Project) -> str:
    return _root(project, "tool_root", "tools")


def contract_of(directory: str) -> str:
    return f"{directory}/{CAPSULE_CONTRACT_FILE}"


def capsules_below(project: Project, root: str) -> list[str]:
    def candidates_in(directory: str) -> list[str]:
        return [path for path in project.listing(directory) if is_capsule_id(path.removeprefix(f"{root}/"))]

    candidates = [path for first in candidates_in(root) for path in [first, *candidates_in(first)]]
    return [posixpath.normpath(path) for path in candidates if os.path.lexists(project.at(contract_of(path)))]


def capsules(project: Project) -> list[str]:
    return capsules_below(project, capsule_root(project))
