#!/usr/bin/env python3
"""A provider for `saf gaffer` that needs no model: it adds the intent to NOTES.md.

Gaffer starts it in a worktree, with one JSON request on stdin. It prints one JSON object and exits 0.
"""

import json
import sys
from typing import Any

NOTES = "NOTES.md"


def plan(request: dict[str, Any]) -> dict[str, Any]:
    scope = f"{request['capsule']['path']}/{NOTES}" if request["capsule"] else NOTES
    return {"items": [{"id": "note", "objective": request["intent"], "scopes": [scope]}]}


def work(request: dict[str, Any]) -> dict[str, Any]:
    item = request["item"]
    with open(item["scopes"][0], "a", encoding="utf-8") as notes:
        notes.write(f"- {item['objective']}\n")
    return {"status": "complete", "summary": "Added a note"}


def review(request: dict[str, Any]) -> dict[str, Any]:
    return {"verdict": "SHIP" if NOTES in request["diff"] else "RETHINK"}


if __name__ == "__main__":
    given = json.load(sys.stdin.buffer)
    print(json.dumps({"planner": plan, "worker": work, "reviewer": review}[given["role"]](given)))
