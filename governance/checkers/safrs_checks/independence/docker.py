"""Checks that Dockerfiles and Compose files build only from inside the capsule."""

import posixpath
import re

from ..yaml_files import from_yaml, members_in
from .boundary import Boundary

_DOCKERFILE = re.compile(
    r"(docker|container)file(\.(?!([\w.-]+\.)?(dockerignore|md|py|rs|go|rb|[jt]sx?|json|ya?ml)$)[\w.-]+)?|.+\.dockerfile",
    re.IGNORECASE,
)
_COMPOSE = re.compile(r"(docker-)?compose([.-][\w.-]+)?\.ya?ml")
_HEREDOC = re.compile(r"""(<<-?["']?([A-Za-z_]\w*)\b.*)\n(?:.*\n)*?\t*\2$""", re.MULTILINE)
_COPY = re.compile(r"^[ \t]*(?:ONBUILD\s+)?(COPY|ADD)((?:[ \t]+--\S+)*)[ \t]+(.+)", re.IGNORECASE | re.MULTILINE)


def check_file(boundary: Boundary, path: str, name: str) -> None:
    if _COMPOSE.fullmatch(name) and (compose := boundary.project.document(path, from_yaml)):
        services = compose.child("services")
        for service in map(services.child, services.value):
            _check_build(boundary, path, f"`{service.name('build')}`", service.value.get("build"))
    elif _DOCKERFILE.fullmatch(name):
        text = re.sub(r"(?m)^[ \t]*#.*\n", "", boundary.project.text(path) or "")
        text = _HEREDOC.sub(r"\1", text)
        for instruction, flags, operands in _COPY.findall(re.sub(r"\\[ \t]*\n", " ", text)):
            words = re.findall(r'"([^"]*)"', operands) if operands.startswith("[") else operands.split()
            for source in words[:-1] if "--from" not in flags else []:
                _check_source(boundary, path, f"`{instruction}`", source.strip('"').lstrip("/"))


def _check_build(boundary: Boundary, path: str, what: str, build: object) -> None:
    options = build if isinstance(build, dict) else {"context": build}
    for _, context in members_in([options.get("context"), options.get("additional_contexts")]):
        if isinstance(context, str) and "://" not in context:
            boundary.check_path(path, what, re.sub(r"\$\{\w+:?-([^{}]*)\}", r"\1", context).split("=")[-1])
    if isinstance(dockerfile := options.get("dockerfile"), str):
        boundary.check_path(path, what, posixpath.join(str(options.get("context", ".")), dockerfile))


def _check_source(boundary: Boundary, path: str, what: str, source: str) -> None:
    if "://" in source or source.startswith("<<"):
        return
    boundary.check_path(path, what, source)
    # If the source is at the repository's top and not in the capsule, the build's context must be that top.
    project, plain = boundary.project, posixpath.normpath(source)
    is_own = any(project.exists(f"{directory}/{plain}") for directory in boundary.above(path))
    if not is_own and any(file == plain or file.startswith(f"{plain}/") for file in project.files):
        boundary.fail(path, what, source)
