//! Each problem code refuses a real commit or push, and its printed fix then works.

use crate::kit::{LEDGER, Team, Worktree, fake_token};

fn team_with_budgets(files: u32, lines: u32) -> Team {
    let policy = include_str!("../vectors/policy/automation-policy.json")
        .replace("\"changed_files\": 500", &format!("\"changed_files\": {files}"))
        .replace("\"diff_lines\": 20000", &format!("\"diff_lines\": {lines}"));
    Team::with(&[(".safrs/automation-policy.json", &policy)])
}

fn commit_unchecked(worktree: &Worktree, path: &str) {
    worktree.edit(path).sh_without_hooks("git commit -qm Planted").ok();
}

#[test]
fn out_of_scope() {
    let ana = Team::new().member("ana");
    let id = ana.claim("Paging", "--scope src/orders");
    let before = ana.head();
    let refusal = ana.commit("docs/api.md");
    refusal.exits(1).says(&format!("{id} covers src/orders/"));
    assert_eq!((ana.head(), ana.out("git diff --cached --name-only")), (before, "docs/api.md".into()));

    ana.sh(&refusal.fix("OUT_OF_SCOPE")).ok();
    ana.sh("git commit -qm Docs && git push -q").passes();

    commit_unchecked(&ana, "README.md");
    ana.sh(&ana.sh("git push").fix("OUT_OF_SCOPE")).ok();
    ana.sh("git push -q").passes();
}

#[test]
fn a_fix_works_from_a_subdirectory_and_for_any_name() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    let orders = ana.cd("src/orders");
    for (path, way) in
        [("docs/it's $(x).md", 0), ("-n.txt", 0), ("app/[id]/page.tsx", 0), ("a!.txt", 0), ("lib/[x].ts", 1)]
    {
        ana.edit("src/orders/list.py").edit(path);
        orders.sh(&orders.sh("git commit -qm Edit").fixes("OUT_OF_SCOPE")[way]).ok();
        orders.sh("git commit -qm Edit").passes();
    }
}

#[test]
fn a_new_directory_claimed_without_its_slash() {
    let ana = Team::new().member("ana");
    ana.claim("Search", "--scope src/search");
    ana.sh(&ana.commit("src/search/index.py").says("ends in `/`").fix("OUT_OF_SCOPE")).ok();
    ana.commit("src/search/query.py").passes();
}

#[test]
fn scope_held() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let id = ana.claim("Invoices", "--scope src/billing");
    let claim = bob.sh("saf task claim --title Tax --scope src/billing/invoice.py");
    bob.sh(&claim.exits(1).fix("SCOPE_HELD")).ok().says("ana@example.com");

    let refusal = bob.edit("docs/api.md").commit("src/billing/invoice.py");
    bob.sh(&refusal.says(&format!("held by ana@example.com for {id}")).fix("SCOPE_HELD")).ok();
    bob.sh("git commit -qm Docs && git push -q").passes();
    assert_eq!(bob.out("git diff --name-only"), "src/billing/invoice.py", "the edit is still there");
}

#[test]
fn a_commit_goes_by_the_fetched_ledger_and_a_push_by_a_fresh_one() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.claim("Invoices", "--scope src/billing");
    bob.edit("docs/api.md").commit("src/billing/invoice.py").passes();
    bob.sh(&bob.sh("git push").fix("SCOPE_HELD")).ok();
    bob.sh("git commit -qm Docs && git push -q").passes();

    ana.sh("saf task amend --scope README.md").ok();
    bob.sh("git fetch -q").passes();
    bob.commit("README.md").refused("SCOPE_HELD");
}

#[test]
fn risk_exceeds_contract() {
    let ana = Team::new().member("ana");
    ana.claim("Tidy", "--scope src");
    ana.sh(&ana.commit("src/auth/login.py").fix("RISK_EXCEEDS_CONTRACT")).ok().says("R2");
    ana.sh("git commit -qm Login && git push -q origin HEAD:refs/heads/login").passes();

    ana.sh("saf task close").ok();
    ana.claim("Deploy", "--scope deploy/");
    commit_unchecked(&ana, "deploy/production/app.yml");
    ana.sh(&ana.sh("git push origin HEAD:login").fix("RISK_EXCEEDS_CONTRACT")).ok().says("R3");
    ana.sh("git push -q origin HEAD:login").passes();
}

