"""Splits a shell script into commands, well enough to see their programs, paths and addresses."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skipped>[ \t]+|[\\`]\n|(?<![^\s;&|(])\#[^\n]*|\d*>&\d+)
      | (?P<operator>\|\||&&|\|&?|[$<]\(|[;&\n()`])
      | (?P<word>(?:\$\{\{.*?\}\}|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|(?![$<]\()[^\s;&|()`])+)""",
    re.VERBOSE | re.DOTALL,
)
# `\` and a line end join two lines, even in the middle of a word.
_QUOTING = re.compile(r"""\\\n|['"]""")


class Command(NamedTuple):
    words: list[str]
    line: int
    """Counted from 0."""
    after: str
    """The operator before it, such as `|` or `$(`."""


def commands_of(script: str) -> list[Command]:
    """The commands, without quotes or comments."""
    commands: list[Command] = []
    operator, line = "\n", 0
    for token in _TOKEN.finditer(script):
        if token["word"]:
            if operator:
                commands.append(Command([], line, operator))
            commands[-1].words.append(_QUOTING.sub("", token["word"]))
            operator = ""
        # A pipe at the end of a line goes on in the next.
        elif token["operator"] and not (operator.startswith("|") and token["operator"] in ("\n", "(")):
            operator = token["operator"]
        line += token[0].count("\n")
    return commands
