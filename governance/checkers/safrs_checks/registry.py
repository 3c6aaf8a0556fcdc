"""Reads `.safrs/document-registry.json`, which lists the documents and says which an agent must read."""

from .documents import Fields

REGISTRY = ".safrs/document-registry.json"
NORMATIVITY = ["MUST", "SHOULD", "MAY"]


class Entry:
    def __init__(self, fields: Fields) -> None:
        self.id = fields.required("id", str)
        self.path = fields.required("path", str)
        self.type = fields.required("type", str)
        self.status = fields.required("status", str)
        self.normativity = fields.optional("normativity", str)
        self.scope = fields.optional("scope", str)
        self.read_order = fields.optional("read_order", int)
        self.superseded_by = fields.optional("superseded_by", str)
