//! Shallow, partial and sparse clones, and other formats of repository.

use crate::kit::{Sandbox, Team, Worktree};

/// Ana is refused what she should be, and nothing else.
fn assert_hooks_work(ana: &Worktree) {
    ana.claim("Paging", "--scope src/orders/");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git switch -qc work && git commit -q --amend -m Again && git push -q origin work").passes();
    ana.commit("README.md").refused("OUT_OF_SCOPE");
    ana.sh("git commit -qnm Stray").refused("OUT_OF_SCOPE");
    ana.sh_without_hooks("git commit -qm Stray").ok();
    ana.sh("git push origin work").refused("OUT_OF_SCOPE");
    ana.sh("git reset -q --hard HEAD~ && saf status && saf doctor && saf task close").passes();
}

#[test]
fn shallow_partial_and_sparse_clones() {
    for flags in ["--depth 1", "--filter=blob:none", "--filter=tree:0", "--filter=blob:none --sparse"] {
        let team = Team::new();
        team.origin.sh("git config uploadpack.allowFilter true").ok();
        let bob = team.member("bob");
        let bob_lands = || bob.edit("src/auth/login.py").sh_without_hooks("git commit -qm Landed && git push -q");
        bob_lands().ok();
        let ana = team.member_with("ana", flags);
        if flags.contains("sparse") {
            ana.sh("git sparse-checkout set --sparse-index src/orders && saf init").ok();
        }
        assert_eq!(ana.out("git status --porcelain"), "");
        bob_lands().ok();
        assert_hooks_work(&ana);

        bob.claim("Readme", "--scope README.md");
        bob.sh("saf task renew").ok();
        ana.sh(&format!("git fetch -q {}", if flags.contains("depth") { flags } else { "" })).passes();
        ana.sh("mv ../origin.git ../away.git").ok();
        ana.commit("README.md").refused("SCOPE_HELD");
        ana.sh("mv ../away.git ../origin.git && saf doctor").ok();
    }
}

#[test]
fn a_split_index_of_version_4() {
    let ana = Team::new().member("ana");
    ana.sh("git update-index --index-version 4 --split-index").ok();
    assert_hooks_work(&ana);
}

#[test]
fn sha256_objects() {
    assert_hooks_work_in_format("--object-format=sha256");
}

#[test]
#[ignore = "needs Git 2.45 or later"]
fn reftable_refs() {
    assert_hooks_work_in_format("--ref-format=reftable");
}

/// Makes a clone and its remote with these flags for `git init`.
fn assert_hooks_work_in_format(flags: &str) {
    let sandbox = Sandbox::new();
    let ana = sandbox.directory("ana");
    ana.sh(&format!(
        "git init -q {flags} && git init -q --bare {flags} ../origin.git && git remote add origin ../origin.git"
    ))
    .ok();
    ana.identify("ana");
    ana.sh("saf init && git add -A && git commit -qm Start && git push -qu origin main").passes();
    assert_hooks_work(&ana);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_or_holds_an_escape() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.sh(r#"echo x > "$(printf 'src/orders/\377')" && git add -A && git commit -qm Bytes && git push -q"#).passes();
    let refusal = ana.sh(r#"echo x > "$(printf '\377\033[2J')" && git add -A && git commit -qm Bytes"#);
    ana.sh(&refusal.never_says("\u{1b}").fix("OUT_OF_SCOPE")).ok();
    assert_eq!(ana.out("git diff --cached --name-only"), "");
}

#[test]
fn the_remotes_default_branch_is_protected_and_the_ledger_may_be_a_branch() {
    let sandbox = Sandbox::new();
    let origin = sandbox.bare("origin.git");
    origin.sh("git symbolic-ref HEAD refs/heads/trunk").ok();
    let ana = sandbox.repository("ana");
    ana.commit("README.md").ok();
    ana.sh("git branch -m trunk && git remote add origin ../origin.git && git push -qu origin trunk && saf init").ok();
    assert!(ana.read(".safrs/sensitive-paths.json").contains("origin/trunk"));
    ana.write(
        ".safrs/saf.json",
        ana.read(".safrs/saf.json").replacen('{', r#"{"ledger_ref": "refs/heads/ledger","#, 1),
    );
    ana.sh("git add -A && git commit -qm 'Set up saf' && git push -q").passes();
    assert_hooks_work(&ana);
    ana.sh("git push origin :trunk").refused("PROTECTED_REF");
    assert_eq!(origin.out("git for-each-ref --format='%(refname)' refs/safrs refs/heads/ledger"), "refs/heads/ledger");
}
