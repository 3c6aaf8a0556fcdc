"""Whether a capsule or a tool would still work if it were moved out of the repository."""

import os
import posixpath

from safrs_canon import verify_capsule_contract

from ..capsules import contract_of
from ..documents import Fields
from ..project import Project
from ..report import Report
from . import docker, manifests, node
from .boundary import Boundary


def check_independence(project: Project, directory: str, expected_id: str, report: Report) -> None:
    boundary, path = Boundary(project, directory, report), contract_of(directory)
    if os.path.realpath(project.at(path)) != os.path.join(os.path.realpath(project.root), os.path.normpath(path)):
        report.fail(path, "the contract, or a directory above it, is a symbolic link")
        return
    with report.catch_errors(path):
        if contract := project.document(path):
            _check_contract(boundary, contract, expected_id)
    for path in boundary.files:
        with report.catch_errors(path):
            if os.path.islink(project.at(path)):
                boundary.check_link(path)
            else:
                for kind in (node, manifests, docker):
                    kind.check_file(boundary, path, posixpath.basename(path))


def _check_contract(boundary: Boundary, contract: Fields, expected_id: str) -> None:
    path = contract.path
    version, id, risk = (
        contract.required("schemaVersion", int),
        contract.required("id", str),
        contract.optional("risk", str),
    )
    boundary.report.fail_each(path, verify_capsule_contract(version, id, risk, expected_id))
    for key in ("artifacts", "mutableStatePaths"):
        for target in contract.strings(key):
            boundary.check_path(path, f"`{key}`", target)
    commands = contract.child("commands")
    for command in map(commands.child, commands.value):
        if (program := command.optional("program", str)) is not None:
            boundary.check_script(path, f"`{command.name('program')}`", program)
            for argument in command.strings("args"):
                boundary.check_argument(path, f"`{command.name('args')}`", argument)
