//! Where a commit came from: unrelated histories, wrong clocks, and amends that keep an old date.

use crate::kit::{Team, Worktree, fake_token};

/// Commits a file with no parent, as `ghp-import` does, and prints the id.
const ROOT_COMMIT: &str =
    "git commit-tree -m Site $(printf '100644 blob %s\\tREADME.md\\n' $(git hash-object -w page) | git mktree)";

/// Ana with a task on `vendor/`, on the branch `work`, while Bob holds `src/billing/` and `README.md`.
fn team_with_leases() -> (Team, Worktree) {
    let team = Team::new().check_on_server();
    team.member("bob").claim("Invoices", "--scope src/billing --scope README.md");
    let ana = team.member("ana");
    ana.sh("git switch -qc work").ok();
    ana.claim("Vendor", "--scope vendor/");
    (team, ana)
}

/// A library in `../library.git`, some of whose paths are Bob's in the project.
fn library(team: &Team) -> Worktree {
    team.bare("library.git");
    let library = team.repository("library");
    library.write("README.md", "A library\n").write("src/billing/round.py", "1\n");
    library.sh("git add -A && git commit -qm One && git remote add origin ../library.git").ok();
    library.sh("git push -qu origin main").ok();
    library
}

#[test]
fn an_unrelated_history_is_checked_for_secrets_alone() {
    let (_team, ana) = team_with_leases();
    let site = ana.write("page", "A site\n").out(ROOT_COMMIT);
    ana.sh(&format!("git update-ref refs/heads/gh-pages {site} && git update-ref refs/bugs/1 {site}")).passes();
    ana.sh("git push -q origin refs/bugs/1 && git push -q origin gh-pages").passes();

    let leak = ana.write("page", fake_token()).out(ROOT_COMMIT);
    ana.sh(&format!("git update-ref refs/heads/leak {leak}")).refused("SECRET_FOUND");
    ana.sh(&format!("git push origin {leak}:refs/bugs/2")).refused("SECRET_FOUND");
    ana.sh(&format!("git push --no-verify origin {leak}:refs/bugs/2")).exits(1).says("SECRET_FOUND");

    ana.sh("git switch -q --orphan notes").ok();
    ana.write("README.md", "Notes\n").sh("git add README.md && git commit -qm Notes").passes();
    ana.sh("git push -q origin notes").passes();
}

/// StGit's records have the branch's commits as later parents.
#[test]
fn a_tools_records_may_point_at_the_projects_commits() {
    let (_team, ana) = team_with_leases();
    let first = ana.write("page", "stack\n").out(ROOT_COMMIT);
    let next = ana.out(&format!("git commit-tree -m Stack -p {first} -p HEAD {first}^{{tree}}"));
    ana.sh(&format!("git update-ref refs/heads/work.stgit {next} && git push -q origin work.stgit")).passes();
}

#[test]
fn a_merge_answers_for_all_that_an_unrelated_history_adds() {
    let (team, ana) = team_with_leases();
    ana.sh("git switch -q --orphan side").ok();
    ana.write("src/billing/tax.py", "1\n").sh("git add src && git commit -qm Tax && git push -q origin side").passes();
    ana.sh("git switch -q work").ok();
    ana.sh("git merge --no-edit --allow-unrelated-histories side").refused("SCOPE_HELD");
    ana.sh("git reset -q --hard").ok();

    for (branch, other) in [("work", "side"), ("side", "main")] {
        let merge = format!("git switch -q {branch} && git merge -q --no-edit --allow-unrelated-histories {other}");
        ana.sh_without_hooks(&merge).ok();
        ana.sh(&format!("git push origin {branch}")).refused("SCOPE_HELD");
        ana.sh(&format!("git push --no-verify origin {branch}")).exits(1).says("SCOPE_HELD");
    }
    team.origin.sh("saf uninstall").ok();
    ana.sh("git push -q --no-verify origin work").ok();
    team.ci("work").sh("saf gate lease").exits(1).says("SCOPE_HELD src/billing/tax.py");
}

#[test]
fn an_unrelated_history_that_replaces_the_protected_branch_needs_approval() {
    let team = Team::new().check_on_server();
    let pat = team.member("pat");
    pat.sh("git switch -q --orphan side").ok();
    pat.write("notes.md", "Notes\n").sh("git add notes.md && git commit -qm Notes").ok();
    pat.sh_without_hooks("git merge -q -s ours --no-edit --allow-unrelated-histories main").ok();
    pat.sh("git push origin side:main").exits(1).says("APPROVAL_REQUIRED");
    pat.sh("git push --no-verify origin side:main").exits(1).says("APPROVAL_REQUIRED");
}

#[test]
fn older_branches_stay_the_projects_after_a_merge_that_was_made_on_an_unrelated_one() {
    let (team, ana) = team_with_leases();
    let founder = team.directory("founder");
    team.origin.sh("saf uninstall").ok();
    founder.sh("git switch -q --orphan side").ok();
    let merge = "git commit -q --allow-empty -m Side && git merge -q --no-edit --allow-unrelated-histories main";
    founder.sh_without_hooks(&format!("{merge} && git push -q origin side:main")).ok();
    ana.sh("git fetch -q").ok();
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
}

