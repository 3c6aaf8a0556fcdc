"""Each standalone tool would still work if it were moved out of the repository."""

import os
import posixpath

from ..capsules import capsules_below, contract_of, tool_root
from ..independence import check_independence
from ..project import Project
from ..report import Report


def check(project: Project, report: Report) -> bool:
    listed = [posixpath.normpath(path) for path in project.settings.standalone_tools]
    tools = dict.fromkeys(listed + capsules_below(project, tool_root(project)))
    for tool in tools:
        if os.path.lexists(project.at(contract_of(tool))):
            check_independence(project, tool, tool, report)
        else:
            report.fail(contract_of(tool), "`checks.standalone_tools` lists this tool, and it has no contract")
    return bool(tools)
