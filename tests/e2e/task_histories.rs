//! Valid histories that involve several tasks, workers or remotes are accepted.

use crate::kit::{Sandbox, Team, Worktree, fake_token};

fn trailers(worktree: &Worktree, count: usize) -> Vec<String> {
    let log = worktree
        .out(&format!("git log -{count} --reverse --format='[%(trailers:key=Safrs-Lease,valueonly,separator=;)]'"));
    log.lines().map(|line| line.trim_matches(['[', ']']).to_owned()).collect()
}

fn main_moves(team: &Team) {
    let founder = team.directory("founder");
    founder.edit("src/auth/login.py").sh_without_hooks("git commit -qm Landed && git push -q origin main").ok();
}

#[test]
fn two_tasks_in_a_row_on_one_branch_and_then_a_rebase() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("git switch -qc work").passes();
    ana.commit("README.md").passes();
    let first = ana.claim("First", "--scope src/orders --scope docs");
    ana.edit("docs/api.md").commit("src/orders/list.py").passes();
    ana.sh("saf task close").ok();
    let second = ana.claim("Second", "--scope src/billing --scope docs");
    ana.commit("src/billing/invoice.py").passes();

    main_moves(&team);
    ana.sh("git pull -q --rebase origin main && git push -q origin work").passes();
    assert_eq!(trailers(&ana, 3), [String::new(), format!("{first}#1"), format!("{second}#1")]);
}

#[test]
fn a_branch_stacked_on_a_colleagues() {
    // An agent in another clone has the same address as its person.
    for (colleague_has_task, address) in [(true, "bob"), (true, "ana"), (false, "bob"), (false, "ana")] {
        let team = Team::new();
        let (ana, bob) = (team.member("ana"), team.member("bob"));
        bob.identify(address);
        ana.claim("Paging", "--scope src/orders");
        if colleague_has_task {
            bob.claim("Invoices", "--scope src/billing");
        }
        bob.commit("src/billing/invoice.py").passes();
        bob.sh("git push -q origin HEAD:refs/heads/invoices").passes();

        ana.sh("git fetch -q origin invoices && git switch -qc stacked origin/invoices").passes();
        ana.commit("src/orders/list.py").passes();
        ana.sh("git push -q origin stacked").passes();
        main_moves(&team);
        ana.sh("git pull -q --rebase origin main").passes();
        bob.sh("git push -q origin :invoices").passes();
        ana.sh("git fetch -q --prune && git push -qf origin stacked").passes();
    }
}

#[test]
fn commits_made_before_the_claim() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.commit("docs/api.md").passes();
    ana.edit("README.md").sh_without_hooks("git commit -qm Unhooked").ok();
    ana.commit("src/orders/list.py").passes();
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work").passes();
    main_moves(&team);
    ana.sh("git pull -q --rebase && git push -q").passes();
}

#[test]
fn a_cherry_pick_from_a_finished_task_becomes_the_pickers() {
    let ana = Team::new().member("ana");
    ana.sh("git switch -qc old").passes();
    let old = ana.claim("Old", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh(&format!("saf task close {old} --force --reason Dropped")).ok();

    ana.sh("git switch -qc plain main && git cherry-pick old && git push -q origin plain").passes();
    assert_eq!(trailers(&ana, 1), [""]);
    let new = ana.claim("New", "--scope src/orders");
    ana.sh("git switch -qc new main && git cherry-pick old && git push -q origin new").passes();
    assert_eq!(trailers(&ana, 1), [format!("{new}#1")]);
}

#[test]
fn a_lockfile_changed_by_two_tasks() {
    let team = Team::new();
    for (name, scopes) in [("ana", "docs/ Cargo.lock"), ("bob", "src/billing/"), ("eve", "src/orders/ Cargo.lock")] {
        let member = team.member(name);
        member.claim(name, &format!("--scope {scopes}"));
        member.edit("Cargo.lock").commit("web/package-lock.json").passes();
        member.sh("git push -q").passes();
    }
}

#[test]
fn a_branch_that_waits_for_review_is_rebased_past_a_later_lease() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work && saf task close").passes();
    let bob = team.member("bob");
    bob.claim("Sorting", "--scope src/orders");
    bob.write("src/orders/list.py", format!("first\n{}", bob.read("src/orders/list.py")));
    bob.sh("git commit -qam Sort && git push -q").passes();
    ana.sh("git fetch -q && git rebase -q origin/main && git push -qf origin HEAD:work").passes();
    ana.edit("src/orders/list.py").sh_without_hooks("git commit -q --amend --no-edit").ok();
    ana.sh("git push -f origin HEAD:work").refused("SCOPE_HELD");
}

