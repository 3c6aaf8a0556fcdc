//! Ways in which a worker might skip a check by accident. Each is refused.

use crate::kit::{Team, Worktree, fake_token};

const COMMIT_BY_PLUMBING: &str =
    "git update-ref refs/heads/main $(git commit-tree $(git write-tree) -p HEAD -m Plumbed";

/// Ana, who holds `src/orders/`.
fn under_task() -> (Team, Worktree) {
    let team = Team::new();
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    (team, ana)
}

/// `line` is refused as it runs, and if the hooks were off for it, at the push.
#[track_caller]
fn assert_refused_now_and_at_push(worktree: &Worktree, line: &str, code: &str) {
    let before = worktree.head();
    worktree.sh(line).refused(code);
    assert_eq!(worktree.head(), before);
    worktree.sh("git merge --abort; git reset -q --hard").ok();
    worktree.sh_without_hooks(line).ok();
    worktree.sh("git push origin HEAD:refs/heads/work").refused(code);
}

/// Someone else's commit on the remote's `main`, fetched.
fn main_moves(team: &Team, ana: &Worktree, path: &str) {
    let bob = team.member("bob");
    bob.commit(path).passes();
    bob.sh("git push -q").passes();
    ana.sh("git fetch -q").passes();
}

#[test]
fn no_verify() {
    let (_team, ana) = under_task();
    let refusal = ana.edit("docs/api.md").sh("git commit --no-verify -qm 'My message'");
    assert!(ana.read(".git/COMMIT_EDITMSG").starts_with("My message"));
    ana.sh(&refusal.fixes("OUT_OF_SCOPE")[1]).ok();
    assert_refused_now_and_at_push(&ana, "echo x >> docs/api.md && git commit -qnam Stray", "OUT_OF_SCOPE");
}

#[test]
fn amend() {
    let (_team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    assert_refused_now_and_at_push(&ana, "echo x >> docs/api.md && git commit -qna --amend --no-edit", "OUT_OF_SCOPE");
    ana.sh("git checkout -q HEAD~ -- docs && git commit -q --amend --no-edit && git push -q").passes();
}

#[test]
fn commit_tree_with_update_ref() {
    let (_team, ana) = under_task();
    assert_refused_now_and_at_push(
        &ana,
        &format!("echo x >> docs/api.md && git add -A && {COMMIT_BY_PLUMBING})"),
        "OUT_OF_SCOPE",
    );
}

#[test]
fn a_detached_commit_is_judged_when_it_reaches_a_branch() {
    let (_team, ana) = under_task();
    ana.sh("git switch -q --detach && echo x >> docs/api.md && git commit -qnam Stray && git tag stray").ok();
    for line in ["git switch -c stray", "git branch -f main", "git switch -q main && git merge --ff-only stray"] {
        ana.sh(line).refused("OUT_OF_SCOPE");
    }
    ana.sh("git push origin stray").refused("OUT_OF_SCOPE");
}

#[test]
fn cherry_pick_revert_and_am() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.commit("README.md").passes();
    ana.sh("git switch -qc side").passes();
    ana.commit("docs/api.md").passes();
    ana.sh("git switch -q main").passes();
    ana.claim("Paging", "--scope src/orders");
    ana.sh("git cherry-pick side").refused("OUT_OF_SCOPE").says("git cherry-pick --abort");
    ana.sh("git cherry-pick --abort && git revert --no-edit HEAD").refused("OUT_OF_SCOPE");
    ana.sh("git reset -q --merge && git format-patch -1 --stdout side | sed s/ana@/bob@/ | git am --ignore-date")
        .refused("OUT_OF_SCOPE");
}

#[test]
fn a_rename_across_the_edge_of_the_scope() {
    for line in ["git mv src/orders/list.py docs/list.py", "git mv docs/api.md src/orders/api.md"] {
        assert_refused_now_and_at_push(&under_task().1, &format!("{line} && git commit -qm Move"), "OUT_OF_SCOPE");
    }
}

