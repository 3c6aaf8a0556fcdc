"""A capsule's own repository is a real address, and not this repository."""

import re

from ..capsules import CONTRACT, capsules
from ..project import Project
from ..report import Report

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:(?P<user>[^/\s]*)@)?(?P<host>[\w.-]+)(?::\d+)?/(?P<path>[^\s?#]+)")
_SCP = re.compile(r"(?P<scheme>)(?:(?P<user>[^/\s]+)@)?(?P<host>\w[\w.-]+):(?!//)(?P<path>[^\s?#:]+)")


def check(project: Project, report: Report) -> bool:
    has_input = False
    for path in (f"{capsule}/{CONTRACT}" for capsule in capsules(project)):
        with report.going_on(path):
            contract = project.document(path)
            if contract and (url := contract.optional("repository", str)) is not None:
                has_input = True
                # No message quotes the address, which may hold a password.
                report.fail_each(path, [f"`repository` {fault}" for fault in _faults(project, url)])
    return has_input


def _parse(url: str) -> re.Match[str] | None:
    return _URL.fullmatch(url) or _SCP.fullmatch(url)


def _place(url: re.Match[str]) -> tuple[str, str]:
    return url["host"].lower(), url["path"].lower().strip("/").removesuffix(".git")


def _faults(project: Project, text: str) -> list[str]:
    url = _parse(text)
    if not url or url["scheme"].lower() not in ("https", "ssh", ""):
        return ["is not an HTTPS or SSH Git URL"]
    faults = []
    if url["user"] and (":" in url["user"] or url["scheme"].lower() == "https"):
        faults.append("holds credentials")
    for name, remote in _remotes(project):
        if (other := _parse(remote)) and _place(other) == _place(url):
            faults.append(f"is this repository's own remote `{name}`")
    return faults


def _remotes(project: Project) -> list[tuple[str, str]]:
    if not project.git.top:
        return []
    # As they are written, and as `insteadOf` rewrites them.
    written = project.git.attempt("config", "--get-regexp", r"^remote\..*\.(push)?url$").stdout
    lines = (written + project.git.run("remote", "--verbose")).decode(errors="replace").splitlines()
    pairs = [line.split()[:2] for line in lines if len(line.split()) > 1]
    return [(re.sub(r"^remote\.|\.(push)?url$", "", name), url) for name, url in pairs]
