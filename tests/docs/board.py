"""Draws docs/board.svg: sets up a scene with real commands and hook payloads, and turns `saf board` into a picture.

Usage: python3 tests/docs/board.py PATH-TO-SAF
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from html import escape
from pathlib import Path

PICTURE = Path(__file__).parents[2] / "docs" / "board.svg"
CELL, ROW, MARGIN = 8.4, 20, 20
# The picture has a background of its own, so it reads the same on a light page and a dark one.
BACKGROUND, BORDER, TEXT, DIM = "#161b22", "#3d444d", "#e6edf3", "#9198a1"
COLOURS = {"31": "#ff7b72", "32": "#56d364", "33": "#e3b341", "36": "#56d4dd"}
FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
FILES = ["README.md", "docs/api.md", "src/cart.py", "src/orders.py", "src/search.py", "tests/test_orders.py"]


class Scene:
    def __init__(self, root, saf):
        self.root = root
        path = f"{saf.parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = {"PATH": path, "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}

    def run(self, directory, command, status=0, stdin=""):
        done = subprocess.run(
            command,
            shell=True,
            check=False,
            cwd=self.root / directory,
            env=self.environment,
            input=stdin,
            text=True,
            capture_output=True,
        )
        if done.returncode != status:
            sys.exit(f"`{command}` ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def write(self, directory, path, text):
        file = self.root / directory / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


class Agent:
    """Calls the guard around each command, as Claude Code and Codex do."""

    def __init__(self, scene, client, branch, flags=""):
        self.scene, self.client, self.directory = scene, client, f"shop.{branch}"
        scene.run("shop", f"saf start {branch} {flags}")

    def request(self, command):
        """Puts a command to the guard without running it. Returns the call, and the guard's answer."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": str(uuid.uuid4())}
        return call, self.hook("PreToolUse", call)

    def run(self, command, status=0):
        call, answer = self.request(command)
        if '"deny"' in answer:
            sys.exit(f"The guard refused `{command}`: {answer}")
        self.scene.run(self.directory, command, status)
        self.hook("PostToolUse", {**call, "tool_response": {}})

    def edit(self, path, lines):
        self.run(f"perl -pi -e 's/old/{self.directory}/ if {lines[0]}..{lines[1]}' {path}")

    def hook(self, event, call):
        cwd = str(self.scene.root / self.directory)
        payload = {"hook_event_name": event, "session_id": self.directory, "cwd": cwd, **call}
        return self.scene.run(self.directory, f"saf guard --agent {self.client}", stdin=json.dumps(payload))


def set_up(scene):
    scene.run("", "git init -q --bare -b main origin.git && git clone -q origin.git shop")
    scene.run("shop", "git config user.name you && git config user.email you@example.com")
    for path in FILES:
        scene.write("shop", path, "".join(f"# old line {number}\n" for number in range(60)))
    scene.run("shop", "saf init --solo --agent claude --agent codex")
    scene.run("shop", "git add . && git commit -qm Start && git push -qu origin main")

    paging = Agent(scene, "claude", "paging")
    search = Agent(scene, "codex", "search")
    tax = Agent(scene, "claude", "tax", "--scope migrations/")
    release = Agent(scene, "codex", "release")
    typos = Agent(scene, "claude", "typos")

    typos.edit("README.md", (3, 4))
    typos.run("git commit -qam 'Correct typos' && saf land")
    scene.run("shop", "git pull -q")
    tax.run("mkdir migrations && echo 'ALTER TABLE orders ADD tax INTEGER;' > migrations/0002_tax.sql")
    tax.run("git add migrations && git commit -qm 'Add tax'")
    tax.run("saf land", status=1)
    release.edit("docs/api.md", (1, 1))
    release.run("git commit -qam 'Release 2.0'")
    release.request("npm publish")
    # So that the times differ, as they do in real work.
    time.sleep(8)
    search.edit("src/search.py", (5, 30))
    search.edit("src/orders.py", (12, 14))
    time.sleep(3)
    paging.edit("tests/test_orders.py", (20, 40))
    paging.run("git commit -qam 'Test paging'")
    paging.edit("src/orders.py", (10, 13))


def spans(line):
    """Yields the column, the text and the style codes of each word. Placing each word keeps the columns in any font."""
    column, codes = 0, set()
    for index, part in enumerate(re.split(r"\x1b\[([\d;]*)m", line)):
        if index % 2:
            codes = set() if part in ("", "0") else codes | set(part.split(";"))
            continue
        for word in re.finditer(r"\S+", part):
            yield column + word.start(), word.group(), codes
        column += len(part)


def draw(output):
    rows = [list(spans(line)) for line in output.splitlines()]
    columns = max(column + len(text) for row in rows for column, text, _ in row)
    width, height = round(columns * CELL) + 2 * MARGIN, len(rows) * ROW + 2 * MARGIN
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    frame = f'x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONTS}" font-size="14" fill="{TEXT}">',
        "<title>saf board: what needs you, what each agent is doing, and what will conflict</title>",
        f'<rect {frame} fill="{BACKGROUND}" stroke="{BORDER}"/>',
    ]
    for number, row in enumerate(rows):
        words = ""
        for column, text, codes in row:
            colour = next((COLOURS[code] for code in codes if code in COLOURS), DIM if "2" in codes else None)
            style = (f' fill="{colour}"' if colour else "") + (' font-weight="bold"' if "1" in codes else "")
            words += f'<tspan x="{MARGIN + column * CELL:.1f}"{style}>{escape(text)}</tspan> '
        if words:
            parts.append(f'<text y="{MARGIN + number * ROW + 14}">{words.rstrip()}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main(saf):
    with tempfile.TemporaryDirectory() as root:
        scene = Scene(Path(root).resolve(), Path(saf).resolve())
        set_up(scene)
        board = scene.run("shop", "CLICOLOR_FORCE=1 saf board")
        if scene.root.name in board:
            sys.exit(f"The board names the temporary directory:\n{board}")
    PICTURE.write_text(draw(f"\x1b[2m$\x1b[0m saf board\n\n{board}"), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