#[test]
fn budget_exceeded_by_files_over_all_commits_and_branches() {
    let ana = team_with_budgets(3, 100).member("ana");
    ana.claim("Files", "--scope src/orders");
    ana.sh("git switch -qc one").passes();
    for path in ["src/orders/a", "src/orders/b", "src/orders/a", "Cargo.lock"] {
        ana.commit(path).passes();
    }
    ana.sh("git switch -qc two main").passes();
    ana.commit("src/orders/c").passes();
    let refusal = ana.commit("src/orders/d");
    ana.sh(&refusal.says("4 of its 3 changed_files").fix("BUDGET_EXCEEDED")).ok();
    ana.sh("git commit -qm More && git push -q origin one two").passes();
}

#[test]
fn budget_exceeded_by_lines() {
    let ana = team_with_budgets(50, 10).member("ana");
    ana.claim("Lines", "--scope src/orders");
    ana.write("src/orders/a", "x\n".repeat(6)).write("Cargo.lock", "y\n".repeat(99));
    ana.sh("git add -A && git commit -qm Six && git push -q").passes();
    ana.sh("git mv src/orders/list.py src/orders/moved.py && git commit -qm Move").passes();
    ana.write("src/orders/b", "x\n".repeat(4))
        .sh("git add -A && git commit -qm Ten && git commit -q --amend -m Ten.")
        .passes();

    commit_unchecked(&ana, "src/orders/b");
    let refusal = ana.sh("git push");
    ana.sh(&refusal.says("11 of its 10 diff_lines").fix("BUDGET_EXCEEDED")).ok();
    ana.sh("git push -q").passes();

    ana.write("src/orders/c", "x\n".repeat(11));
    ana.sh(&ana.sh("git add -A && git commit -qm Eleven").fix("BUDGET_EXCEEDED")).ok();
    assert_eq!(ana.out("git status --porcelain"), "?? src/orders/c");
}

#[test]
fn lease_expired() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.let_lease_expire();
    ana.sh("git push").refused("LEASE_EXPIRED");
    ana.sh(&ana.commit("src/orders/list.py").fix("LEASE_EXPIRED")).ok();
    ana.sh("git commit -qm More").passes();

    ana.let_lease_expire();
    ana.sh(&ana.sh("git push").fixes("LEASE_EXPIRED")[1]).ok();
    ana.sh("git push -q").passes();
}

#[test]
fn lease_lost_by_abort() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let id = ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    bob.sh(&format!("saf task close {id}")).refused("TASK_HELD");
    bob.sh(&format!("saf task close {id} --force --reason 'Not wanted'")).ok().says("ABORTED");

    ana.sh("git push").refused("LEASE_LOST");
    ana.sh(&ana.commit("src/orders/list.py").fix("LEASE_LOST")).ok();
    ana.sh("git commit -qm More && git push -q").passes();
}

#[test]
fn lease_lost_by_a_task_that_is_not_in_the_ledger() {
    let ana = Team::new().member("ana");
    ana.edit("docs/api.md").sh_without_hooks("git commit -qm Docs -m 'Safrs-Lease: TASK-20270104-NONE#1'").ok();
    ana.sh(&ana.sh("git push").says("not in the ledger").fix("LEASE_LOST")).ok();
    ana.sh("git push -q").passes();
}

