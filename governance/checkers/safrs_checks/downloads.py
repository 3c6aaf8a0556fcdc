"""Finds what a script downloads, and whether it runs that unseen."""

import re
from collections.abc import Iterator

from .scripts import Command, commands_of

_DOWNLOADER = re.compile(r"(curl|wget|aria2c|iwr|irm|invoke-webrequest|invoke-restmethod)(\.exe)?")
_SHELL = re.compile(r"(ba|da|z|k|a|fi|c|tc)?sh|pwsh|powershell|iex|invoke-expression|eval|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
_PREFIXES = {"sudo", "env", "exec", "command", "time", "timeout", "retry", "if", "then", "else", "do", "while", "until"}
_URL = re.compile(r"(?:--url=)?([a-z][a-z0-9+.-]*)://(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"((?:[a-z0-9-]+\.)+[a-z]{2,})(?::\d+)?/", re.IGNORECASE)
# The word after one of these is a file, a header or a body, and not what is fetched.
_TAKES_VALUE = re.compile(r"-\w*[odHPTFxe]|--(output\S*|data\S*|json|header|form|proxy|referer)|-outfile|\d?>>?")


def _program(command: Command) -> tuple[str, list[str]]:
    """The program behind `sudo` and the like, and its arguments."""
    names = [word.rsplit("/", 1)[-1].lower() for word in command.words]
    is_wrapped = names[0] in _PREFIXES or names[0] in ("!", "{") or "=" in command.words[0]
    for index, name in enumerate(names if is_wrapped else names[:1]):
        if _DOWNLOADER.fullmatch(name) or _SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name):
            return name, command.words[index + 1 :]
    return "", []


def _runs_its_input(command: Command) -> bool:
    program, arguments = _program(command)
    reads_stdin = "-" in arguments or all(word.startswith("-") for word in arguments)
    return bool(_SHELL.fullmatch(program) or (_INTERPRETER.fullmatch(program) and reads_stdin))


def _addresses(arguments: list[str]) -> Iterator[tuple[str, str]]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        if not _TAKES_VALUE.fullmatch(before):
            if url := _URL.match(word):
                yield url[1].lower(), url[2].lower()
            elif (bare := _BARE_ADDRESS.match(word)) and before != "-O":
                yield "http", bare[1].lower()


def download_faults(script: str, hosts: set[str] | None, is_run: bool = False) -> Iterator[tuple[int, str]]:
    """Each fault with its line, from 0. `hosts` are the only ones allowed; `is_run` says that the output is run."""
    commands = commands_of(script)
    for index, command in enumerate(commands):
        program, arguments = _program(command)
        for word in command.words:
            # A quoted script, or a substitution inside quotes.
            if len(word) < len(script) and " " in word and ("$(" in word or "`" in word or _SHELL.fullmatch(program)):
                runs_word = bool(_SHELL.fullmatch(program)) and ("-c" in arguments or program in ("eval", "iex"))
                yield from ((command.line, fault) for _, fault in download_faults(word, hosts, runs_word))
        if not _DOWNLOADER.fullmatch(program):
            continue
        is_inner = command.after in ("$(", "<(", "(", "`")
        is_unseen = is_inner and (_runs_its_input(commands[index - 1]) if index else is_run)
        for later in commands[index + 1 : index + 20]:
            if later.after not in ("|", "|&"):
                break
            is_unseen = is_unseen or _runs_its_input(later)
        if is_unseen:
            yield command.line, "a download is piped to a shell"
        for scheme, host in _addresses(arguments):
            if host in ("localhost", "127.0.0.1", "[::1]"):
                continue
            if scheme != "https":
                yield command.line, f"the download from `{host}` is not HTTPS"
            if hosts is not None and host not in hosts and "$" not in host:
                yield command.line, f"no enabled tool of the inventory has the host `{host}`"