/// Once a library is merged, a branch from one of its commits has a merge base, and a host would merge it.
#[test]
fn a_pull_request_from_a_merged_librarys_history_is_checked_in_full() {
    let team = Team::new();
    let (library, pat) = (library(&team), team.member("pat"));
    let merge = "git merge -q -s ours --no-edit --allow-unrelated-histories FETCH_HEAD";
    pat.sh(&format!("git fetch -q ../library.git main && {merge} && git push -q")).passes();
    team.member("bob").claim("Invoices", "--scope src/billing");
    library.write("src/billing/tax.py", "1\n").sh("git add -A").ok();
    library.sh(&format!("{} git commit -qm Tax && git push -q ../origin.git main:work", dated(60))).ok();
    team.ci("work").sh("saf gate lease").exits(1).says("SCOPE_HELD src/billing/tax.py");
}

/// Sets the committer date of the next command, in seconds from now.
fn dated(seconds: i64) -> String {
    format!("GIT_COMMITTER_DATE=\"@$(($(date +%s) + {seconds})) +0000\"")
}

#[test]
fn a_landed_commit_is_known_behind_any_number_of_commits_from_a_slow_clock() {
    let team = Team::new().check_on_server();
    let founder = team.directory("founder");
    founder.edit("src/billing/invoice.py").sh_without_hooks("git commit -qam Landed").ok();
    let landed = founder.head();
    let slow = "committer Pat <pat@example.com> 1000000000 +0000\ndata 5\nSlow\n";
    let mut import = format!("commit refs/heads/main\n{slow}from {landed}\n");
    import += &format!("commit refs/heads/main\n{slow}").repeat(99);
    founder
        .write("../import", import)
        .sh_without_hooks("git fast-import --quiet < ../import && git push -q origin main")
        .ok();
    team.member("bob").claim("Invoices", "--scope src/billing");

    let ana = team.member("ana");
    ana.sh(&format!("git switch -qc older {landed} && git push -q origin older:first")).passes();
    ana.sh("git push -q origin :first").passes();
    ana.commit("docs/api.md").passes();
    ana.sh("saf check --base origin/main && git push -q origin older").ok();
    team.ci("older").sh("saf gate --all").ok();
}

#[test]
fn an_amend_into_a_later_lease_fails_the_gates_though_it_keeps_its_author_date() {
    let team = Team::new();
    let pat = team.member("pat");
    pat.edit("docs/api.md").sh_without_hooks("git commit -qam Docs --date=2020-01-01T00:00:00").ok();
    team.member("bob").claim("Invoices", "--scope src/billing");
    pat.edit("src/billing/invoice.py").sh_without_hooks("git commit -qa --amend --no-edit").ok();
    pat.sh_without_hooks("git push -q origin HEAD:refs/heads/work").ok();
    team.ci("work").sh("saf gate lease").exits(1).says("SCOPE_HELD src/billing/invoice.py");
}

#[test]
fn a_tasks_work_that_is_rebased_past_a_later_lease_passes_the_gates() {
    let team = Team::new().check_on_server();
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work && saf task close").passes();
    let bob = team.member("bob");
    bob.claim("Sorting", "--scope src/orders");
    bob.write("src/orders/list.py", format!("first\n{}", bob.read("src/orders/list.py")));
    bob.sh("git commit -qam Sort && git push -q").passes();

    ana.sh(&format!("git fetch -q && {} git rebase -q origin/main && git push -qf origin HEAD:work", dated(60)))
        .passes();
    team.ci("work").sh("saf gate --all").ok();

    team.origin.sh("saf uninstall").ok();
    ana.edit("src/orders/list.py");
    ana.sh_without_hooks(&format!("{} git commit -qa --amend --no-edit && git push -qf origin HEAD:work", dated(60)))
        .ok();
    team.ci("work").sh("saf gate lease").exits(1).says("SCOPE_HELD");
}

/// Not every build of Git has `git subtree`.
mod with_newest_git {
    use super::*;

    #[test]
    #[ignore = "needs the newest Git, which tests/run installs"]
    fn subtrees_are_added_pulled_and_pushed_inside_the_tasks_scope() {
        for squash in ["", "--squash"] {
            let (team, ana) = team_with_leases();
            let library = library(&team);
            let subtree = |verb: &str, prefix: &str, flags: &str| {
                ana.sh(&format!("newest-git subtree {verb} -q --prefix={prefix} ../library.git main {flags}"))
            };
            subtree("add", "vendor/library", squash).ok();
            ana.sh("git push -q origin work").passes();
            team.ci("work").sh("saf gate --all").ok();
            ana.sh("git push -q origin work:main").passes();

            library.edit("src/billing/round.py").sh("git commit -qam Two && git push -q").ok();
            subtree("pull", "vendor/library", squash).ok();
            ana.commit("vendor/library/README.md").passes();
            ana.sh("git push -q origin work && saf check --base origin/main").ok();
            subtree("push", "vendor/library", "").ok();
            assert_eq!(library.out("git pull -q && cat README.md"), ana.out("cat vendor/library/README.md"));

            subtree("add", "docs/library", squash).refused("OUT_OF_SCOPE");
        }
    }

    #[test]
    #[ignore = "needs the newest Git, which tests/run installs"]
    fn a_project_without_a_remote_pushes_a_subtree_to_a_new_repository() {
        let team = Team::new();
        let (ana, library) = (team.repository("ana"), team.bare("library.git"));
        ana.sh("saf init && git add -A && git commit -qm Start").ok();
        ana.claim("Vendor", "--scope vendor/");
        ana.write("vendor/library/a.py", "1\n").sh("git add -A && git commit -qm Library").passes();
        ana.sh("newest-git subtree push -q --prefix=vendor/library ../library.git main").ok();
        assert_eq!(library.out("git ls-tree --name-only main"), "a.py");
    }
}