#[test]
fn task_required() {
    let ana = Team::with(&[(".safrs/saf.json", r#"{"require_task": true}"#)]).member("ana");
    ana.sh(&ana.commit("docs/api.md").fix("TASK_REQUIRED")).ok();
    ana.sh("git commit -qm Docs && git push -q && saf task close").passes();

    commit_unchecked(&ana, "README.md");
    commit_unchecked(&ana, "src/orders/list.py");
    ana.sh(&ana.sh("git push").fix("TASK_REQUIRED")).ok();
    ana.sh("git push -q").passes();
}

#[test]
fn secret_found() {
    let ana = Team::new().member("ana");
    let token = fake_token();
    ana.edit("docs/api.md").write("src/orders/list.py", format!("a\nTOKEN = '{token}'\n"));
    let refusal = ana.sh("git add -A && git commit -qm Token");
    ana.sh(&refusal.says("line 2 adds a GitHub token").never_says(&token).fix("SECRET_FOUND")).ok();
    ana.sh("git commit -qm Docs").passes();

    ana.sh(&ana.write("README.md", "new").sh("git commit -qam Everything").fix("SECRET_FOUND")).ok();
    ana.sh("git commit -qm Everything").passes();
    assert_eq!(ana.out("git status --porcelain"), "M src/orders/list.py");

    ana.edit(".env.example");
    commit_unchecked(&ana, "config/.env");
    ana.sh(&ana.sh("git push").never_says(".env.example").fix("SECRET_FOUND")).ok();
    ana.sh("git commit -qm Example && git push -q").passes();
    ana.sh("saf log --json").ok().says("SECRET_FOUND").never_says(&token);
}

#[test]
fn a_secret_is_found_in_a_large_file_and_in_a_name() {
    let ana = Team::new().member("ana");
    let filler = "0123456789abcde\n".repeat(9 << 16);
    ana.write("big.txt", format!("{filler}{}\n{filler}", fake_token())).write(&format!("{}/.env", fake_token()), "x");
    let refusal = ana.sh("git add -A && git commit -qm Big");
    refusal.says(&format!("line {} adds a GitHub token", (9 << 16) + 1)).says("2 problems").never_says(&fake_token());

    let loose = ana.out("git rev-parse :big.txt | sed 's,..,.git/objects/&/,'");
    ana.sh(&format!("cp {loose} ../whole && chmod u+w {loose} && head -c 9000 ../whole > {loose} && saf check"))
        .exits(3);
    ana.sh(&format!("cp ../whole {loose} && git repack -adq && test ! -e {loose} && saf check"))
        .says("adds a GitHub token");
}

#[test]
fn policy_invalid() {
    let ana = Team::new().member("ana");
    ana.edit("docs/api.md").write(".safrs/saf.json", "{\"sollo\": true}");
    let refusal = ana.sh("git add -A && git commit -qm Typo");
    ana.sh(&refusal.says("unknown field `sollo`").fix("POLICY_INVALID")).ok();
    ana.sh("git commit -qm Docs").passes();

    ana.sh_without_hooks("git commit -qam Typo").ok();
    ana.sh(&ana.sh("git push origin HEAD:refs/heads/typo").fix("POLICY_INVALID")).ok();
    ana.sh("git push -q origin HEAD:refs/heads/typo").passes();
}

#[test]
fn only_a_repair_passes_under_a_broken_policy() {
    let ana = Team::with(&[(".safrs/sensitive-paths.json", "{")]).member("ana");
    ana.commit("docs/api.md").refused("POLICY_INVALID").says("sensitive-paths.json");
    ana.sh("saf task claim --title Docs --scope docs").exits(3).refused("POLICY_INVALID");
    ana.write(".safrs/sensitive-paths.json", r#"{"patterns": [".safrs/**"]}"#);
    ana.sh("git commit -qam Both").refused("POLICY_INVALID");
    ana.sh("git commit -qm Repair .safrs && git push -q origin HEAD:refs/heads/repair").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
}

#[test]
fn protected_ref() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.commit("docs/api.md").passes();
    ana.sh("git push -q").passes();
    ana.sh(&ana.sh("git push origin :main").fix("PROTECTED_REF")).ok();
    ana.sh(&ana.sh("git commit -q --amend -m Other && git push -f").fix("PROTECTED_REF")).ok();

    bob.commit("README.md").passes();
    bob.sh(&bob.sh("git push -f").fix("PROTECTED_REF")).ok();
    bob.sh("git push -q").passes();
    assert_eq!(team.origin.out("git rev-list --count main"), "3");
}

#[test]
fn approval_required() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.commit("src/auth/login.py").passes();
    let fixes = ana.sh("git push").says("pull request").fixes("APPROVAL_REQUIRED");
    ana.sh(&fixes[0]).passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
    ana.sh("git push origin HEAD:refs/heads/master").refused("APPROVAL_REQUIRED");

    ana.cd("docs").sh(&fixes[1]).passes();
    ana.sh("git push -q").passes();
    assert_eq!(team.origin.out("git log -2 --format=%s main"), "Change src/auth/login.py\nWork solo");

    ana.claim("Login", "--scope src/auth");
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");
}

#[test]
fn naming_the_first_reviewer_needs_no_approval_and_ends_the_solo_fix() {
    let ana = Team::new().member("ana");
    ana.write(".safrs/saf.json", r#"{"solo": true, "shared_paths": ["**"]}"#).sh("git commit -qam More").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED");

    ana.sh("git reset -q --hard origin/main").passes();
    ana.write(".github/CODEOWNERS", "* @bob\n").sh("git add -A && git commit -qm Owners && git push -q").passes();
    ana.sh("saf init --solo && git commit -qam Solo").passes();
    assert_eq!(ana.sh("git push").fixes("APPROVAL_REQUIRED").len(), 1);
}

#[test]
fn a_declared_risk_counts_at_a_protected_ref() {
    let ana = Team::new().member("ana");
    ana.claim("Careful", "--scope docs --risk R2");
    ana.commit("docs/api.md").passes();
    ana.sh("git push").refused("APPROVAL_REQUIRED").says("the contract of");
}

#[test]
fn ledger_rewritten() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    bob.claim("Docs", "--scope docs");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    let orphan = format!("$(git -c user.name=x -c user.email=x@example.com commit-tree -m x {LEDGER}^{{tree}})");
    for damage in [format!("-d {LEDGER}"), format!("{LEDGER} {LEDGER}~1"), format!("{LEDGER} {orphan}")] {
        team.origin.sh(&format!("git update-ref {damage}")).ok();
        ana.sh("git fetch -q --prune").passes();
        ana.commit("src/orders/list.py").passes();
        ana.sh("saf task renew").exits(1).refused("LEDGER_REWRITTEN");
        ana.sh(&ana.sh("git push").fix("LEDGER_REWRITTEN")).ok();
        ana.sh("git push -q").passes();
        assert_eq!(bob.tasks().len(), 2);
    }
}

#[test]
fn ledger_unreachable() {
    let team = Team::new();
    let ana = team.member("ana");
    team.bare("backup.git");
    ana.sh("git remote add backup ../backup.git && mv ../origin.git ../away.git").ok();
    ana.commit("docs/api.md").passes();
    ana.sh("git push backup main").ok();
    let refusal = ana.sh("saf task claim --title Docs --scope docs");
    ana.sh("saf task list").ok().says("cached");

    ana.sh("mv ../away.git ../origin.git").ok();
    ana.sh(&refusal.exits(3).fix("LEDGER_UNREACHABLE")).ok();
}

#[test]
fn a_remote_that_hangs_is_given_up_on() {
    let ana = Team::new().member("ana");
    ana.sh("git config saf.timeout 1 && git config remote.origin.uploadpack 'sleep 5; git-upload-pack'").ok();
    ana.sh("saf task claim --title Docs --scope docs")
        .exits(3)
        .refused("LEDGER_UNREACHABLE")
        .says("no answer within 1 s");
}

#[test]
fn a_long_list_is_cut_with_a_count() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    for number in 0..30 {
        ana.write(&format!("docs/{number}.md"), "x");
    }
    ana.sh("git add -A && git commit -qm Many").says("30 problems").says("and 22 more OUT_OF_SCOPE");
    assert_eq!(ana.sh("saf check --json").exits(1).json()["problems"].as_array().unwrap().len(), 30);
    ana.sh(&ana.sh("git commit -qm Many").fix("OUT_OF_SCOPE")).ok();
    ana.sh("git commit -qm Many").passes();
}

#[test]
fn fixes_for_branches_that_are_not_checked_out_here() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("git worktree add -q ../second -b second && git branch third").ok();
    for (worktree, branch) in [(&ana.cd("../second"), "second"), (&ana, "third"), (&ana, "main")] {
        worktree.sh(&format!("git switch -q {branch}")).ok();
        worktree.commit(&format!("docs/{branch}.md")).passes();
    }
    team.member("bob").claim("Docs", "--scope docs");
    let refusal = ana.sh("git push origin second third main");
    refusal.says("3 problems").says("so mend it there");
    let second = ana.cd("../second");
    second.sh(&second.sh("git push origin second").fix("SCOPE_HELD")).ok();
    for fix in refusal.stderr.lines().filter_map(|line| line.trim().strip_prefix("fix: ")) {
        ana.sh(fix).ok();
    }
    ana.sh("git push -q origin second third main").passes();
}

#[test]
fn a_secret_is_found_far_into_a_large_utf16_file() {
    let ana = Team::new().member("ana");
    let text = format!("\u{feff}{}{}\r\n", "0123456789abcd\r\n".repeat(5 << 16), fake_token());
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        ana.write("log.txt", Vec::from_iter(text.encode_utf16().flat_map(bytes_of)));
        ana.sh("git add -A && git commit -qm Log").says(&format!("line {} adds a GitHub token", (5 << 16) + 1));
    }
}

#[cfg(unix)]
#[test]
fn a_credential_file_in_the_place_of_a_link_is_new() {
    let ana = Team::new().member("ana");
    ana.sh("ln -s README.md .env && git add .env && git commit -qm Link").passes();
    ana.sh("rm .env && echo A=b > .env && git commit -qam Real").refused("SECRET_FOUND");
}
