//! `ALSO_EDITING` and `WILL_CONFLICT`.

use serde_json::json;

use crate::kit::{CLIENTS, Team, Worktree};

const FILE: &str = "docs/api.md";
const ALSO: &str = "ALSO_EDITING";
const CONFLICT: &str = "WILL_CONFLICT";

/// The committed file, with these lines replaced.
fn with(changes: &[(usize, &str)]) -> String {
    let changed = |line| changes.iter().find(|(at, _)| *at == line).map(|(_, text)| format!("{text}\n"));
    (1..=9).map(|line| changed(line).unwrap_or(format!("{FILE} line {line}\n"))).collect()
}

fn worktree(of: &Worktree, name: &str, from: &str) -> Worktree {
    of.sh_without_hooks(&format!("git worktree add -q -b {name} ../{name} {from}")).ok();
    of.cd(&format!("../{name}"))
}

/// Runs `script`, in which `put LINE TEXT` commits a change to the file, and `branch NAME` starts one from `main`.
fn git(worktree: &Worktree, script: &str) {
    let put = format!(r#"put() {{ sed "$1s/.*/$2/" {FILE} > new && mv new {FILE} && git commit -qam "$2"; }}"#);
    let branch = r#"branch() { git switch -qc "$1" "${2:-main}"; }"#;
    worktree.sh_without_hooks(&format!("set -e\n{put}\n{branch}\n{script}")).ok();
}

/// The names in the notes with this code.
fn parties(heard: &str, code: &str) -> Vec<String> {
    let notes = heard.lines().filter(|line| line.starts_with(&format!("saf: {code}: `")));
    notes.filter_map(|note| Some(note.split('`').nth(3)?.to_owned())).collect()
}

#[test]
fn a_new_file_conflicts_with_the_rename_of_its_directory_and_not_with_its_deletion() {
    let team = Team::new();
    let ana = team.member("ana");
    git(&worktree(&ana, "moved", "main"), "git mv docs manual && git commit -qm Move");
    git(&worktree(&ana, "moving", "main"), "mv docs guide");
    git(&worktree(&ana, "deleted", "main"), "git rm -qr docs && git commit -qm Delete");
    ana.agent("claude", "1").write("docs/new.md", "new\n").hears("`moved`").hears("`moving`").never_hears("`deleted`");
    let board = ana.sh("saf board --json").ok().json();
    let conflicts = board["conflicts"].as_array().unwrap().iter().filter(|it| it["between"][0] == "main");
    let mut paths = Vec::from_iter(conflicts.map(|conflict| conflict["path"].as_str().unwrap()));
    paths.sort_unstable();
    assert_eq!(paths, ["guide/new.md", "manual/new.md"]);
}

#[test]
fn two_worktrees_hear_of_each_other_once_and_again_when_a_conflict_returns() {
    let team = Team::new();
    let ana = team.member("ana");
    let (one, two) = (worktree(&ana, "paging", "main").agent("claude", "1"), ana.agent("codex", "2"));
    one.write(FILE, &with(&[(1, "a\nb\nc"), (5, "private")])).ok().never_hears(ALSO);
    two.write(FILE, &with(&[(9, "x")])).hears(ALSO).hears(&format!("`paging` (agent {})", one.name()));
    two.write(FILE, &with(&[(9, "y")])).never_hears(ALSO);

    two.write(FILE, &with(&[(5, "y")])).ok().hears(CONFLICT).hears("at line 5.").never_hears("private");
    two.write(FILE, &with(&[(5, "z")])).never_hears(CONFLICT);
    one.run("ls").hears(CONFLICT).hears(&format!("`main` (agent {}) at line 7.", two.name()));
    one.run("ls").never_hears(CONFLICT);
    let board = ana.sh("saf board --json").ok().json();
    assert_eq!(board["conflicts"], json!([{"path": FILE, "between": ["main", "paging"], "lines": [[5, 5]]}]));

    two.run("saf undo && git checkout -q docs").ok().never_hears(CONFLICT);
    two.write(FILE, &with(&[(5, "y")])).hears(CONFLICT);
    one.run("ls").hears(CONFLICT);

    // One that has ended before the other agent acts is no news to it.
    two.write(FILE, &with(&[(9, "y")])).never_hears(CONFLICT);
    two.run(&format!("rm {FILE}")).hears(CONFLICT).hears("as a whole");
    two.write(FILE, &with(&[])).ok();
    one.run("ls").never_hears(CONFLICT);
}

#[test]
fn every_client_hears_of_a_conflict_and_of_an_agent_in_its_checkout() {
    let team = Team::new();
    let ana = team.member("ana");
    let agents = CLIENTS.map(|client| ana.agent(client, client));
    agents[0].write(FILE, &with(&[(2, "x")])).ok();
    agents[1].write(FILE, &with(&[(2, "x"), (8, "y")])).hears(ALSO).hears(&agents[0].name());
    agents[1].write(FILE, &with(&[(2, "x"), (8, "z")])).never_hears(ALSO);
    worktree(&ana, "paging", "main").agent("claude", "other").write(FILE, &with(&[(2, "y")])).hears(CONFLICT);
    for agent in agents {
        assert_eq!(parties(&agent.run("ls").heard, CONFLICT), ["paging"], "{}", agent.name());
    }
}

#[test]
fn only_those_that_have_changed_the_file_in_unlanded_work_are_parties() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let others = "
        branch open; put 5 open; branch on-open open; git commit -qm More --allow-empty
        branch old; GIT_COMMITTER_DATE=2020-01-01T00:00:00 put 5 old
        branch squashed; put 3 first; put 3 squashed; branch picked; put 7 picked; branch merged; put 9 merged
        git switch -q main; put 1 main; git merge -q merged; git cherry-pick picked
        git merge -q --squash squashed; git commit -qm Squash; put 3 again; put 7 again
        branch newer; git commit -qm Newer --allow-empty; git push -q origin --all";
    git(&bob, others);
    git(&worktree(&ana, "pushed", "main"), "put 5 pushed; git push -q origin pushed; git fetch -q");
    let heard = worktree(&ana, "mine", "main").agent("claude", "1").write(FILE, &with(&[(5, "mine")])).heard;
    assert_eq!(parties(&heard, CONFLICT), ["pushed", "origin/open"], "{heard}");
    assert_eq!(parties(&heard, ALSO), ["origin/main"], "{heard}");
}

