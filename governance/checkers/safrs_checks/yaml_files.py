"""Reads YAML as GitHub and Compose do: every scalar is text, so the key `on` does not become `True`."""

from collections.abc import Iterator
from typing import Any

from .documents import Fields
from .report import InputInvalid

MAX_DEPTH = 128
MAX_NODES = 1_000_000


class Scalar(str):
    """Text, and the line that it starts on."""

    line = 0


def line_of(text: str) -> int:
    return text.line if isinstance(text, Scalar) else 0


def from_yaml(path: str, text: str) -> Fields:
    # Imported here: that takes as long as starting Python, and most repositories have no YAML to check.
    import yaml

    # PyYAML's own loader recurses in C without a limit, and lets a repeated key hide the first.
    events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    anchors: dict[str, tuple[Any, int]] = {}
    nodes = 0

    def build(event: Any, depth: int) -> Any:
        nonlocal nodes
        line, before = event.start_mark.line + 1, nodes
        nodes += 1
        value: Any
        if depth > MAX_DEPTH or nodes > MAX_NODES:
            raise InputInvalid(path, f"line {line}: it has over {MAX_DEPTH} levels or {MAX_NODES} values")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputInvalid(path, f"line {line}: there is no anchor `{event.anchor}`")
            value, size = anchors[event.anchor]
            nodes += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = Scalar(event.value)
            value.line = line + (event.style in ("|", ">"))
        else:
            items = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                items.append(build(inner, depth + 1))
            value = _mapping(path, line, items) if isinstance(event, yaml.MappingStartEvent) else items
        if event.anchor:
            anchors[event.anchor] = (value, nodes - before)
        return value

    try:
        documents = [build(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.YAMLError as error:
        raise InputInvalid(path, "it is not valid YAML: " + " ".join(str(error).split())) from None
    if len(documents) > 1:
        raise InputInvalid(path, "it holds several YAML documents; expected one")
    return Fields(path, (documents[0] or {}) if documents else {})


def _mapping(path: str, line: int, items: list[Any]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, str) or key in members:
            raise InputInvalid(path, f"line {line}: a key of this mapping is repeated, or is not text")
        members[key] = value
    merged = members.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        members = Fields(path, other, "<<").value | members
    return members


def members_in(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key and value at any depth. A list's items come under the list's key."""
    pending = [("", value)]
    while pending:
        key, inner = pending.pop()
        yield key, inner
        if isinstance(inner, dict):
            pending.extend(reversed(inner.items()))
        elif isinstance(inner, list):
            pending.extend((key, item) for item in reversed(inner))
