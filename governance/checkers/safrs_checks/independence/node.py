"""Checks that the paths in `package.json`, `pnpm-workspace.yaml` and `tsconfig.json` stay inside the capsule."""

import posixpath
import re

from ..documents import Fields, from_commented_json
from ..yaml_files import from_yaml, members_in
from .boundary import Boundary

_DEPENDENCIES = (
    "dependencies",
    "devDependencies",
    "peerDependencies",
    "optionalDependencies",
    "overrides",
    "resolutions",
    "pnpm",
)
_LOCAL = re.compile(r"(?:(?:git\+)?file:(?://)?|link:|portal:|(?:workspace:)?(?=\.\.?(?:/|$))|(?=/|~/))(.*)")
_PNPM_WORKSPACE = "pnpm-workspace.yaml"


def check_file(boundary: Boundary, path: str, name: str) -> None:
    read = boundary.project.document
    if name == "package.json" and (package := read(path)):
        _check_package(boundary, package)
    elif name == _PNPM_WORKSPACE and (workspace := read(path, from_yaml)):
        _check_paths(boundary, workspace, "packages")
    elif name.startswith("tsconfig") and name.endswith(".json") and (config := read(path, from_commented_json)):
        for key in ("references", "extends", "include", "files"):
            _check_paths(boundary, config, key)
        options = config.child("compilerOptions")
        for key in ("baseUrl", "rootDir", "rootDirs", "outDir", "typeRoots"):
            _check_paths(boundary, options, key)
        base = posixpath.join(posixpath.dirname(path), options.optional("baseUrl", str) or ".")
        _check_paths(boundary, options, "paths", base)


def _check_paths(boundary: Boundary, fields: Fields, key: str, start: str | None = None) -> None:
    for _, target in members_in(fields.value.get(key)):
        if isinstance(target, str):
            boundary.check_path(fields.path, f"`{fields.name(key)}`", target, start)


def _check_package(boundary: Boundary, package: Fields) -> None:
    path, scripts = package.path, package.child("scripts")
    _check_paths(boundary, package, "workspaces")
    # npm's convention for a comment is a key that starts with `//`.
    for name in (name for name in scripts.value if not name.startswith("//")):
        boundary.check_script(path, f"the script `{name}`", scripts.required(name, str))
    for name, version in members_in([package.child(section).value for section in _DEPENDENCIES]):
        what = f"the dependency `{name}`"
        if not isinstance(version, str):
            continue
        if local := _LOCAL.match(version):
            boundary.check_path(path, what, local[1])
        elif version.startswith("catalog:") and not _has_workspace(boundary, path):
            boundary.fail(path, what, version)
        elif version.startswith("workspace:"):
            alias = re.match(r"workspace:(@?[^@]+)@", version)
            if not (_has_workspace(boundary, path) and (alias[1] if alias else name) in _package_names(boundary)):
                boundary.fail(path, what, version)


def _has_workspace(boundary: Boundary, path: str) -> bool:
    project = boundary.project
    for directory in boundary.above(path):
        package = project.document(f"{directory}/package.json")
        if project.exists(f"{directory}/{_PNPM_WORKSPACE}") or (package and "workspaces" in package.value):
            return True
    return False


def _package_names(boundary: Boundary) -> list[object]:
    packages = (boundary.project.document(path) for path in boundary.files if path.endswith("/package.json"))
    return [package.value.get("name") for package in packages if package]
