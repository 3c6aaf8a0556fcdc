"""Every lease chain verifies, and this worktree's claim agrees with its chain."""

from .. import ledger
from ..project import Project
from ..report import InputInvalid, Report
from ..saf import LEDGER


def check(project: Project, report: Report) -> bool:
    try:
        if not ledger.tasks(project):
            return False
    except InputInvalid as invalid:
        report.fail(invalid.path, str(invalid), fix="saf doctor --repair")
        return True
    problems = ledger.status_problems(project, "LEASE_LOST")
    task = project.saf.ask("status")["task"]
    if task and ledger.has_ended(project, task["task_id"]):
        problems += ledger.status_problems(project, "LEASE_EXPIRED")
    for problem in problems:
        report.fail(LEDGER, f"this worktree's claim disagrees with it: {problem['message']}", fix=problem.get("fix"))
    return True
