"""Finds what a script downloads, and whether it runs a download that nobody has seen."""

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
_POWERSHELL_EVALUATION = re.compile(r"\b(iex|invoke-expression) *\(", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_URL = re.compile(r"(?:--url=)?([a-z][a-z0-9+.-]*)://(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)", re.IGNORECASE)
_BARE_ADDRESS = re.compile(
    r"((?:[a-z0-9-]+\.)+(?:[a-z]{2,}(?=(?::\d+)?/)|(?:com|org|net|io|dev)$))",
    re.IGNORECASE,
)
# The word after one of these is a file, a header or a body, and not what is fetched.
_TAKES_VALUE = re.compile(r"--(output\S*|data\S*|json|header|form|proxy|referer)|-(?i:outfile)")
_SHORT_TAKES_VALUE = {"curl": "odHTFxe", "wget": "oOPe", "aria2c": "od"}
# The word after one of these options of a shell is its value, and not a script to run.
_SHELL_TAKES_VALUE = re.compile(r"[-+][a-z]*o|-(?i:executionpolicy)")
# A heredoc is a script if it goes to a shell, `ssh`, Docker or a `.sh` file. Others are text, such as release notes.
_TAKES_SCRIPT = re.compile(r"\b(ba|da|z|k|s|pw)?sh\b|[Dd]ocker")
# How deep scripts inside scripts are followed.
_MAX_DEPTH = 16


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
    """Whether it is a shell or an interpreter with no script among `arguments`, so that it runs whatever comes next."""
    is_shell = _SHELL.fullmatch(program)
    if not (is_shell or _INTERPRETER.fullmatch(program)):
        return program in _EVALUATORS
    for before, word in zip(["", *arguments], arguments, strict=False):
        if word in ("-", "/dev/stdin") or (is_shell and re.fullmatch(r"-[a-z]{0,3}[sc][a-z]{0,3}", word)):
            return True
        if word.startswith("-m") or not (word.startswith(("-", "+", "<")) or _SHELL_TAKES_VALUE.fullmatch(before)):
            return False
    return True


def _addresses(program: str, arguments: list[str]) -> Iterator[tuple[str, str]]:
    """The scheme and the host of each address that a downloader is given."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        takes_value = re.fullmatch(r"-\w+", before) and before[-1] in _SHORT_TAKES_VALUE.get(program, "")
        if not (takes_value or _TAKES_VALUE.fullmatch(before)):
            if url := _URL.match(word):
                yield url[1].lower(), url[2].lower()
            elif bare := _BARE_ADDRESS.match(word):
                yield "http", bare[1].lower()


def _inner_scripts(command: Command, is_output_run: bool) -> Iterator[tuple[str, bool]]:
    """The scripts in a command's words and here-strings, and whether the output of each is run."""
    program, arguments = _program(command)
    first = len(command.words) - len(arguments)
    for index, script in command.substitutions:
        is_code = index is not None and index >= first and _runs_what_follows(program, command.words[first:index])
        yield script, is_code or (is_output_run and index == 0)
    is_remote = program in ("ssh", "su")
    if is_remote or _SHELL.fullmatch(program) or program in _EVALUATORS:
        followed = [] if is_remote else [f"{sign}({script})" for _, script in command.substitutions for sign in "$<"]
        for word in arguments + [text for text in command.heredocs if not text.endswith("\n")]:
            if " " in word and word not in followed:
                yield word, word.startswith(("$(", "`"))


def _piped_to(commands: list[Command], index: int) -> Iterator[Command]:
    """The commands that the output of the one at `index` goes through."""
    for later in range(index + 1, len(commands)):
        if not commands[later].is_piped:
            return
        yield commands[later]


def _heredoc_scripts(commands: list[Command], index: int) -> list[str]:
    heredocs = [text for text in commands[index].heredocs if text.endswith("\n")]
    pipeline = [commands[index], *_piped_to(commands, index)] if heredocs else []
    takes_script = any(_TAKES_SCRIPT.search(word) for command in pipeline for word in command.words + command.outputs)
    return heredocs if takes_script else []


def _is_piped_to_shell(commands: list[Command], index: int) -> bool:
    for later in _piped_to(commands, index):
        program, arguments = _program(later)
        if _DOWNLOADER.fullmatch(program):
            # The rest of the pipe is checked with that download.
            return False
        if _runs_what_follows(program, arguments):
            return True
    return False


def download_faults(
    script: str, hosts: set[str] | None, is_output_run: bool = False, depth: int = 0
) -> Iterator[tuple[int, str]]:
    """Each fault with its line, counted from 0. `hosts` are the only ones allowed, unless that is `None`."""
    if depth > _MAX_DEPTH:
        yield 0, "its scripts are nested too deeply to check"
        return
    # Spell PowerShell's two ways to download and run as a POSIX shell would.
    commands = commands_of(_POWERSHELL_EVALUATION.sub(r"\1 $( ", _WEB_CLIENT.sub("(irm ", script)))
    for index, command in enumerate(commands):
        heredocs = _heredoc_scripts(commands, index)
        for heredoc in heredocs:
            for line, fault in download_faults(heredoc, hosts, depth=depth + 1):
                yield command.line + 1 + line, fault
        for inner, is_run in _inner_scripts(command, is_output_run):
            if len(inner) < len(script) and not any(f"$({inner})" in heredoc for heredoc in heredocs):
                for line, fault in download_faults(inner, hosts, is_run, depth + 1):
                    yield command.line + line, fault
        program, arguments = _program(command)
        if not _DOWNLOADER.fullmatch(program):
            continue
        if is_output_run or _is_piped_to_shell(commands, index):
            yield command.line, "a download is piped to a shell"
        for scheme, host in _addresses(program, arguments):
            if host in _LOOPBACK or scheme == "file":
                continue
            if scheme != "https":
                yield command.line, f"the download from `{host}` is not HTTPS"
            if hosts is not None and host not in hosts and "$" not in host:
                yield command.line, f"no enabled tool of the inventory has the host `{host}`"
