"""The document registry agrees with itself and with the files."""

import posixpath
from collections import Counter

from ..documents import Fields
from ..project import Project
from ..registry import REGISTRY, Entry
from ..report import Report


def check(project: Project, report: Report) -> bool:
    if not (registry := project.document(REGISTRY)):
        return False
    if registry.required("version", int) != 1:
        report.fail(REGISTRY, "`version` must be 1")
    registry.required("allowed_status", list)
    registry.required("allowed_type", list)
    entries = []
    for fields in registry.children("documents"):
        with report.catch_errors():
            entries.append(Entry(fields))
    distinct: dict[str, list[object]] = {
        "id": [entry.id for entry in entries],
        "path": [posixpath.normpath(entry.path) for entry in entries],
        "read_order": [entry.read_order for entry in entries if entry.read_order is not None],
    }
    for key, values in distinct.items():
        report.fail_each(REGISTRY, [f"duplicate `{key}`: {it}" for it, count in Counter(values).items() if count > 1])
    successors = {entry.id: entry.superseded_by for entry in entries}
    for entry in entries:
        faults = _faults_of(entry, registry, project) + _succession_faults(entry, successors)
        report.fail_each(REGISTRY, [f"`{entry.id}`: {fault}" for fault in faults])
    return True


def _faults_of(entry: Entry, registry: Fields, project: Project) -> list[str]:
    faults = [] if project.exists(entry.path) else [f"the file `{entry.path}` is missing"]
    for key in ("status", "type", "normativity", "scope"):
        value, allowed = getattr(entry, key), f"allowed_{key}"
        if value is not None and allowed in registry.value and value not in registry.strings(allowed):
            faults.append(f"the {key} `{value}` is not in `{allowed}`")
    if (entry.normativity is None) != (entry.scope is None):
        faults.append("it has only one of `normativity` and `scope`")
    if entry.read_order is not None and entry.normativity != "MUST":
        faults.append("it has a `read_order`, and is not MUST")
    return faults


def _succession_faults(entry: Entry, successors: dict[str, str | None]) -> list[str]:
    if entry.superseded_by is None:
        return ["it is SUPERSEDED, and has no `superseded_by`"] if entry.status == "SUPERSEDED" else []
    if entry.superseded_by not in successors:
        return [f"its successor `{entry.superseded_by}` is unknown"]
    seen: set[str] = set()
    later: str | None = entry.superseded_by
    while later is not None and later not in seen:
        seen.add(later)
        later = successors.get(later)
    return ["its successors form a cycle"] if entry.id in seen else []
