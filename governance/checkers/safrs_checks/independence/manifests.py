"""Checks that the paths in `Cargo.toml` and `pyproject.toml` stay inside the capsule."""

import re

from ..documents import Fields, from_toml
from ..yaml_files import members_in
from .boundary import Boundary

# `name @ file:../x`, `-e ../x`, and the ways in which build tools spell the project's own directory.
_REQUIREMENT = re.compile(
    r"(?:(?:-e\s+)?[\w.-]+\s*(?:\[[^\]]*\]\s*)?@\s*|-e\s+)(?:file:/*\$\{PROJECT_ROOT\}/|\{root:uri\}/|file:(?://)?|(?=\.\.?/|/))(\S+)"
)


def check_file(boundary: Boundary, path: str, name: str) -> None:
    if name not in ("Cargo.toml", "pyproject.toml") or not (manifest := boundary.project.document(path, from_toml)):
        return
    # Only build settings are checked: in the settings of other tools, `path` may mean anything.
    for key, value in members_in(_build_settings(manifest)):
        if key == "workspace" and value is True:
            files = (boundary.project.document(f"{directory}/{name}", from_toml) for directory in boundary.above(path))
            if not any(file and _is_workspace(file) for file in files):
                boundary.fail(path, "`workspace = true`", "the capsule has no workspace of its own")
        elif isinstance(value, str) and key in ("path", "workspace", "members", "readme", "license-file", "build"):
            boundary.check_path(path, f"`{key}`", value)
        elif isinstance(value, str) and (requirement := _REQUIREMENT.match(value)):
            boundary.check_path(path, "a dependency", requirement[1])


def _build_settings(manifest: Fields) -> list[object]:
    tools, project = manifest.child("tool").value, manifest.child("project").value
    packagers = [tools.get(name) for name in ("uv", "poetry", "pdm", "hatch", "pixi", "rye")]
    cargo = [
        {key: value for key, value in manifest.child(top).value.items() if key != "metadata"}
        for top in ("package", "workspace")
    ]
    rest = [value for key, value in manifest.value.items() if key not in ("tool", "project", "package", "workspace")]
    return [project.get("dependencies"), project.get("optional-dependencies"), *packagers, *cargo, *rest]


def _is_workspace(manifest: Fields) -> bool:
    return "workspace" in manifest.value or "workspace" in manifest.child("tool").child("uv").value
