"""Reads JSON and TOML, and says where a document does not have the expected shape."""

import json
import re
import sys
from typing import Any, TypeVar

from .report import InputInvalid

T = TypeVar("T")

KINDS: dict[type, str] = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


def decode(path: str, content: bytes) -> str:
    """The text of a file, without a byte order mark and with plain line ends."""
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InputInvalid(path, f"byte {error.start} is not UTF-8") from None


class Fields:
    """An object in a file, at `place` in it. A field of the wrong type raises `InputInvalid`."""

    def __init__(self, path: str, value: object, place: str = "") -> None:
        if not isinstance(value, dict):
            raise InputInvalid(path, f"`{place}` must be an object" if place else "expected an object")
        self.path = path
        self.value: dict[str, Any] = value
        self.place = place

    def name(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def optional(self, key: str, kind: type[T]) -> T | None:
        return None if self.value.get(key) is None else self.required(key, kind)

    def required(self, key: str, kind: type[T]) -> T:
        found = self.value.get(key)
        if not isinstance(found, kind) or (kind is int and isinstance(found, bool)):
            fault = "must be" if key in self.value else "is missing; expected"
            raise InputInvalid(self.path, f"`{self.name(key)}` {fault} {KINDS[kind]}")
        return found

    def strings(self, key: str) -> list[str]:
        items = self.optional(key, list) or []
        if not all(isinstance(item, str) for item in items):
            raise InputInvalid(self.path, f"`{self.name(key)}` must be a list of strings")
        return items

    def child(self, key: str) -> "Fields":
        """An object that may be absent, and is then empty."""
        return Fields(self.path, self.optional(key, dict) or {}, self.name(key))

    def children(self, key: str) -> list["Fields"]:
        items = enumerate(self.required(key, list))
        return [Fields(self.path, item, f"{self.name(key)}[{index}]") for index, item in items]


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key `{key}` appears twice")
        members[key] = value
    return members


def _refuse(constant: str) -> None:
    raise ValueError(f"`{constant}` is not JSON")


def from_json(path: str, text: str) -> Fields:
    """Reads a settings file. It may hold fractions, which `parse_json` would refuse."""
    try:
        return Fields(path, json.loads(text, object_pairs_hook=_without_duplicates, parse_constant=_refuse))
    except (ValueError, RecursionError) as error:
        raise InputInvalid(path, f"it is not valid JSON: {error}") from None


def from_commented_json(path: str, text: str) -> Fields:
    """Reads TypeScript's JSON, which has comments and trailing commas."""
    string = r'("(?:[^"\\\n]|\\.)*")'
    text = re.sub(
        string + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)", lambda found: found[1] or "\n" * found[0].count("\n"), text
    )
    return from_json(path, re.sub(string + r"|,(?=\s*[\]}])", lambda found: found[1] or "", text).strip() or "{}")


def from_toml(path: str, text: str) -> Fields:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return Fields(path, tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputInvalid(path, f"it is not valid TOML: {error}") from None
