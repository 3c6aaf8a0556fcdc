"""The risk tiers and prohibitions of `policy.json` are not weakened."""

from safrs_canon import CAPSULE_POLICY_FILE as POLICY

from ..project import Project
from ..report import Report

TIERS = ["R0", "R1", "R2", "R3"]
TIER_RULES = [
    ("R0", "mutation", False),
    ("R2", "human_review", True),
    ("R3", "human_review", True),
    ("R3", "human_authorization", True),
]
PROHIBITIONS = ["read-production-secrets", "direct-production-deploy", "self-authorize-R3"]


def check(project: Project, report: Report) -> bool:
    if not (policy := project.document(POLICY)):
        return False
    with report.catch_errors():
        tiers = policy.child("risk_tiers")
        if sorted(tiers.value) != TIERS:
            report.fail(POLICY, f"`risk_tiers` must be exactly R0 to R3, and has {', '.join(tiers.value) or 'none'}")
        for tier, key, expected in TIER_RULES:
            if tier in tiers.value and tiers.child(tier).value.get(key) is not expected:
                report.fail(POLICY, f"`risk_tiers.{tier}.{key}` must be {str(expected).lower()}")
    with report.catch_errors():
        forbidden = policy.strings("forbidden_by_default")
        report.fail_each(POLICY, [f"`forbidden_by_default` lacks `{it}`" for it in PROHIBITIONS if it not in forbidden])
    with report.catch_errors():
        if policy.child("execution_isolation").value.get("parallel_mutation") != "dedicated-worktree":
            report.fail(POLICY, "`execution_isolation.parallel_mutation` must be `dedicated-worktree`")
    repository = policy.child("repository")
    for holder, key in [(repository, "project_capsule_root"), (repository, "tool_root"), (policy, "tool_inventory")]:
        if (path := holder.optional(key, str)) is not None and not project.exists(path):
            report.fail(POLICY, f"`{holder.name(key)}` names `{path}`, which does not exist")
    return True
