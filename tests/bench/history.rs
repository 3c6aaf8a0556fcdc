//! Times a rebase, a fetch and a push under saf. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
mod project;
mod race;

use kit::Worktree;
use project::{HELD_BY_OTHER_TASK, IDLE_HOOKS, UNDER_A_TASK, git, one_commit, project};
use race::{Contender, measure, race};

const ROUNDS: usize = 10;

/// Times `git ARGS` in the `peer` repository and in saf's. The shell command `prepare` runs before each timed run.
fn compare_with_peer(title: &str, peer: (&str, &Worktree), saf: &Worktree, prepare: &str, args: &str) {
    println!("\n{title}\n");
    let contenders = [peer, ("saf, under a task", saf)].map(|(name, repository)| {
        Contender::new(name, move || {
            repository.sh_without_hooks(prepare).ok();
            git(repository, args)
        })
    });
    race(contenders.into(), 0, ROUNDS);
}

fn main() {
    let all = [IDLE_HOOKS, "true", UNDER_A_TASK].map(|setup| project(1000, setup));
    let [idle, plain, saf] = &all;
    let idle = ("hooks that do nothing", idle);
    let commit_in_all = |count| (0..count).for_each(|_| all.iter().for_each(|it| _ = measure(one_commit(it))));

    commit_in_all(50);
    let make_new_base = "git branch -f onto $(git commit-tree -p HEAD~50 -m Later HEAD~50^{tree})";
    compare_with_peer("`git rebase` of 50 commits", idle, saf, make_new_base, "rebase -q onto");

    for repository in &all {
        repository.sh("cd ../origin.git && seq -f 'create refs/tags/v%g main' 100 | git update-ref --stdin").ok();
    }
    let drop_tags = "git for-each-ref --format='delete %(refname)' refs/tags | git update-ref --stdin";
    compare_with_peer("`git fetch` of 100 tags", idle, saf, drop_tags, "fetch -q --tags");

    commit_in_all(50);
    // Before each push, delete the branch and its objects from the remote, and amend the tip so that the ledger has a
    // new head to record.
    let reset_remote = "git push -q origin :refs/heads/work; git -C ../origin.git gc -q --prune=now && \
                  git commit -q --amend -m \"Edit $(date +%s%N)\" -m \"$(git log -1 --format=%b)\"";
    compare_with_peer(
        "`git push` of 100 commits to a local remote",
        ("no hooks", plain),
        saf,
        reset_remote,
        "push -q origin work",
    );

    // Make sure that the checks which were timed really work.
    saf.edit(HELD_BY_OTHER_TASK).sh_without_hooks("git commit -qm Stray").ok();
    saf.sh("git push origin work").refused("SCOPE_HELD");
}
