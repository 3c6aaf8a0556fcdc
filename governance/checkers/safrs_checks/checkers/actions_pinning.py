"""Workflows and actions run only code that is pinned, and no agent without its permission checks."""

import re

from safrs_canon import autonomy_flags

from ..documents import Fields
from ..downloads import download_faults
from ..project import Project
from ..report import Report
from ..scripts import commands_of
from ..workflows import jobs_of, workflow_files
from ..yaml_files import from_yaml, line_of, members_in
from .tool_inventory import enabled_hosts

_PINNED = re.compile(r"\./.*|docker://\S+@sha256:[0-9a-f]{64}|(?!docker://)[^@\s]+@[0-9a-fA-F]{40}")
_LIST = re.compile(r"(?:(?:---)?[ \t]*(?:#.*)?\n)*- ")
_VARIABLE = re.compile(r"\$\{\{\s*env\.(\w+)\s*\}\}|\$\{(\w+)\}|\$(?:env:)?(\w+)")


def check(project: Project, report: Report) -> bool:
    actions = [path for path in project.files if path.endswith((".yml", ".yaml"))]
    actions = [path for path in actions if path.rsplit("/", 1)[-1] in ("action.yml", "action.yaml")]
    paths = [path for path in dict.fromkeys(workflow_files(project) + actions) if project.exists(path)]
    hosts = None
    with report.catch_errors():
        hosts = enabled_hosts(project) if paths else None
    for path in paths:
        with report.catch_errors(path):
            # Ansible calls its lists of tasks `action.yml` too.
            if path in actions and not path.startswith(".github/") and _LIST.match(project.text(path) or ""):
                continue
            if document := project.document(path, from_yaml):
                _check_document(document, hosts, report)
    return bool(paths)


def _check_document(document: Fields, hosts: set[str] | None, report: Report) -> None:
    def fail(text: str, message: str, below: int = 0) -> None:
        report.fail(document.path, f"line {line_of(text) + below}: {message}")

    runs = document.child("runs")
    if (image := runs.optional("image", str)) and image.startswith("docker://") and not _PINNED.fullmatch(image):
        fail(image, f"`{image}` is not pinned to a sha256 digest")
    for job in [*jobs_of(document), runs]:
        for step in [job, *(job.children("steps") if "steps" in job.value else [])]:
            if (uses := step.optional("uses", str)) is not None and not _PINNED.fullmatch(uses.strip()):
                pin = "a sha256 digest" if uses.startswith("docker://") else "a commit of 40 hex digits"
                fail(uses, f"`{uses}` is not pinned to {pin}")
            if script := step.optional("run", str):
                for below, fault in download_faults(_with_variables(script, [document, job, step]), hosts):
                    fail(script, fault, below)
    for key, text in members_in(document.value):
        if isinstance(text, str) and key not in ("name", "description") and "--" in text:
            for flag in autonomy_flags(_without_comments(text)):
                fail(text, f"`{flag}` gives an agent unrestricted autonomy")


def _without_comments(script: str) -> str:
    return " ".join(word for it in commands_of(script) for word in it.words + it.other_words + it.heredocs)


def _with_variables(script: str, holders: list[Fields]) -> str:
    """The script with each variable replaced that an `env` sets to a plain word or an address."""
    settings = [holder.value["env"] for holder in holders if isinstance(holder.value.get("env"), dict)]
    known = {name: text for env in settings for name, text in env.items() if re.fullmatch(r"[\w:/.@-]+", str(text))}
    return _VARIABLE.sub(lambda found: known.get(found[found.lastindex or 0], found[0]), script)
