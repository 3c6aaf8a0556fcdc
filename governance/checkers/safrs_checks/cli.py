"""`safrs-check`: runs checkers and prints what they found."""

import argparse
import json
import os
import sys
import threading
from importlib import import_module
from typing import NoReturn

from .checkers import NAMES
from .git import HOOK_VARIABLES, Git
from .project import Project
from .report import CannotCheck, Report, printable

MAX_PROBLEMS_SHOWN = 50
WAIT_FOR_SAF = ("lifecycle", "task_ownership")


def run_checker(name: str, project: Project) -> Report:
    report = Report(name)
    try:
        with report.catch_errors():
            is_required = name in project.settings.require
            report.has_input = import_module(f"{__package__}.checkers.{name}").check(project, report)
            if is_required and not report.has_input:
                report.fail(None, "`checks.require` lists this checker, and its input is absent", code="INPUT_MISSING")
    except Exception as error:  # noqa: BLE001 - a crash must not pass, or stop the other checkers
        report.error(None, f"the checker crashed: {error!r}")
    return report


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "--json" in sys.argv:
            print(json.dumps({"ok": False, "problems": [{"code": "USAGE", "message": printable(message)}]}))
        super().error(_escaped(printable(message)))


def _arguments() -> argparse.Namespace:
    parser = Parser(prog="safrs-check", description="Check a repository's governance, offline.")
    parser.epilog = "Exit codes: 0 passed, 1 failed, 2 wrong usage, 3 could not check."
    parser.add_argument("names", nargs="*", metavar="NAME", help="the checkers to run; by default all")
    parser.add_argument("--list", action="store_true", help="print the checkers' names")
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.add_argument("--root", metavar="DIR", help="by default the top of the Git work tree")
    parser.add_argument("--base", metavar="REF", help="by default review_base_ref, else HEAD")
    parser.add_argument("--skip", action="append", default=[], metavar="NAME", help="leave this checker out")
    parser.add_argument("--fix", action="store_true", help="with `routing`, write the block in AGENTS.md")
    args = parser.parse_intermixed_args()
    for name in args.names + args.skip:
        if name not in NAMES:
            parser.error(f"there is no checker `{name}`; expected one of {', '.join(NAMES)}")
    if args.fix and "routing" not in args.names:
        parser.error("only `safrs-check routing --fix` writes anything")
    return args


def _escaped(text: str) -> str:
    """Escapes control characters, so that a terminal shows them and does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _lines(report: Report) -> list[str]:
    lines = [f"{report.status:15} {report.name}"]
    for problem in report.problems[:MAX_PROBLEMS_SHOWN]:
        place = f"{problem['path']}: " if "path" in problem else ""
        lines.append(_escaped(f"  {problem['code']}  {place}{problem['message']}"))
        lines += [_escaped(f"    fix: {problem['fix']}")] if "fix" in problem else []
    if len(report.problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"  and {len(report.problems) - MAX_PROBLEMS_SHOWN} more")
    return lines


def _run_all(args: argparse.Namespace) -> list[Report]:
    names = [name for name in dict.fromkeys(args.names or NAMES) if name not in args.skip]
    try:
        # In a hook, these variables would make Git look at the hook's repository and not at `--root`.
        if args.root and os.path.realpath(args.root) != os.path.realpath("."):
            for variable in HOOK_VARIABLES:
                os.environ.pop(variable, None)
        git = Git(".")
        root = args.root or git.top or "."
        if not os.path.isdir(root):
            raise CannotCheck(f"`{root}` is not a directory")
    except (CannotCheck, OSError) as error:
        reports = [Report(name) for name in names]
        for report in reports:
            report.error(None, str(error))
        return reports
    project = Project(os.path.abspath(root), args.base, args.fix)
    if not args.root:
        project.git.top = git.top
    done: dict[str, Report] = {}

    def run(those: list[str]) -> None:
        done.update({name: run_checker(name, project) for name in those})

    # These checkers spend their time waiting for the saf program, so they run beside the others.
    beside = threading.Thread(target=run, args=([name for name in names if name in WAIT_FOR_SAF],))
    beside.start()
    run([name for name in names if name not in WAIT_FOR_SAF])
    beside.join()
    return [done[name] for name in names]


def _print(text: str) -> None:
    try:
        sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. This keeps Python from failing again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> int:
    args = _arguments()
    if args.list:
        _print(json.dumps({"ok": True, "names": NAMES}) if args.json else "\n".join(NAMES))
        return 0
    reports = _run_all(args)
    problems = [problem for report in reports for problem in report.problems]
    if args.json:
        checks = [{"name": it.name, "status": it.status, "problems": it.problems, **it.details} for it in reports]
        _print(json.dumps({"ok": not problems, "checks": checks, "problems": problems}))
    else:
        _print("\n".join(line for report in reports for line in _lines(report)))
    return 3 if any(report.has_error for report in reports) else int(bool(problems))
