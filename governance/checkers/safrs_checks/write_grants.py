"""Checks that workflows ask only for the write permissions that the automation policy grants them."""

from .documents import Fields
from .project import Project
from .report import Report
from .workflows import jobs_of, triggers_of, workflow_files
from .yaml_files import from_yaml


def check_write_grants(project: Project, policy: Fields, report: Report) -> None:
    grants = policy.child("workflow_write_permissions")
    present = workflow_files(project)
    for path in grants.value:
        granted = grants.child(path)
        for scope in granted.value:
            if granted.value[scope] != "write":
                report.fail(policy.path, f"`{granted.name(scope)}` must be `write`")
        if path not in present:
            report.fail(policy.path, f"it grants writes to `{path}`, and there is no such workflow")
        if "contents" in granted.value and path not in project.settings.contents_write:
            report.fail(policy.path, f"it grants `contents` to `{path}`, which `checks.contents_write` does not list")
    for path in present:
        with report.catch_errors(path):
            if workflow := project.document(path, from_yaml):
                _check_workflow(workflow, grants.child(path), report)


def _check_workflow(workflow: Fields, granted: Fields, report: Report) -> None:
    for holder in [workflow, *jobs_of(workflow)]:
        place, asked = holder.name("permissions"), holder.value.get("permissions")
        if asked == "write-all":
            report.fail(workflow.path, f"`{place}` is `write-all`")
        elif asked not in ("", "read-all"):
            for scope, level in holder.child("permissions").value.items():
                if level == "write" and scope not in granted.value:
                    report.fail(
                        workflow.path, f"`{place}` asks to write `{scope}`, which `{granted.path}` does not grant"
                    )
    if "contents" in granted.value:
        for trigger in triggers_of(workflow):
            if str(trigger).startswith("pull_request"):
                report.fail(workflow.path, f"it is granted `contents`, and has the trigger `{trigger}`")
