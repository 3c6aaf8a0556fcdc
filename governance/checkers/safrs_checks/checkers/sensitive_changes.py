"""Verification controls do not change together with the code that they check, unless someone has reviewed that."""

from safrs_canon import classify_paths

from ..documents import from_json
from ..project import SENSITIVE_PATHS, Project
from ..report import Report, printable
from ..settings import SAF_JSON

Policy = dict[str, object]


def check(project: Project, report: Report) -> bool:
    now, before = project.text(SENSITIVE_PATHS), project.text_at_base(SENSITIVE_PATHS)
    if now is None and before is None:
        return False
    # The base's policy applies too, so that a change cannot take its own paths off the list.
    sides = [(before, project.text_at_base(SAF_JSON)), (now, project.text(SAF_JSON))]
    policies: list[Policy] = [
        {
            "sensitive-paths.json": from_json(SENSITIVE_PATHS, paths).value,
            "saf.json": from_json(SAF_JSON, saf or "{}").value,
        }
        for paths, saf in sides
        if paths is not None
    ]
    with report.catch_errors(SENSITIVE_PATHS):
        if set(project.changes) <= {SENSITIVE_PATHS, SAF_JSON} and not _is_readable(policies[0]):
            # The change repairs a policy that cannot be read at the base, so only the new one applies.
            policies = policies[-1:]
        found = classify_paths(project.changes, policies)
        sensitive = [printable(path) for path in found["sensitive"]]
        report.details = {"risk": found["risk"], "sensitive": sensitive, "base_sha": project.base}
        controls, code = found["verification_controls"], found["implementation"]
        if controls and code and not _is_reviewed_or_exempt(project, controls, policies):
            message = f"this verification control changes together with `{code[0]}`, and no review covers that"
            remedy = "commit them apart, or have a reviewer run `saf approve` on the committed head"
            for path in controls:
                report.fail(path, f"{message}; {remedy}", code="INTEGRITY_REVIEW_REQUIRED")
    return True


def _is_readable(policy: Policy) -> bool:
    try:
        classify_paths([], policy)
    except ValueError:
        return False
    return True


def _is_reviewed_or_exempt(project: Project, controls: list[str], policies: list[Policy]) -> bool:
    """Whether the change has a matching review, or `pre-push` would ask for none."""
    git = project.git
    # saf checks only commits, and only by the policy at the top of the work tree. So it cannot answer for a control
    # that is uncommitted, or for a `--root` below the top. Those pass only in a solo repository, without a task.
    has_uncommitted_control = any(path in git.status for path in controls) and git.has(git.head, ".safrs")
    if has_uncommitted_control or (git.prefix and git.has(project.base, ".safrs")):
        is_solo = all(isinstance(saf := policy["saf.json"], dict) and saf.get("solo") for policy in policies)
        if not is_solo or project.saf.ask("status")["task"]:
            return False
    if project.base is None or project.base == git.head:
        return True
    answer = project.saf.ask("approval", "verify", "HEAD", "--base", project.base, "--cached")
    is_reviewed = any(approval["kind"] == "VERIFICATION_INTEGRITY" for approval in answer["approvals"])
    return not answer["required"] or (is_reviewed and not git.status)
