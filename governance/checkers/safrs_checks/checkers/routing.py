"""`AGENTS.md` tells agents to read what the registry says they must."""

import os

from ..project import Project
from ..registry import NORMATIVITY, REGISTRY, Entry
from ..report import InputInvalid, Report

AGENTS = "AGENTS.md"
BEGIN = "<!-- SAFRS:ROUTING:BEGIN -->"
END = "<!-- SAFRS:ROUTING:END -->"
FIX = "safrs-check routing --fix"


def check(project: Project, report: Report) -> bool:
    registry = project.document(REGISTRY)
    entries = [Entry(fields) for fields in registry.children("documents")] if registry else []
    if not (lines := _block([entry for entry in entries if entry.normativity is not None])):
        return False
    text = project.text(AGENTS) or ""
    if text.count(BEGIN) != text.count(END) or text.count(BEGIN) > 1 or text.find(END) < text.find(BEGIN):
        raise InputInvalid(AGENTS, f"expected one `{BEGIN}`, and then one `{END}`")
    found = text.partition(BEGIN)[2].partition(END)[0]
    if [line.strip() for line in found.split("\n") if line.strip()] != lines:
        if project.may_fix:
            text = _write(project, lines)
        else:
            report.fail(AGENTS, f"the routing block is {'stale' if BEGIN in text else 'missing'}", fix=FIX)
    absent = [reference for reference in project.settings.routing_references if reference not in text]
    report.fail_each(AGENTS, [f"it does not mention `{reference}`" for reference in absent])
    return True


def _block(entries: list[Entry]) -> list[str]:
    def rank(entry: Entry) -> tuple[int, bool, int, str]:
        if entry.normativity not in NORMATIVITY or entry.scope is None:
            raise InputInvalid(REGISTRY, f"`{entry.id}` needs a `scope`, and MUST, SHOULD or MAY as its `normativity`")
        return NORMATIVITY.index(entry.normativity), entry.read_order is None, entry.read_order or 0, entry.path

    return [f"- {entry.normativity} `{entry.path}` ({entry.scope})" for entry in sorted(entries, key=rank)]


def _write(project: Project, lines: list[str]) -> str:
    """Writes the block, and keeps every other byte. Returns the new text."""
    old = (project.content(AGENTS) or b"").decode()
    newline = "\r\n" if "\r\n" in old else "\n"
    if BEGIN not in old:
        gap = "" if not old else newline if old.endswith("\n") else newline * 2
        old += gap + BEGIN + END + newline
    new = old.partition(BEGIN)[0] + newline.join([BEGIN, *lines, END]) + old.partition(END)[2]
    target = os.path.realpath(project.at(AGENTS))
    if not target.startswith(os.path.join(os.path.realpath(project.root), "")):
        raise InputInvalid(AGENTS, "it is a link that leads out of the repository")
    draft = f"{target}.{os.getpid()}.tmp"
    with open(draft, "xb") as file:
        file.write(new.encode())
    if os.path.exists(target):
        os.chmod(draft, os.stat(target).st_mode)
    os.replace(draft, target)
    return new