#[test]
fn work_in_a_scope_that_was_dropped_since() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders --scope docs");
    ana.commit("docs/api.md").passes();
    ana.sh("saf task amend --drop-scope docs && git push -q").passes();
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
}

#[test]
fn a_fork() {
    let team = Team::new();
    team.member("bob").claim("Invoices", "--scope src/billing");
    let ana = team.member("ana");
    let fork = team.bare("fork.git");
    ana.sh(
        "git remote rename origin upstream 2>/dev/null; git remote add origin ../fork.git && git push -q origin main",
    )
    .passes();
    main_moves(&team);
    ana.sh("git pull -q upstream main && git push -q origin main").passes();

    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/paging").passes();
    ana.commit("src/billing/invoice.py").refused("SCOPE_HELD");
    assert_eq!(fork.out("git for-each-ref refs/safrs"), "");
}

#[test]
fn a_forks_contributor_need_not_write_the_ledger() {
    let team = Team::new();
    team.member("bob").claim("Invoices", "--scope src/billing");
    team.origin.sh("git clone -q --bare . ../fork.git && git config receive.hideRefs refs/").ok();
    let ana = team.directory("ana");
    ana.sh("git clone -q ../fork.git . && git remote add upstream ../origin.git && saf init").ok();
    ana.identify("ana");
    ana.commit("docs/api.md").passes();
    ana.sh("git push -q origin HEAD:refs/heads/docs").passes();
    ana.commit("src/billing/invoice.py").refused("SCOPE_HELD");
    ana.sh("saf task claim --title Docs --scope docs").exits(3).refused("LEDGER_UNREACHABLE").says("did not take");
}

#[test]
fn the_first_push_of_a_repository_with_years_of_history() {
    let sandbox = Sandbox::new();
    let ana = sandbox.repository("ana");
    let mut stream = String::new();
    for day in 0..1500 {
        let content = format!("{day} {}", if day == 7 { fake_token() } else { String::new() });
        let path = ["src/auth/login.py", "deploy/production/app.yml", ".env"][day % 3];
        let time = 1_500_000_000 + day * 86_400;
        stream += &format!("commit refs/heads/main\ncommitter Old <old@example.com> {time} +0000\ndata 3\nOld\n");
        stream += &format!("M 644 inline {path}\ndata {}\n{content}\n", content.len());
    }
    ana.write("../history", stream)
        .sh("git fast-import --quiet < ../history && git reset -q --hard && git branch old HEAD~9")
        .ok();
    for remote in ["early.git", "origin.git"] {
        sandbox.bare(remote);
    }
    ana.sh("git remote add origin ../origin.git && saf init && git push -q ../early.git main").passes();
    ana.sh("git add -A && git commit -qm 'Set up saf'").passes();
    ana.commit("README.md").passes();
    ana.sh("git push -q --all origin").passes();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push origin main").refused("APPROVAL_REQUIRED").says("1 problem");
}

#[test]
fn a_first_commit_and_a_first_push() {
    let sandbox = Sandbox::new();
    let ana = sandbox.repository("ana");
    ana.sh("saf init --solo").ok();
    ana.claim("Start", "--scope src/");
    ana.sh(&ana.commit("README.md").fixes("OUT_OF_SCOPE")[1]).ok();
    ana.commit("src/main.py").passes();
    ana.write(".env", "x").sh("git add -A && git commit -qm 'Set up saf'").refused("SECRET_FOUND");
    ana.sh("git rm -qf .env && git commit -qm 'Set up saf' && saf task close").passes();
    ana.commit("src/auth/login.py").passes();
    sandbox.bare("origin.git");
    ana.sh("git remote add origin ../origin.git && git push -qu origin main && saf doctor").passes();
}

