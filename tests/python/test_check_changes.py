"""The checkers that ask Git and the ledger."""

import json

import pytest
from repository import WORKFLOW, Repository, resealed
from safrs_canon import digest_canonical

BOARD = ".agents/PROGRESS.md"
HANDOFF = ".agents/HANDOFF.md"
LEDGER = "refs/safrs/ledger"
MIXED = {"code": "INTEGRITY_REVIEW_REQUIRED"}


def test_the_handoff_follows_every_kind_of_change(repo):
    repo.write(".agents/notes.md", "a").passes("handoff")
    repo.write("docs/rules.md", None).fails("handoff", HANDOFF, "docs/rules.md")
    repo.commit()
    repo.passes("handoff")
    repo.fails("handoff", HANDOFF, "docs/rules.md", "--base", "HEAD~")
    repo.write("nou/é.py", "").fails("handoff", HANDOFF, "nou/é.py")
    repo.write(HANDOFF, "Done.\n").passes("handoff", "--base", "HEAD~")
    repo.write(HANDOFF, "\ufeff \r\n").fails("handoff", HANDOFF, "empty")
    repo.write(HANDOFF, None).fails("handoff", HANDOFF, "deleted")
    for base in "nowhere", "":
        assert repo.check("handoff", "--base", base)["checks"][0]["status"] == "error"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- [x] See `docs/gone`", "line 1: a ticked box cites `docs/gone`"),
        ("1. [X] See `gone.md:12`", "gone.md"),
        ("- [x] See\n  `lib/gone.md`", "line 2"),
        ("- [x] See\n`lib/gone.md`", "line 2"),
        ("- [x] See\n\n  `lib/gone.md`", "line 3"),
        ("- [x] `` a`b `` and `lib/gone.md`", "lib/gone.md"),
        ("- [x] `docs/rules.md:1,5`, `docs\\rules.md`, `docs/...`, `https://example.com/a.md`\n\n`gone.md`", None),
        ("<!--\n- [x] `docs/gone.md`\n-->", None),
        ("* [x] In `abcdef0`", "commit `abcdef0`"),
        ("<!-- status-claims: ignore -->\n- [x] `a.md`\n- [x] `b.md`", "b.md"),
        ("- [x] `docs/rules.md#top`, `rules.md`, `docs/*.md`, `make a.md`, `a/b`, `v1.2`, `{head}`", None),
        ("<!-- status-claims: ignore -->\n- [x] `docs/gone.md`", None),
        ("```\n- [x] `docs/gone.md`\n```\n- [x] Done\n  - [ ] `docs/gone.md`", None),
    ],
)
def test_status_claims(repo, text, cause):
    repo.write(BOARD, text.replace("{head}", repo.run("git rev-parse --short HEAD")))
    repo.fails("status_claims", BOARD, cause) if cause else repo.passes("status_claims")


def test_a_commit_that_a_shallow_clone_lacks_is_an_error(repo):
    repo.write(BOARD, f"- [x] `{repo.run('git rev-parse HEAD')}`").commit()
    repo.run(f"git clone -q --depth 1 {repo.root.as_uri()} ../shallow")
    assert repo.check("status_claims", "--root", "../shallow")["checks"][0]["status"] == "error"


def test_controls_and_code_change_together_only_with_a_review(repo):
    name, base = "sensitive_changes", ["--base", "main"]
    repo.run("ssh-keygen -q -t ed25519 -N '' -f ../key")
    repo.write(".safrs/allowed_signers", "rita@example.com " + repo.read("../key.pub"))
    start = repo.commit()
    assert repo.passes(name) == {
        "name": name,
        "status": "pass",
        "problems": [],
        "risk": "R0",
        "sensitive": [],
        "base_sha": start,
    }
    repo.run("git switch -qc work")
    result = repo.write(WORKFLOW, "on: push").write("docs/a.md", "").write(HANDOFF, "a").passes(name)
    assert (result["risk"], result["sensitive"]) == ("R2", [WORKFLOW])
    repo.write("a.py", "").fails(name, WORKFLOW, "a.py", **MIXED)
    repo.commit()
    repo.fails(name, WORKFLOW, "a.py", *base, **MIXED)
    repo.run("env SAF_ACTOR=rita@example.com saf approve HEAD --key ../key --yes")
    repo.passes(name, *base)
    repo.write("a.py", "more").fails(name, WORKFLOW, "a.py", *base, **MIXED)


@pytest.mark.parametrize("content", [{"patterns": []}, None])
def test_a_change_cannot_declassify_itself(repo, content):
    repo.write(".safrs/sensitive-paths.json", content).write("deploy/production/a", "")
    repo.set(".safrs/saf.json", "checks/memory", ["**"]).set(".safrs/saf.json", "solo", True)
    assert repo.fails("sensitive_changes", ".safrs/", "deploy/production/a", **MIXED)["risk"] == "R3"


@pytest.mark.parametrize("name", ["HEAD", ...])
def test_a_change_cannot_choose_its_own_base(repo, name):
    repo.set(".safrs/sensitive-paths.json", "review_base_ref", "main").commit()
    repo.run("git switch -qc work")
    repo.set(".safrs/sensitive-paths.json", "review_base_ref", name).write("a.py", "").commit()
    repo.fails("sensitive_changes", ".safrs/", "a.py", **MIXED)


