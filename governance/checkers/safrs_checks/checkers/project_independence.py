"""Each capsule would still work if it were moved out of the repository."""

import posixpath

from ..capsules import capsule_root, capsules
from ..independence import check_independence
from ..project import Project
from ..report import Report


def check(project: Project, report: Report) -> bool:
    found = capsules(project)
    for capsule in found:
        check_independence(project, capsule, posixpath.relpath(capsule, capsule_root(project)), report)
    return bool(found)
