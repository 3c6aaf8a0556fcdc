//! What a user reads: whole transcripts of the main commands and refusals, kept in `snapshots/`.
//!
//! After changing a message, run `INSTA_UPDATE=always cargo test --test e2e transcripts` and review the diff.

use std::fmt::Write;

use crate::kit::{Run, Team, Worktree, fake_token};

const CLAIM: &str = "saf task claim --id TASK-20270104-PAGING --title Paging --scope src/orders";
const CLAIM_BILLING: &str = "saf task claim --id TASK-20270104-INVOICES --title Invoices --scope src/billing";

/// Patterns for what differs between runs, each with its replacement.
const FILTERS: [(&str, &str); 9] = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "[TIME]"),
    (r"\d+ (s|min|h|days) (left|ago)", "[DURATION] $2"),
    (r"\b(APR|TX)-\d{8}-[0-9A-F]+", "$1-[ID]"),
    (r"\b[0-9a-f]{64}\b", "[DIGEST]"),
    (r"\b([0-9a-f]{40}|[0-9a-f]{12})\b", "[COMMIT]"),
    (r"-[0-9A-F]{12}-", "-[COMMIT]-"),
    // `saf gate --all` prints one long line of JSON. A line for each gate gives a readable diff.
    (r#",(\{"check_id")"#, ",\n|  $1"),
    // Git's own lines, whose wording depends on its version.
    (r"(?m)^(fatal: |error: |hint: |To file:| ! \[).*\n", ""),
    // Git pads the lines that it relays from a server.
    (r"(?m) +$", ""),
];

/// Commands, each with what it printed and how it ended.
#[derive(Default)]
struct Transcript(String);

impl Transcript {
    /// Runs `line` and records it. A line from stderr starts at the margin, and one from stdout after `| `.
    fn run(&mut self, worktree: &Worktree, line: &str) -> Run {
        let run = worktree.sh(line);
        let stdout = String::from_iter(run.stdout.lines().map(|line| format!("| {line}\n")));
        let sandbox = worktree.dir.parent().unwrap().to_str().unwrap();
        let printed = (stdout + &run.stderr).replace(sandbox, "[SANDBOX]");
        let who = worktree.dir.file_name().unwrap().display();
        writeln!(self.0, "{who}$ {line}\n{printed}[exit {}]\n", run.code.unwrap()).unwrap();
        run
    }

    fn run_all(&mut self, worktree: &Worktree, lines: &[&str]) {
        for line in lines {
            let _ = self.run(worktree, line);
        }
    }

    fn assert_matches(&self, name: &str) {
        insta::with_settings!({filters => FILTERS.to_vec(), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, self.0);
        });
    }
}

/// Ana, on the branch `work`, holds `src/orders/`. Bob holds `src/billing/`.
fn two_tasks(team: &Team) -> (Worktree, Worktree) {
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    bob.sh(CLAIM_BILLING).ok();
    ana.sh(&format!("git switch -qc work && {CLAIM}")).ok();
    (ana, bob)
}

#[test]
fn setup() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    transcript.run_all(&team.repository("new"), &["saf init --agent claude", "saf status", "saf uninstall"]);
    transcript.run_all(&team.origin, &["saf init", "saf init --server"]);
    transcript.run(&team.directory("home"), "saf explain OUT_OF_SCOPE").ok();
    transcript.assert_matches("setup");
}

#[test]
fn task_commands() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    transcript.run_all(&ana, &["saf task renew", CLAIM, "saf task claim --title Second --scope docs"]);
    transcript.run_all(
        &bob,
        &[
            "saf task claim --title Sort --scope src/orders/list.py",
            "saf task close TASK-20270104-PAGING",
            CLAIM_BILLING,
        ],
    );
    ana.commit("src/orders/list.py").passes();
    ana.write("notes.txt", "outside the task\n");
    transcript.run_all(
        &ana,
        &[
            "saf task amend --scope src/auth",
            "saf task state EXECUTING",
            "saf task renew --ttl 99h",
            "saf task list",
            "saf task show",
            "saf status",
            "saf budget show",
            "saf task close",
            "saf log",
        ],
    );
    transcript.assert_matches("task_commands");
}

#[test]
fn refused_commits() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    let (ana, _) = two_tasks(&team);
    ana.edit("docs/api.md");
    transcript.run_all(&ana, &["git commit -qm Docs", "git commit -qm Docs --no-verify", "saf check"]);

    ana.edit("src/billing/invoice.py").edit("src/orders/auth/token.py");
    ana.write("src/orders/key.py", fake_token()).sh("git add -A").ok();
    transcript.run(&ana, "git commit -qm Everything").exits(1);

    ana.sh("git reset -q --hard").ok();
    ana.edit("src/orders/list.py");
    transcript.run(&ana, "saf check").ok();
    ana.let_lease_expire();
    transcript.run(&ana, "git commit -qm Late").exits(1);
    transcript.assert_matches("refused_commits");
}