#[test]
fn ones_own_versions_and_base_count_only_for_what_others_have_done_since() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    git(&bob, "branch base; put 1 base; git push -q origin base");
    git(&ana, "git fetch -q; branch mine origin/base; put 5 one; git push -q origin mine mine:backup");
    ana.write(FILE, with(&[(1, "base"), (5, "two")]));
    git(&ana, "git commit -qa --amend -m Two");
    git(&bob, "git switch -q main; git commit -qm M --allow-empty; git rebase -q main base; git push -qf origin --all");
    git(&ana, "git fetch -q");
    let agent = ana.agent("claude", "1");
    agent.write(FILE, &with(&[(1, "mine"), (5, "three")])).never_hears(CONFLICT).never_hears(ALSO);

    git(&bob, "put 1 moved; git fetch -q; branch mine origin/mine; put 5 bob; git push -q origin base mine");
    git(&ana, "git fetch -q");
    let heard = agent.write(FILE, &with(&[(1, "mine"), (5, "four")])).heard;
    assert_eq!(parties(&heard, CONFLICT), ["origin/base", "origin/mine"], "{heard}");
}

#[test]
fn with_no_remote_scripts_commits_and_renames_are_forecast() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("git remote remove origin").ok();
    let paging = worktree(&ana, "paging", "main");
    let (one, two) = (paging.agent("claude", "1"), ana.agent("codex", "2"));
    one.write(FILE, &with(&[(5, "one")])).ok();
    ana.write("../new", with(&[(5, "two")])).write("../edit.sh", format!("cp ../new {FILE} && git commit -qam Two"));
    assert_eq!(parties(&two.run("sh ../edit.sh").ok().heard, CONFLICT), ["paging"]);
    assert_eq!(parties(&one.run("ls").heard, CONFLICT), ["main"]);

    let third = worktree(&ana, "moved", "main~").agent("claude", "3");
    third.run(&format!("git mv {FILE} docs/new.md")).ok().never_hears(CONFLICT);
    assert_eq!(parties(&third.write("docs/new.md", &with(&[(5, "three")])).heard, CONFLICT), ["main", "paging"]);

    let many = "for n in 1 2 3 4 5 6 7 8 9; do echo $n $PWD > docs/n$n; done";
    paging.sh(many).ok();
    two.run(many).hears("WILL_CONFLICT: 9 files conflict with `paging`").never_hears("docs/n9");
}

#[test]
fn among_many_parties_the_one_that_conflicts_is_found_whatever_the_cache_holds() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    git(&bob, "for n in 1 2 3 4 5; do branch b$n; put 1 $n; done; branch z; put 9 z; git push -q origin --all");
    git(&ana, "git fetch -q");
    let agent = ana.agent("claude", "1");
    assert_eq!(parties(&agent.write(FILE, &with(&[(5, "x")])).heard, ALSO).len(), 6);
    assert_eq!(parties(&agent.write(FILE, &with(&[(9, "x")])).heard, CONFLICT), ["origin/z"]);
    agent.write(FILE, &with(&[(9, "z")])).never_hears(CONFLICT);
    ana.write(".git/safrs-control-plane/forecast-cache.v1", b"\xff\0 damaged");
    assert_eq!(parties(&agent.write(FILE, &with(&[(9, "x")])).heard, CONFLICT), ["origin/z"]);

    git(&bob, "git switch -q main; git merge -q --squash b1; git commit -qm Squash; git push -q origin main");
    git(&ana, "git fetch -q");
    let heard = agent.write(FILE, &with(&[(1, "x"), (9, "y")])).heard;
    assert_eq!(parties(&heard, CONFLICT), ["main", "b2", "b3", "b4", "b5"].map(|it| format!("origin/{it}")));
}

