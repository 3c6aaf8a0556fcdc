"""`safrs-check` as a whole: fresh repositories, files as people save them, and adopting it."""

import re
import shutil
import sys

import pytest
from repository import CAPSULE, REGISTRY, WORKFLOW, Repository
from vectors import ROOT

INPUTS = {
    ".safrs/policy.json": "policy",
    ".safrs/automation-policy.json": "automation_policy",
    ".safrs/adapter-capabilities.json": "automation_policy",
    ".safrs/tool-inventory.json": "tool_inventory",
    ".safrs/sensitive-paths.json": "sensitive_changes",
    ".safrs/saf.json": "topology",
    ".safrs/contracts/a.json": "task_contract",
    ".safrs/evidence/a.json": "approval_evidence",
    REGISTRY: "docs",
    WORKFLOW: "actions_pinning",
    CAPSULE: "project_independence",
    "projects/shop/Cargo.toml": "project_independence",
}


@pytest.mark.parametrize("flag", ["", "--github"])
@pytest.mark.parametrize("has_history", [False, True])
def test_a_fresh_repository_passes(tmp_path, flag, has_history):
    repo = Repository(tmp_path / "repo").write("a.py", "")
    if has_history:
        repo.commit()
        repo.run("git init -q --bare ../origin", "git remote add origin ../origin", "git push -q origin main")
    repo.run(f"saf init {flag}")
    assert repo.write("b.py", "").check()["problems"] == []
    repo.commit()
    assert repo.write("c.py", "").check()["problems"] == []


def test_a_directory_without_git_or_input_has_nothing_to_check(tmp_path):
    plain = Repository(tmp_path / "plain", initialize=False)
    assert {check["status"] for check in plain.check()["checks"]} == {"not_applicable"}
    plain.write(".safrs/saf.json", {"checks": {"require": ["docs"]}})
    plain.fails("docs", "", "absent", code="INPUT_MISSING")
    plain.write(".safrs/saf.json", {"checks": {"requires": []}}).fails(
        "docs", "saf.json", "requires", code="INPUT_INVALID"
    )


def test_usage(repo):
    assert len(repo.run("safrs-check --list").split()) == 17
    assert [repo.attempt("safrs-check", *words).returncode for words in (["nope"], ["--fix"], ["--root", "no"])] == [
        2,
        2,
        3,
    ]
    assert repo.run("git -C docs -c 'alias.check=!cd docs && safrs-check policy' check").split() == ["pass", "policy"]


def test_files_saved_on_windows_give_the_same_result(repo):
    repo.set(REGISTRY, "documents/0/type", "poem").commit()
    clean = repo.check()
    for path in repo.run("git -c core.quotePath=false ls-files").splitlines():
        repo.write(path, "\ufeff" + repo.read(path).replace("\n", "\r\n"))
    head = repo.commit()
    saved = repo.check()
    assert clean["problems"] and saved["problems"] == clean["problems"], head
    assert [check["status"] for check in saved["checks"]] == [check["status"] for check in clean["checks"]]


@pytest.mark.parametrize(
    "content", [b"{", b"[1, 2]", b"\xff\xfe{\x00", b"[" * 100_000, b'{"a": 1, "a": 2}'], ids=range(5)
)
def test_a_malformed_file_is_a_named_failure(repo, content):
    for path, name in INPUTS.items():
        before = repo.read(path)
        [result] = repo.write(path, content).check(name)["checks"]
        assert result["status"] == "fail" and result["problems"][0]["path"] == path, result
        repo.write(path, before)


def test_yaml_that_expands_without_end_is_refused(repo):
    lines = ["a0: &a0 [x]"] + [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(20)]
    repo.write(WORKFLOW, "\n".join(lines)).fails("actions_pinning", WORKFLOW, "values", code="INPUT_INVALID")


def test_yaml_is_read_without_libyaml(repo):
    program = "import yaml, runpy; del yaml.CBaseLoader; runpy.run_module('safrs_checks')"
    assert repo.attempt(sys.executable, "-c", program, "actions_pinning").stdout.split() == ["pass", "actions_pinning"]


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("actions_pinning", WORKFLOW, "jobs: {a: {steps: [{run: '" + "${{ " * 100_000 + "'}]}}"),
        ("project_independence", "projects/shop/tsconfig.json", "{}" + "/* " * 200_000),
    ],
    ids=["expressions", "comments"],
)
def test_what_is_never_closed_is_read_to_the_end(repo, name, path, text):
    # A pattern that takes quadratic time on these would hang the test.
    repo.write(path, text).passes(name)


def test_a_file_that_cannot_be_read_is_an_error(repo):
    repo.write(".safrs/policy.json", None).write(".safrs/policy.json/a", "")
    assert repo.check("policy")["checks"][0]["status"] == "error"


def test_control_characters_in_a_message_are_escaped(repo):
    shown = repo.set(REGISTRY, "documents/0/type", "\x1b[2J").attempt("safrs-check", "docs").stdout
    assert "\\x1b[2J" in shown and "\x1b" not in shown


def test_the_checkers_hold_no_copy_of_a_digest_or_a_glob():
    sources = list((ROOT / "governance/checkers").rglob("*.py"))
    assert sources and not [file for file in sources if re.search(r"\b(hashlib|fnmatch)\b", file.read_text("utf-8"))]


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_hook_managers_run_it(repo, manager):
    if not shutil.which(manager):
        pytest.skip(f"{manager} is not installed")
    hooks = Repository(repo.root.with_name("hooks"))
    revision = hooks.write(".pre-commit-hooks.yaml", (ROOT / ".pre-commit-hooks.yaml").read_bytes()).commit()
    repo.environment |= {"PRE_COMMIT_HOME": str(hooks.root / "cache"), "PREK_HOME": str(hooks.root / "cache")}
    config = {"repos": [{"repo": str(hooks.root), "rev": revision, "hooks": [{"id": "safrs-check-installed"}]}]}
    repo.write(".pre-commit-config.yaml", config).commit()
    assert "Passed" in repo.run(f"{manager} run --all-files")
    failed = repo.set(REGISTRY, "documents/0/type", "poem").attempt(manager, "run", "--all-files")
    assert failed.returncode == 1 and "poem" in failed.stdout


def test_the_examples_of_the_page(repo):
    page = (ROOT / "docs/checkers.md").read_text("utf-8")
    policy, registry, capsule = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    repo.write(".safrs/policy.json", policy).write(REGISTRY, registry).write(CAPSULE, capsule)
    assert repo.check("policy", "docs", "project_independence", "capsule_remotes")["ok"]

    [program] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert repo.attempt(sys.executable, "-c", program).returncode == 0
    repo.set(".safrs/contracts/a.json", "write_scopes", ["auth/"])
    repo.set(".safrs/contracts/a.json", "rollback/revert", "none", "contract_digest")
    assert "needs a way to revert" in repo.attempt(sys.executable, "-c", program).stderr