#[test]
fn a_secret_that_is_already_there_may_stay_and_move() {
    let team = Team::with(&[
        ("old.py", &format!("token = '{}'\n", fake_token())),
        (".safrs/saf.json", r#"{"secret_allowlist": ["fixtures/**"]}"#),
    ]);
    let ana = team.member("ana");
    ana.commit("old.py").passes();
    ana.sh("git mv old.py new.py && git commit -qm Move").passes();
    ana.sh("mkdir fixtures && cp new.py fixtures/.env && git add -A && git commit -qm Fixture && git push -q").passes();
    ana.sh("git mv fixtures/.env leaked.py && git commit -qm Leak").refused("SECRET_FOUND");
}

#[test]
fn history_that_the_remote_has_only_under_a_tag_or_has_pruned() {
    let team = Team::new();
    let (ana, host) = (team.member("ana"), team.directory("founder"));
    ana.claim("Paging", "--scope src/orders");
    host.edit("docs/api.md").sh_without_hooks("git commit -qm Release && git tag v1 && git push -q origin v1").ok();
    host.edit("README.md").sh_without_hooks("git commit -qm Base && git push -q origin HEAD:refs/heads/base").ok();
    team.member("bob").claim("Docs", "--scope docs --scope README.md");

    ana.sh("git fetch -q --no-tags origin base && git switch -qc stacked origin/base").passes();
    team.origin.sh("git update-ref -d refs/heads/base").ok();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git fetch -q --prune && git push -q origin stacked && git push -q origin :stacked").passes();

    let eve = team.member("eve");
    eve.sh("git switch -qc hotfix v1").passes();
    eve.commit("src/billing/invoice.py").passes();
    eve.sh("git push -q origin hotfix").passes();
}

#[test]
fn a_move_to_a_new_host() {
    let team = Team::new();
    main_moves(&team);
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    team.bare("new.git");
    ana.sh("git remote set-url origin ../new.git && saf doctor --repair && git push -q origin main").passes();
}

#[test]
fn a_conflict_outside_the_scope_may_be_resolved_to_mains_version() {
    let team = Team::new();
    let (ana, host) = (team.member("ana"), team.directory("founder"));
    ana.commit("docs/api.md").passes();
    ana.claim("Paging", "--scope src/orders");
    host.write("docs/api.md", "Rewritten\n").sh_without_hooks("git commit -qam Docs && git push -q origin main").ok();
    ana.sh("git pull --no-rebase").exits(1).says("CONFLICT");
    ana.sh("git checkout -q --ours docs && echo more >> README.md && git commit -qa")
        .refused("OUT_OF_SCOPE")
        .says("1 problem");
    ana.sh("git checkout -q origin/main docs README.md && git commit -qa && git push -q").passes();
}

#[test]
fn a_budget_counts_pushed_branches_and_not_their_squash() {
    let team = Team::new();
    let (ana, host) = (team.member("ana"), team.directory("founder"));
    ana.claim("Big", "--scope src/orders");
    ana.write("src/orders/a", "x\n".repeat(12_000));
    ana.sh("git switch -qc one && git add -A && git commit -qm One && git push -q origin one").passes();
    host.sh_without_hooks("git fetch -q && git cherry-pick -x origin/one && git push -q origin main").ok();
    ana.sh("git pull -q --no-rebase --no-edit origin main").passes();
    ana.commit("src/orders/list.py").passes();

    ana.sh("git switch -q main && git branch -qD one").passes();
    ana.write("src/orders/b", "y\n".repeat(12_000)).sh("git add -A && git commit -qm Two").refused("BUDGET_EXCEEDED");
}

#[test]
fn a_commit_that_is_split_in_a_rebase_stays_the_tasks() {
    let ana = Team::new().member("ana");
    ana.commit("README.md").passes();
    let id = ana.claim("Paging", "--scope src/orders");
    ana.edit("src/orders/a").commit("src/orders/b").passes();
    let stop_at =
        |line| format!("GIT_SEQUENCE_EDITOR='perl -pi -e \"s/pick/edit/ if \\$. == {line}\"' git rebase -qi HEAD~2");
    let split = "git reset -q HEAD~ && git add src/orders/a && git commit -qm A && git add -A && git commit -qm B";
    ana.sh(&format!("{} && {split} && git rebase --continue", stop_at(2))).passes();
    let log = "git log -3 --format='%s %(trailers:key=Safrs-Lease,valueonly,separator=)'";
    assert_eq!(ana.out(log), format!("B {id}#1\nA {id}#1\nChange README.md"));
    ana.sh(&format!(
        "{} && echo more >> README.md && git add -u && git rebase --continue",
        stop_at(1).replace("~2", "~3")
    ))
    .passes();
    assert_eq!(ana.out(log), format!("B {id}#1\nA {id}#1\nChange README.md"));
}
