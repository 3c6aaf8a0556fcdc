"""Splits a shell script into commands, well enough to see their programs, paths and addresses."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skipped>[ \t]+|[\\`]\n|(?<![^\s;&|(])\#[^\n]*|\d*>&\d+)
      | (?P<operator>\|\||&&|\|&?|[$<]\(|[;&\n()`])
      | (?P<heredoc>(?<!<)<<-?[ \t]*(?P<quote>['"\\]?)(?P<end>[A-Za-z_][\w-]*)['"]?)
      | (?P<word>(?:\$\{\{(?:(?!\$\{\{).)*?\}\}|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|<<<|(?![$<]\(|<<-?[ \t]*['"\\]?[A-Za-z_])[^\s;&|()`])+)""",
    re.VERBOSE | re.DOTALL,
)
# `\` and a line end join two lines, even in the middle of a word.
_QUOTING = re.compile(r"""\\\n|['"]""")
_SINGLE_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*")|'[^']*'""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\\.|\$\(((?:[^()]|\([^()]*\))*)\)|`([^`]*)`")
# A here-document is a script if it goes to a shell, `ssh` or a `.sh` file. Others are text, such as release notes.
_TAKES_SCRIPT = re.compile(r"\b(ba|da|z|k|s|pw)?sh\b|[Dd]ocker")


class Command(NamedTuple):
    words: list[str]
    line: int
    """Counted from 0."""
    after: str
    """The operator before it, such as `|` or `$(`."""
    inner: list[tuple[int, str]]
    """The substitutions inside quotes and here-documents, each with the index of its word."""

    def add(self, word: str, expanded: str) -> None:
        scripts = (found[1] or found[2] for found in _SUBSTITUTION.finditer(expanded))
        self.inner.extend((len(self.words), script) for script in scripts if script)
        self.words.append(word)


def commands_of(script: str, depth: int = 0) -> list[Command]:
    """The commands, without quotes or comments."""
    commands: list[Command] = []
    heredocs: list[re.Match[str]] = []
    operator, line, position = "\n", 0, 0
    while token := _TOKEN.search(script, position):
        position = token.end()
        line += token[0].count("\n")
        if word := token["word"]:
            if operator:
                commands.append(Command([], line - word.count("\n"), operator, []))
            commands[-1].add(_QUOTING.sub("", word), _SINGLE_QUOTED.sub(r"\1", word) if " " in word else "")
            operator = ""
        elif token["heredoc"] and commands:
            heredocs.append(token)
        # A pipe at the end of a line goes on in the next.
        elif token["operator"] and not (operator.startswith("|") and token["operator"] in ("\n", "(")):
            operator = token["operator"]
        while heredocs and token["operator"] == "\n":
            opening = heredocs.pop(0)
            # Without an end it was a shift, or text of another language.
            if not (end := re.compile(rf"(?m)^[ \t]*{opening['end']}$").search(script, position)):
                continue
            body = script[position : end.start()]
            if depth < 8 and _TAKES_SCRIPT.search(script, script.rfind("\n", 0, opening.start()) + 1, token.start()):
                commands += [it._replace(line=line + it.line) for it in commands_of(body, depth + 1)]
            else:
                commands.append(Command(["<<"], line, "\n", []))
                commands[-1].add(body, "" if opening["quote"] else body)
            line, position = line + body.count("\n"), end.end()
    return commands
