"""Committed contracts verify, and are in their stored form."""

from safrs_canon import parse_json, verify_contract

from ..project import Project
from ..report import Report


def check(project: Project, report: Report) -> bool:
    paths = project.listing(".safrs/contracts", ".json")
    for path in paths:
        with report.catch_errors(path):
            text = project.text(path) or ""
            report.fail_each(path, verify_contract(parse_json(text)))
            if text != text.rstrip() + "\n":
                report.fail(path, "the file must end in exactly one newline")
    return bool(paths)
