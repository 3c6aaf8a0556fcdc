"""Finds what a script downloads, and whether it runs that unseen."""

import re
from collections.abc import Iterator

from .scripts import Command, commands_of

_DOWNLOADER = re.compile(r"curl|wget|aria2c|iwr|irm|invoke-webrequest|invoke-restmethod")
_SHELL = re.compile(r"(ba|da|z|k|a|fi|c|tc)?sh|pwsh|powershell|source|\.")
_EVALUATORS = ("eval", "iex", "invoke-expression")
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
# What may stand before a program: a keyword, a wrapper, an option, a duration, an assignment or a variable.
_PREFIX = re.compile(
    r"if|elif|then|else|do|while|until|[!{]|sudo|doas|env|exec|command|time|timeout|retry|nohup|nice|xargs"
    r"|(SIG)?(KILL|TERM|INT)|-.*|\d+[smh]?|\w+=.*|\$\w+|\$\{.*\}",
    re.DOTALL,
)
_RUNS_ELSEWHERE = ("docker", "podman", "kubectl", "ssh", "su", "chroot")
_WEB_CLIENT = re.compile(r"\(New-Object (System\.)?Net\.WebClient\)\.Download(String|File)\(", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_URL = re.compile(r"(?:--url=)?([a-z][a-z0-9+.-]*)://(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)", re.IGNORECASE)
_BARE_ADDRESS = re.compile(
    r"((?:[a-z0-9-]+\.)+(?:[a-z]{2,}(?=(?::\d+)?/)|(?:com|org|net|io|dev)$))",
    re.IGNORECASE,
)
# The word after one of these is a file, a header or a body, and not what is fetched.
_TAKES_VALUE = re.compile(r"--(output\S*|data\S*|json|header|form|proxy|referer)|-(?i:outfile)|\d?>>?")
_SHORT_TAKES_VALUE = {"curl": "odHTFxe", "wget": "oOPe", "aria2c": "od"}
_NO_OPERAND_NEXT = re.compile(r"[-+][a-z]*o|-(?i:executionpolicy)|\d?>>?")


def _program(command: Command) -> tuple[str, list[str]]:
    """The program behind `sudo` and the like, and its arguments."""
    words = command.words
    names = [word.rsplit("/", 1)[-1].lower().removesuffix(".exe") for word in words]
    for index, name in enumerate(names):
        if name in _RUNS_ELSEWHERE:
            for later in range(index + 1, len(words)):
                if names[later] != "." and (_DOWNLOADER.fullmatch(names[later]) or _SHELL.fullmatch(names[later])):
                    return names[later], words[later + 1 :]
        is_user = index and words[index - 1] in ("-u", "-g", "--user")
        if not (is_user or _PREFIX.fullmatch(words[index]) or _PREFIX.fullmatch(name)):
            return name, words[index + 1 :]
    return "", []


def _runs_what_follows(program: str, arguments: list[str]) -> bool:
    """Whether it runs code and has not been given any, so that its input or its next argument is code."""
    is_shell = _SHELL.fullmatch(program)
    if not (is_shell or _INTERPRETER.fullmatch(program)):
        return program in _EVALUATORS
    for before, word in zip(["", *arguments], arguments, strict=False):
        if word in ("-", "/dev/stdin") or (is_shell and re.fullmatch(r"-[a-z]{0,3}[sc][a-z]{0,3}", word)):
            return True
        if word.startswith("-m") or not (re.match(r"[-+<]|\d?>", word) or _NO_OPERAND_NEXT.fullmatch(before)):
            return False
    return True


def _addresses(program: str, arguments: list[str]) -> Iterator[tuple[str, str]]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        takes_value = re.fullmatch(r"-\w+", before) and before[-1] in _SHORT_TAKES_VALUE.get(program, "")
        if not (takes_value or _TAKES_VALUE.fullmatch(before)):
            if url := _URL.match(word):
                yield url[1].lower(), url[2].lower()
            elif bare := _BARE_ADDRESS.match(word):
                yield "http", bare[1].lower()


def _inner_scripts(command: Command, program: str, arguments: list[str]) -> Iterator[tuple[str, bool]]:
    """The scripts in a command's words, and whether the output of each is run."""
    first = len(command.words) - len(arguments)
    for index, script in command.inner:
        yield script, _runs_what_follows(program, command.words[first:index])
    if _SHELL.fullmatch(program) or program in _EVALUATORS or program in ("ssh", "su"):
        yield from ((word, word.startswith(("$(", "`"))) for word in arguments if " " in word)


def download_faults(script: str, hosts: set[str] | None, is_run: bool = False) -> Iterator[tuple[int, str]]:
    """Each fault with its line, from 0. `hosts` are the only ones allowed; `is_run` says that the output is run."""
    commands = commands_of(_WEB_CLIENT.sub("(irm ", script))
    for index, command in enumerate(commands):
        program, arguments = _program(command)
        for inner, runs_output in _inner_scripts(command, program, arguments):
            if len(inner) < len(script):
                yield from ((command.line, fault) for _, fault in download_faults(inner, hosts, runs_output))
        if not _DOWNLOADER.fullmatch(program):
            continue
        is_inner = command.after in ("$(", "<(", "(", "`")
        is_unseen = is_run or (index > 0 and is_inner and _runs_what_follows(*_program(commands[index - 1])))
        for later in (commands[at] for at in range(index + 1, len(commands))):
            # A later download answers for the rest of the pipe.
            if later.words != ["}"] and (later.after not in ("|", "|&") or _DOWNLOADER.fullmatch(_program(later)[0])):
                break
            is_unseen = is_unseen or _runs_what_follows(*_program(later))
        if is_unseen:
            yield command.line, "a download is piped to a shell"
        for scheme, host in _addresses(program, arguments):
            if host in _LOOPBACK or scheme == "file":
                continue
            if scheme != "https":
                yield command.line, f"the download from `{host}` is not HTTPS"
            if hosts is not None and host not in hosts and "$" not in host:
                yield command.line, f"no enabled tool of the inventory has the host `{host}`"
