"""Every tool is described in full, and the network is denied by default."""

from ..documents import Fields
from ..project import Project
from ..report import InputInvalid, Report

INVENTORY = ".safrs/tool-inventory.json"
NETWORK_DEFAULT = "deny-unless-task-authorized"
TEXTS = ["id", "owner", "purpose", "data_scope", "authentication", "provenance", "review_status"]
LISTS = ["allowed_operations", "network_endpoints"]


def check(project: Project, report: Report) -> bool:
    if not (inventory := project.document(INVENTORY)):
        report.fail_each(INVENTORY, [f"the required tool `{id}` is absent" for id in project.settings.required_tools])
        return False
    if inventory.value.get("default_network_policy") != NETWORK_DEFAULT:
        report.fail(INVENTORY, f"`default_network_policy` must be `{NETWORK_DEFAULT}`")
    ids: list[object] = []
    for tool in inventory.children("tools"):
        report.fail_each(INVENTORY, [fault for key in TEXTS + LISTS if (fault := _fault_of(tool, key))])
        if tool.value.get("review_status", "APPROVED") not in ("APPROVED", "RESTRICTED", "DISABLED"):
            report.fail(INVENTORY, f"`{tool.name('review_status')}` must be APPROVED, RESTRICTED or DISABLED")
        if (id := tool.value.get("id")) and id in ids:
            report.fail(INVENTORY, f"the id `{id}` is a duplicate")
        ids.append(id)
    absent = [id for id in project.settings.required_tools if id not in ids]
    report.fail_each(INVENTORY, [f"the required tool `{id}` is absent" for id in absent])
    return True


def _fault_of(tool: Fields, key: str) -> str | None:
    try:
        if key in LISTS:
            tool.required(key, list)
            tool.strings(key)
        elif not tool.required(key, str).strip():
            return f"`{tool.name(key)}` is empty"
    except InputInvalid as fault:
        return str(fault)
    return None


def enabled_hosts(project: Project) -> set[str] | None:
    """The hosts of the tools that are not disabled; `None` without an inventory."""
    if not (inventory := project.document(INVENTORY)):
        return None
    enabled = [tool for tool in inventory.children("tools") if tool.value.get("review_status") != "DISABLED"]
    return {host.lower() for tool in enabled for host in tool.strings("network_endpoints")}