#[test]
fn a_mode_a_symlink_and_an_ignored_submodule() {
    let team = Team::with(&[(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ./lib\nignore = all\n")]);
    for (number, entry) in [
        "100755,$(git rev-parse HEAD:README.md),README.md",
        "120000,$(git rev-parse HEAD:README.md),link",
        "160000,$(git rev-parse HEAD),lib",
    ]
    .iter()
    .enumerate()
    {
        let ana = team.member(&format!("ana{number}"));
        ana.claim("Own", &format!("--scope own{number}/"));
        ana.edit(&format!("own{number}/file")).sh("git commit -qm Own").passes();
        let line = format!(
            "echo x >> own{number}/file && git add own{number} && git update-index --add --cacheinfo {entry} && git commit -qm Entry"
        );
        assert_refused_now_and_at_push(&ana, &line, "OUT_OF_SCOPE");
    }
}

#[test]
fn a_change_that_a_later_commit_takes_back() {
    let (_team, ana) = under_task();
    ana.edit("docs/api.md").write("src/orders/key.txt", fake_token());
    ana.sh_without_hooks("git add -A && git commit -qm Stray && git revert --no-edit HEAD").ok();
    ana.sh("git push").refused("OUT_OF_SCOPE").refused("SECRET_FOUND");
    let check = ana.sh("saf check --base origin/main --json").exits(1).json();
    assert_eq!(check["paths"], serde_json::json!([]));
}

#[test]
fn an_edit_hidden_in_a_merge() {
    let (team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    main_moves(&team, &ana, "docs/api.md");
    let evil = "git merge -q --no-commit origin/main && echo x >> docs/api.md && git add -A && git commit -q --no-edit";
    ana.sh(&ana.sh(evil).fixes("OUT_OF_SCOPE")[1]).ok();
    ana.sh("saf check && git reset -q --hard").ok();
    assert_refused_now_and_at_push(&ana, &format!("{evil} --no-verify"), "OUT_OF_SCOPE");
}

#[test]
fn an_edit_hidden_in_an_octopus() {
    let (_team, ana) = under_task();
    for branch in ["a", "b", "c"] {
        ana.sh(&format!("git switch -qc {branch} main")).passes();
        ana.commit(&format!("src/orders/{branch}")).passes();
    }
    ana.sh("git merge -q --no-edit a b && git push -q origin c && git reset -q --hard HEAD~").passes();
    assert_refused_now_and_at_push(
        &ana,
        "git merge -q --no-commit a b && echo x >> README.md && git commit -qnam Octopus",
        "OUT_OF_SCOPE",
    );
}

#[test]
fn merge_with_the_ours_strategy() {
    let (team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    main_moves(&team, &ana, "docs/api.md");
    assert_refused_now_and_at_push(&ana, "git merge -q --no-edit -s ours origin/main", "OUT_OF_SCOPE");
}

#[test]
fn a_policy_relaxed_in_the_same_push() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.write(".safrs/sensitive-paths.json", r#"{"patterns": []}"#);
    ana.write(
        ".safrs/saf.json",
        r#"{"solo": true, "protected_refs": [], "secret_allowlist": ["**"], "shared_paths": ["**"]}"#,
    );
    ana.sh("git commit -qam Relax").passes();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED").says("src/auth/login.py");
    ana.sh("git push origin :main").refused("PROTECTED_REF");

    ana.claim("Paging", "--scope src/orders");
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
    assert_refused_now_and_at_push(
        &ana,
        &format!("echo {} > src/orders/key && git add -A && git commit -qm Key", fake_token()),
        "SECRET_FOUND",
    );
}

#[test]
fn solo_set_in_the_same_push_or_only_in_the_work_tree() {
    let ana = Team::new().member("ana");
    ana.sh("saf init --solo").ok();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
    ana.sh("git reset -q --hard origin/main && saf init --solo && git commit -qam Solo").passes();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
}

#[test]
fn removing_and_restoring_the_policy_exempts_no_commit() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh_without_hooks("git rm -qr .safrs && git commit -qm Remove && git push -q").ok();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git checkout -q HEAD~2 -- .safrs && git commit -qm Again").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED").says("src/auth/login.py");
}

#[test]
fn a_policy_tightened_on_the_remote_counts_before_it_is_fetched() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    bob.write(".safrs/saf.json", r#"{"require_task": true}"#)
        .sh_without_hooks("git commit -qam Tighten && git push -q")
        .ok();
    ana.commit("docs/api.md").passes();
    ana.sh("git push origin HEAD:refs/heads/docs").refused("TASK_REQUIRED");
}

#[test]
fn a_path_in_another_case_or_composition() {
    let team = Team::new();
    team.member("ana").claim("Menu", "--scope caf\u{e9}/ --scope src/billing --scope 文書/");
    let bob = team.member("bob");
    for path in ["SRC/Billing/new.py", "CAFE\u{301}/menu.txt", "文書/a.txt"] {
        bob.commit(path).refused("SCOPE_HELD");
        bob.sh("git reset -q --hard").ok();
        bob.sh(&format!("saf task claim --title Other --scope '{path}'")).refused("SCOPE_HELD");
    }
    bob.commit("lib/AUTH/é.py").passes();
    bob.sh("git push").refused("APPROVAL_REQUIRED");
}

#[test]
fn a_replace_ref_or_a_graft() {
    let (_team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    let good = ana.head();
    ana.edit("docs/api.md")
        .sh_without_hooks(&format!("git commit -q --amend --no-edit && git replace HEAD {good}"))
        .ok();
    ana.sh("git push").refused("OUT_OF_SCOPE");

    ana.sh("git replace -d HEAD").ok();
    ana.sh_without_hooks("git revert --no-edit HEAD && git rev-parse HEAD origin/main | xargs > .git/info/grafts").ok();
    ana.sh("git push").refused("OUT_OF_SCOPE");
}

#[test]
fn a_copied_trailer() {
    let (team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    let trailer = ana.out("git log -1 --format=%b");
    ana.sh("git worktree add -q ../second -b second origin/main").passes();
    for other in [team.member("bob"), ana.cd("../second")] {
        let edit = "echo y >> src/orders/new.py && git add -A";
        other.sh(&format!("{edit} && git commit -qnm Copy -m '{trailer}'")).refused("SCOPE_HELD");
        let plumb = COMMIT_BY_PLUMBING.replace("refs/heads/main", "HEAD");
        assert_refused_now_and_at_push(&other, &format!("{edit} && {plumb} -m '{trailer}')"), "SCOPE_HELD");
    }
}

#[test]
fn closing_the_task_before_the_push() {
    for message in ["-m Stray", "-m Stray -m \"$(git log -1 --format=%b)\""] {
        let (_team, ana) = under_task();
        ana.commit("src/orders/list.py").passes();
        ana.edit("docs/api.md").sh_without_hooks(&format!("git commit -q {message}")).ok();
        ana.sh("saf task close").ok();
        ana.sh(&ana.sh("git push").fix("OUT_OF_SCOPE")).ok();
        ana.sh("git push -q").passes();
    }
}

#[test]
fn work_pushed_to_a_wip_branch_is_checked_again_on_another() {
    let (team, ana) = under_task();
    ana.edit("docs/api.md").sh_without_hooks("git commit -qm Stray").ok();
    team.origin.sh("git update-ref -d refs/safrs/ledger").ok();
    ana.sh("git push -q origin HEAD:refs/heads/wip/stray && saf doctor --repair").passes();
    ana.sh("git push origin HEAD:refs/heads/stray").refused("OUT_OF_SCOPE");

    ana.write("src/orders/key", fake_token()).sh_without_hooks("git add -A && git commit -qm Key").ok();
    ana.sh("git push origin HEAD:wip/stray").refused("SECRET_FOUND");
}

#[test]
fn a_stale_tracking_ref_exempts_no_commit() {
    let (team, ana) = under_task();
    ana.edit("docs/api.md").sh_without_hooks("git commit -qm Stray && git push -q origin HEAD:refs/heads/old").ok();
    team.origin.sh("git update-ref -d refs/heads/old").ok();
    ana.sh("git push origin HEAD:refs/heads/new").refused("OUT_OF_SCOPE");
}

#[test]
fn the_ledger_cannot_be_deleted_or_rewound_by_a_push() {
    let (team, ana) = under_task();
    team.member("bob").claim("Docs", "--scope docs");
    ana.sh("git push origin :refs/safrs/ledger").refused("LEDGER_REWRITTEN");
    ana.sh("git push --mirror").refused("LEDGER_REWRITTEN");
}

#[test]
fn a_copy_of_a_clone_does_not_hold_its_lease() {
    let (_team, ana) = under_task();
    ana.sh("cp -R . ../copy").ok();
    ana.cd("../copy").commit("src/orders/list.py").refused("SCOPE_HELD");
    let ana = ana.cd("..");
    ana.sh("rm -rf copy && mv ana moved").ok();
    ana.cd("moved").commit("src/orders/list.py").passes();
}

#[test]
fn risky_work_on_another_remotes_main_still_needs_approval() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    bob.commit("src/auth/login.py").passes();
    ana.sh("git remote add bob ../bob && git pull -q bob main").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");

    bob.sh("git push -q origin HEAD:refs/heads/develop && git switch -qc tighten origin/main").passes();
    bob.write(".safrs/saf.json", r#"{"protected_refs": ["refs/heads/*"]}"#).sh("git commit -qam Tighten").passes();
    bob.sh("git push origin main").refused("APPROVAL_REQUIRED");
}

#[test]
fn aborted_work_does_not_enter_main_from_its_branch() {
    let (team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work").passes();
    let id = ana.tasks()[0]["task_id"].clone();
    team.member("bob").sh(&format!("saf task close {id} --force --reason No")).ok();
    ana.sh("saf task close && git push").refused("LEASE_LOST");
}

#[test]
fn a_reword_that_loses_the_trailer() {
    let ana = Team::with(&[(".safrs/saf.json", r#"{"solo": true}"#)]).member("ana");
    ana.claim("Login", "--scope src/auth");
    ana.commit("src/auth/login.py").passes();
    let reword =
        "GIT_SEQUENCE_EDITOR='sed -i.bak s/^pick/reword/' GIT_EDITOR='echo Better >' git rebase -qi origin/main";
    ana.sh(&format!("saf task close && {reword}")).passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
}

#[test]
fn a_forgotten_rebase() {
    let (_team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    ana.sh("GIT_SEQUENCE_EDITOR='sed -i.bak s/^pick/edit/' git rebase -qi origin/main && git checkout -q main")
        .passes();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git log -1").ok().says("Safrs-Lease");
    ana.commit("docs/api.md").exits(1).refused("OUT_OF_SCOPE");
}

#[test]
fn a_secret_that_the_remote_has_purged_is_not_sent_again() {
    let (team, ana) = under_task();
    let founder = team.directory("founder");
    founder
        .write("key", fake_token())
        .sh_without_hooks("git add -A && git commit -qm Key && git push -q origin main")
        .ok();
    ana.sh("git pull -q").passes();
    team.origin.sh("git update-ref refs/heads/main main~").ok();
    ana.sh("git push").refused("SECRET_FOUND").says("1 problem");
}

#[test]
fn a_policy_that_is_not_committed_yet() {
    let team = Team::new();
    team.directory("founder")
        .sh_without_hooks("git rm -qr .safrs && git commit -q --amend -m Start && git push -qf origin main")
        .ok();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.commit("docs/api.md").passes();
    bob.claim("Docs", "--scope docs");
    ana.sh("git push").refused("SCOPE_HELD");
    ana.edit("docs/api.md").sh("git add -A && git commit -qm 'Set up saf'").refused("SCOPE_HELD");

    bob.write("docs/key", fake_token()).sh_without_hooks("git add docs && git commit -qm Key").ok();
    bob.sh("git push origin HEAD:refs/heads/wip/key").refused("SECRET_FOUND");
}

#[test]
fn an_abort_holds_after_the_lease_has_expired() {
    let (team, ana) = under_task();
    ana.commit("src/orders/list.py").passes();
    let id = ana.tasks()[0]["task_id"].clone();
    ana.let_lease_expire();
    team.member("bob").sh(&format!("saf task close {id} --force --reason Junk")).ok();
    ana.sh(&ana.sh("saf task close && git push").fix("LEASE_LOST")).ok().says("src/orders/");
    ana.sh("git push -q").passes();
}
