"""A capsule's `repository` is a Git URL without credentials, and is not a remote of this repository."""

import re

from ..capsules import capsules, contract_of
from ..project import Project
from ..report import Report

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:(?P<user>[^/\s]*)@)?(?P<host>[\w.-]+)(?::\d+)?/(?P<path>[^\s?#]+)")
_SCP = re.compile(r"(?P<scheme>)(?:(?P<user>[^/\s]+)@)?(?P<host>\w[\w.-]+):(?!//)(?P<path>[^\s?#:]+)")


def check(project: Project, report: Report) -> bool:
    has_input = False
    for path in map(contract_of, capsules(project)):
        with report.catch_errors(path):
            contract = project.document(path)
            if contract and (url := contract.optional("repository", str)) is not None:
                has_input = True
                # No message quotes the address, which may hold a password.
                report.fail_each(path, [f"`repository` {fault}" for fault in _faults(project, url)])
    return has_input


def _parse(url: str) -> re.Match[str] | None:
    return _URL.fullmatch(url) or _SCP.fullmatch(url)


def _host_and_path(url: re.Match[str]) -> tuple[str, str]:
    return url["host"].lower(), url["path"].lower().strip("/").removesuffix(".git")


def _faults(project: Project, text: str) -> list[str]:
    url = _parse(text)
    if not url or url["scheme"].lower() not in ("https", "ssh", ""):
        return ["is not an HTTPS or SSH Git URL"]
    faults = []
    if url["user"] and (":" in url["user"] or url["scheme"].lower() == "https"):
        faults.append("holds credentials")
    for name, remote in _remotes(project):
        if (other := _parse(remote)) and _host_and_path(other) == _host_and_path(url):
            faults.append(f"is this repository's own remote `{name}`")
    return faults


def _remotes(project: Project) -> list[tuple[str, str]]:
    if not project.git.top:
        return []
    # `git config` gives the URLs as they are written, and `git remote` as `insteadOf` rewrites them.
    written = project.git.attempt("config", "--get-regexp", r"^remote\..*\.(push)?url$").stdout
    lines = (written + project.git.run("remote", "--verbose")).decode(errors="replace").splitlines()
    pairs = [line.split()[:2] for line in lines if len(line.split()) > 1]
    return [(re.sub(r"^remote\.|\.(push)?url$", "", name), url) for name, url in pairs]