#[test]
fn worktrees_in_unusual_states_are_named_only_for_their_own_changes() {
    let team = Team::with(&[(".gitattributes", "*.md text eol=crlf -merge\n")]);
    let ana = team.member("ana");
    let script = "
        for name in crlf sparse deleted rebasing; do git worktree add -q -b $name ../$name; done
        git worktree add -q --no-checkout ../unfilled; git -C ../sparse sparse-checkout set src; rm -r ../deleted
        cd ../rebasing; put 5 rebasing; git rebase -q -x false main 2>/dev/null || true";
    git(&ana, script);
    let heard = ana.agent("claude", "1").write(FILE, &with(&[(9, "x")])).heard;
    assert_eq!((parties(&heard, CONFLICT), parties(&heard, ALSO)), (vec!["rebasing".into()], vec![]), "{heard}");
}

#[test]
fn a_conflict_is_found_where_the_merge_does_not_start_from_the_fork() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    git(&bob, "put 5 main; for n in 1 2 3 4; do branch b$n; put 1 $n; done; git push -q origin --all");
    git(&ana, "git fetch -q");
    let agent = ana.agent("claude", "1");
    agent.write(FILE, &with(&[(9, "x")])).never_hears(CONFLICT);
    assert_eq!(parties(&agent.write(FILE, &with(&[(5, "x")])).heard, CONFLICT).len(), 5);

    // It puts back a line that its base has changed twice.
    let base = worktree(&ana, "base", "main");
    git(&base, "put 3 once");
    let stacked = worktree(&ana, "stacked", "base").agent("claude", "2");
    git(&base, "put 3 twice");
    assert_eq!(parties(&stacked.write(FILE, &with(&[(9, "x")])).heard, CONFLICT), ["base"]);
}

#[test]
fn what_a_squash_has_that_was_taken_back_and_a_like_change_elsewhere_have_not_landed() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.write("list", "a\nb\nc\na\nb\n");
    let script = "
        git add list; git commit -qm List
        for name in elsewhere file line reworked; do git worktree add -q -b $name ../$name; done
        squash() { git merge -q --squash $1; git commit -qm Squash; }
        (cd ../elsewhere; printf 'a\\nx\\nb\\nc\\na\\nb\\n' > list; git commit -qam First)
        printf 'a\\nb\\nc\\na\\nx\\nb\\n' > list; git commit -qam Second; put 9 main
        (cd ../file; echo x > debug; git add debug; put 1 file); squash file
        (cd ../file; git rm -q debug; git commit -qm Tidy)
        (cd ../line; put 3 kept; put 5 dropped); squash line; (cd ../line; git revert --no-edit HEAD)
        (cd ../reworked; echo x > notes; git add notes; put 7 draft; git rm -q notes; put 7 final); squash reworked
        git push -q origin main";
    git(&ana, script);
    let board = ana.sh("saf board --json").ok().json();
    let landed = board["workers"].as_array().unwrap().iter().filter(|worker| worker["state"] == "landed");
    let landed = landed.map(|worker| worker["branch"].as_str().unwrap()).filter(|branch| *branch != "main");
    assert_eq!(Vec::from_iter(landed), ["reworked"]);
}

#[test]
fn a_partial_clone_says_that_it_could_not_merge() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    git(&bob, "put 5 bob; git push -q origin main");
    let fetch = "git config --global uploadpack.allowFilter true
        git config remote.origin.promisor true; git fetch -q --filter=blob:none origin";
    git(&ana, fetch);
    let agent = ana.agent("claude", "1");
    agent.write(FILE, &with(&[(5, "x")])).hears(ALSO).hears("may conflict");
    git(&ana, &format!("git show origin/main:{FILE}"));
    agent.write(FILE, &with(&[(5, "y")])).hears(CONFLICT);
}

#[test]
fn commits_with_one_author_date_and_message_are_not_versions_of_each_other() {
    let team = Team::new();
    let ana = team.member("ana");
    let commit =
        "git add -A; GIT_AUTHOR_DATE='1500000000 +0000' GIT_COMMITTER_DATE='1500000000 +0000' git commit -qm Work";
    let (one, two) = (worktree(&ana, "one", "main"), worktree(&ana, "two", "main"));
    git(&one, &format!("echo same > new; git mv {FILE} docs/one.md; {commit}"));
    git(&two, &format!("echo same > new; git mv {FILE} docs/two.md; {commit}"));
    git(&worktree(&ana, "three", "main"), &format!("git commit -qm First --allow-empty; git rm -q {FILE}; {commit}"));
    one.agent("claude", "1").write("new", "other\n").hears(CONFLICT);
    let board = ana.sh("saf board --json").ok().json();
    let conflicts = board["conflicts"].as_array().unwrap().iter().filter(|it| it["path"] == "docs/one.md");
    assert_eq!(conflicts.count(), 2, "{board}");
}