#[test]
fn refused_pushes() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    let (ana, bob) = two_tasks(&team);
    ana.edit("docs/api.md").sh_without_hooks("git commit -qm Stray").ok();
    transcript.run_all(&ana, &["git push -q origin work", "git push -q origin :main"]);

    ana.sh("git reset -q --hard origin/main && saf task amend --scope src/auth").ok();
    ana.commit("src/auth/login.py").passes();
    transcript.run(&ana, "git push -q origin work:main").exits(1);
    bob.sh("saf task close && saf task reclaim TASK-20270104-PAGING --force --reason Stuck").ok();
    transcript.run_all(&ana, &["git push -q origin work", "git push -q origin :refs/safrs/ledger"]);
    transcript.assert_matches("refused_pushes");
}

#[test]
fn the_server() {
    let (team, mut transcript) = (Team::reviewed_by(&["rita"], &[]).check_on_server(), Transcript::default());
    let (ana, _) = two_tasks(&team);
    ana.edit("src/billing/invoice.py").write("src/orders/key.py", fake_token());
    ana.sh_without_hooks("git add -A && git commit -qm Stray -m 'Safrs-Lease: TASK-20270104-PAGING#1'").ok();
    transcript.run(&ana, "git push -q --no-verify origin work").exits(1);
    transcript.run(&ana, "git push -q --no-verify origin :refs/safrs/ledger").exits(1);

    ana.sh("git reset -q --hard origin/main && saf task amend --scope src/auth").ok();
    ana.commit("src/auth/login.py").passes();
    transcript.run_all(&ana, &["git push -q origin work", "git push -q --no-verify origin work:main"]);
    transcript.run(&team.member("rita"), "saf approve origin/work --key ../rita.key --yes").ok();
    transcript.run(&ana, "git push -q --no-verify origin work:main").ok();
    transcript.assert_matches("server");
}

#[test]
fn the_guard() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    let (ana, _) = two_tasks(&team);
    transcript.run_all(
        &ana,
        &[
            "saf guard --write src/orders/list.py",
            "saf guard --write docs/api.md",
            "saf guard --write src/billing/invoice.py",
            "saf guard --read .env",
            "saf guard --command 'git commit --no-verify'",
            "saf guard --command 'git push --force'",
            "saf guard --command 'npm publish'",
        ],
    );
    let write = serde_json::json!({"file_path": "docs/api.md", "content": "x"});
    ana.write("../write-docs.json", ana.claude_payload("PreToolUse", "Write", write).to_string());
    transcript.run_all(
        &ana,
        &[
            "saf guard --agent claude < ../write-docs.json",
            "saf mode observe",
            "saf guard --write src/orders/list.py",
            "saf mode execute",
            "saf budget trip --reason Looping > /dev/null",
            "saf guard --command make",
        ],
    );
    transcript.assert_matches("guard");
}

#[test]
fn the_gates() {
    let verify = r#"{"verify": [{"id": "test", "run": ["test", "!", "-e", "src/orders/broken"]}]}"#;
    let (team, mut transcript) = (Team::with(&[(".safrs/saf.json", verify)]), Transcript::default());
    let (ana, _) = two_tasks(&team);
    ana.commit("src/orders/list.py").passes();
    transcript.run(&ana, "saf gate --all").ok();

    ana.edit("src/auth/login.py").edit("src/orders/broken").sh_without_hooks("git commit -qC HEAD").ok();
    transcript.run(&ana, "saf gate --all").exits(1);
    transcript.run_all(&ana, &["saf evidence seal"]);
    transcript.assert_matches("gates");
}

#[test]
fn the_workspace() {
    let (team, mut transcript) = (Team::new(), Transcript::default());
    let (ana, _) = two_tasks(&team);
    let proposal = transcript.run(&ana, "echo new | saf workspace propose src/orders/run.sh --from -");
    let id = proposal.ok().stdout.split_whitespace().find(|word| word.starts_with("TX-")).unwrap();
    transcript.run_all(
        &ana,
        &[
            &format!("saf workspace commit {id}"),
            &format!("saf workspace commit {id} --confirm src/orders/run.sh"),
            &format!("saf workspace rollback {id} --confirm {id}"),
            "echo x | saf workspace propose docs/api.md --from -",
            "echo x | saf workspace propose ../outside --from -",
            "saf workspace run -- sh -c true",
        ],
    );
    transcript.assert_matches("workspace");
}
