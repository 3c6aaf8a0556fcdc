"""Reads the scripts in workflows and packages with saf's shell parser.

They are not always POSIX shell: they may hold GitHub's `${{ }}`, Windows paths, or PowerShell. Those are hidden from
the parser, or put into a form that it can read.
"""

import re
from typing import NamedTuple

from safrs_canon import split_commands

# A GitHub expression, or a backslash that separates the names in a Windows path.
_NOT_SHELL = re.compile(r"\$\{\{(?:(?!\$\{\{).)*?\}\}|\\(?=[\w.])|(?<=\.\.)\\(?![\"'\n])")
_PLACEHOLDER = re.compile(r"__hidden_\d+__")
_POWERSHELL_CONTINUATION = re.compile(r"(?<= )`\n")
# Where text that does not parse is cut, one after the other: at line ends, at `;`, and at brackets and quotes.
_CUTS = [re.compile(pattern) for pattern in (r"(?<![\\|])\n", ";", r"""[(){}'"]""")]


class Command(NamedTuple):
    """A `SimpleCommand` of `safrs_canon`, which describes the fields."""

    line: int
    is_piped: bool
    words: list[str]
    heredocs: list[str]
    outputs: list[str]
    other_words: list[str]
    substitutions: list[tuple[int | None, str]]


def commands_of(script: str) -> list[Command]:
    """The commands, without quotes or comments."""
    return _commands(_POWERSHELL_CONTINUATION.sub("\\\\\n", script), 0, _CUTS)


def _commands(text: str, line: int, cuts: list[re.Pattern[str]]) -> list[Command]:
    """If the parser skips some of the text, its pieces are tried too, so that no command is missed."""
    commands, is_partial = _split(text, line)
    if not (is_partial and cuts):
        return commands
    known, tried, start = set(map(repr, commands)), set(), 0
    for end in [*(cut.start() for cut in cuts[0].finditer(text)), len(text)]:
        piece = text[start:end]
        if (line, piece) not in tried:
            tried.add((line, piece))
            found = _commands(piece, line, cuts[1:])
            # All of them or none, since a pipe is read from their order.
            if not known.issuperset(map(repr, found)):
                commands += found
        line, start = line + text.count("\n", start, end + 1), end + 1
    return commands


def _split(script: str, first_line: int) -> tuple[list[Command], bool]:
    """The commands that the parser finds, and whether it had to skip some of the text."""
    hidden: dict[str, str] = {}

    def hide(found: re.Match[str]) -> str:
        placeholder = f"__hidden_{len(hidden)}__"
        hidden[placeholder] = found[0]
        return placeholder

    def restore(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: hidden.get(found[0], found[0]), text)

    split = split_commands(_NOT_SHELL.sub(hide, script))
    commands = [
        Command(
            first_line + command["line"],
            command["is_piped"],
            list(map(restore, command["words"])),
            list(map(restore, command["heredocs"])),
            list(map(restore, command["outputs"])),
            list(map(restore, command["other_words"])),
            [(inner["word"], restore(inner["script"])) for inner in command["substitutions"]],
        )
        for command in split["commands"]
    ]
    return commands, split["is_partial"]
