"""Each standalone tool stands on its own."""

import os
import posixpath

from ..capsules import CONTRACT, marked_below, tool_root
from ..independence import check_independence
from ..project import Project
from ..report import Report


def check(project: Project, report: Report) -> bool:
    listed = [posixpath.normpath(path) for path in project.settings.standalone_tools]
    tools = dict.fromkeys(listed + marked_below(project, tool_root(project)))
    for tool in tools:
        if os.path.lexists(project.at(f"{tool}/{CONTRACT}")):
            check_independence(project, tool, tool, report)
        else:
            report.fail(f"{tool}/{CONTRACT}", "`checks.standalone_tools` lists this tool, and it has no contract")
    return bool(tools)
