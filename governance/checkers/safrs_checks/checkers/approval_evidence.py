"""Committed approvals and manifests verify."""

from collections.abc import Callable

from safrs_canon import parse_json, verify_approval_record, verify_manifest

from ..project import Project
from ..report import Report

VERIFIERS: dict[str, Callable[[object], list[str]]] = {
    ".safrs/approvals": verify_approval_record,
    ".safrs/evidence": verify_manifest,
}


def check(project: Project, report: Report) -> bool:
    records = [(path, verify) for folder, verify in VERIFIERS.items() for path in project.listing(folder, ".json")]
    for path, verify in records:
        with report.catch_errors(path):
            report.fail_each(path, verify(parse_json(project.text(path) or "")))
    return bool(records)