def test_a_branch_off_another_keeps_that_ones_base(repo):
    repo.set(".safrs/sensitive-paths.json", "review_base_ref", "main").commit()
    repo.run("git switch -qc develop")
    repo.set(".safrs/sensitive-paths.json", "review_base_ref", "develop").commit()
    repo.run("git switch -qc work")
    repo.write("a.py", "").commit()
    repo.passes("sensitive_changes")


def test_solo_needs_no_review_but_its_tasks_do(repo):
    repo.set(".safrs/saf.json", "solo", True).commit()
    repo.run("git switch -qc work")
    repo.write(WORKFLOW, "on: push").write("a.py", "").passes("sensitive_changes")
    repo.commit()
    repo.passes("sensitive_changes", "--base", "main")
    repo.run("saf task claim --title Work --scope a.py")
    repo.write(WORKFLOW, "on: fork").write("a.py", "b").fails("sensitive_changes", WORKFLOW, "a.py", **MIXED)


def test_a_root_below_the_top_is_checked_by_its_own_policy(repo):
    repo.run("git mv .safrs docs/.safrs")
    repo.commit()
    repo.write("docs/.safrs/policy.json", "{}").write("docs/a.py", "").commit()
    words = ["--root", "docs", "--base", "HEAD~"]
    repo.fails("sensitive_changes", "policy.json", "a.py", *words, **MIXED)
    # As in a hook of a linked worktree.
    repo.environment["GIT_DIR"] = str(repo.root / ".git")
    repo.fails("sensitive_changes", "policy.json", "a.py", *words, **MIXED)


def test_uncommitted_code_on_top_of_a_committed_control_needs_a_review(repo):
    repo.run("git switch -qc work")
    repo.write(WORKFLOW, "on: push").commit()
    repo.write("a.py", "").fails("sensitive_changes", WORKFLOW, "a.py", "--base", "main", **MIXED)


def forge(repo, task, **fields):
    """Changes the last event of a task in the ledger, and makes its digest right again unless that is given."""
    ledger = Repository(repo.root.with_name("ledger"), initialize=False)
    if not any(ledger.root.iterdir()):
        repo.run(f"git worktree add -q --detach ../ledger {LEDGER}")
    path = f"live/{task}/events.jsonl"
    *earlier, last = ledger.read(path).splitlines(keepends=True)
    event = json.loads(last) | fields
    ledger.write(
        path, "".join(earlier) + (json.dumps(event) if "event_digest" in fields else resealed(event, "event_digest"))
    )
    repo.run(f"git update-ref {LEDGER} {ledger.commit()}")


def claim(repo, title, scope):
    return json.loads(repo.run(f"saf task claim --json --title {title} --scope {scope}"))["task_id"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"event_digest": "0" * 64}, "event_digest"),
        ({"sequence": 5}, "sequence"),
        ({"fencing_token": 2}, "fencing_token"),
        ({"next_state": "MERGED"}, "no transition"),
        ({"scope_digest": "0" * 64}, "scope_digest"),
    ],
)
def test_a_broken_chain_fails(repo, fields, cause):
    task = claim(repo, "Work", "docs")
    repo.run("saf task state EXECUTING")
    repo.passes("lifecycle")
    forge(repo, task, **fields)
    repo.fails("lifecycle", LEDGER, cause)


@pytest.mark.parametrize(("action", "cause"), [("reclaim", "token 2"), ("close", "aborted")])
def test_a_claim_that_the_ledger_has_overtaken_fails(repo, action, cause):
    task = claim(repo, "Work", "docs")
    repo.run(
        "git worktree add -q ../other",
        f"git -C ../other -c alias.saf=!saf saf task {action} {task} --force --reason Mine",
    )
    repo.fails("lifecycle", LEDGER, cause)


def test_a_worktree_changes_only_the_scopes_of_a_live_lease(repo):
    task = claim(repo, "Work", "docs")
    repo.write("docs/a.md", "").write("Cargo.lock", "").passes("task_ownership")
    repo.write("né.py", "").fails("task_ownership", "né.py", "in no scope")
    forge(repo, task, occurred_at="2020-01-01T00:00:00Z", expires_at="2020-01-01T01:00:00Z")
    repo.fails("task_ownership", LEDGER, "expired")


def test_leases_do_not_overlap_or_hold_a_secret_or_a_bad_scope(repo):
    claim(repo, "One", "docs --scope Cargo.lock")
    repo.run("saf task leave")
    task = claim(repo, "Two", "src/ --scope Cargo.lock")
    repo.passes("task_ownership")
    forge(repo, task, scope_prefixes=["Docs/a.md"], scope_digest=digest_canonical(["docs/a.md"]))
    repo.fails("task_ownership", LEDGER, "overlaps")
    token = "ghp_" + "A1b2C3d4E" * 4
    forge(repo, task, actor=token)
    assert token not in str(repo.fails("task_ownership", LEDGER, "secret"))
    forge(repo, task, scope_prefixes=["../a"])
    repo.fails("task_ownership", LEDGER, "../a", code="INPUT_INVALID")
