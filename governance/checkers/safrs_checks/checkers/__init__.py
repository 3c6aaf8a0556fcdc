"""One module for each checker. Its `check(project, report)` returns whether it had any input."""

NAMES = (
    "policy",
    "automation_policy",
    "tool_inventory",
    "actions_pinning",
    "docs",
    "routing",
    "topology",
    "task_contract",
    "approval_evidence",
    "lifecycle",
    "task_ownership",
    "sensitive_changes",
    "handoff",
    "status_claims",
    "project_independence",
    "tool_independence",
    "capsule_remotes",
)
