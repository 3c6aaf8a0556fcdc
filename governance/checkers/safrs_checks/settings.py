"""`checks` in `.safrs/saf.json`."""

from .checkers import NAMES
from .documents import Fields
from .report import InputInvalid

SAF_JSON = ".safrs/saf.json"


class Settings:
    def __init__(self, saf_json: Fields | None) -> None:
        checks = (saf_json or Fields(SAF_JSON, {})).child("checks")

        def strings(key: str, *default: str) -> list[str]:
            return checks.strings(key) if key in checks.value else list(default)

        self.require = strings("require")
        self.required_paths = strings("required_paths")
        self.forbidden_paths = strings("forbidden_paths")
        self.capsule_paths = strings("capsule_paths")
        self.required_tools = strings("required_tools")
        self.routing_references = strings("routing_references")
        self.standalone_tools = strings("standalone_tools")
        self.handoff = checks.optional("handoff", str) or ".agents/HANDOFF.md"
        self.memory = strings("memory", ".agents/**")
        self.boards = strings("boards", ".agents/PROGRESS.md", "docs/plans/active/**")
        self.contents_write = strings("contents_write", ".github/workflows/safrs-task-control.yml")

        faults = [_unknown(key, list(vars(self))) for key in checks.value if key not in vars(self)]
        faults += [f"`checks.require` names no checker `{name}`" for name in self.require if name not in NAMES]
        if faults:
            raise InputInvalid(SAF_JSON, "; ".join(faults))


def _unknown(key: str, known: list[str]) -> str:
    # Imported here, so that a run without this error does not pay for the import.
    from difflib import get_close_matches

    hints = [f"; did you mean `{meant}`?" for meant in get_close_matches(key.lower(), known, n=1)]
    return f"`checks.{key}` is not a setting{''.join(hints)}"
