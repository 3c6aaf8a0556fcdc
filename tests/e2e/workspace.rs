//! Proposals, commits, rollbacks and recovery.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{Sandbox, Team, fake_token};
use crate::workspace_kit::{batch, clone_with, validated, write};

const STATE: &str = ".git/safrs-control-plane/workspace";

#[test]
fn a_proposal_writes_nothing_and_is_committed_once_by_another_process() {
    let ana = Team::new().member("ana");
    let before = ana.contents();
    let proposal = ana.sh("echo hello | saf workspace propose README.md --from - --json").ok().json();
    let diff = proposal["diff"].as_str().unwrap();
    assert!(diff.starts_with("--- a/README.md\n+++ b/README.md\n@@") && diff.ends_with("+hello\n"), "{diff}");
    assert_eq!((&proposal["stage"], ana.contents()), (&json!("proposed"), before));
    let id = proposal["id"].as_str().unwrap();
    assert_eq!(ana.workspace("status").ok().json()["pending"], json!([id]));

    let done = ana.cd("docs").workspace(&format!("commit {id}")).ok().json();
    assert_eq!((&done["stage"], &done["changes"][0]["bytes_after"]), (&json!("confirmed"), &json!(6)));
    assert_eq!(ana.read("README.md"), "hello\n");
    assert_eq!(ana.workspace(&format!("checkpoint inspect {id}")).ok().json()["valid"], true);
    ana.workspace(&format!("commit {id}")).fails(1, "OPERATION_NOT_PENDING");
    ana.workspace("commit ../../config").fails(1, "OPERATION_NOT_PENDING");
    ana.workspace("transaction inspect TX-0").fails(1, "NOT_FOUND");
    ana.sh("saf log --verify && saf log").ok().says(id);
    assert_eq!(ana.out(&format!("find {STATE} -perm -004 -o -perm -040")), "");
}

#[test]
fn a_proposal_expires_and_a_dry_run_stores_nothing() {
    let ana = clone_with(json!({"operation_ttl_ms": 1}));
    let edits = batch(&[write("a.txt", "a")]);
    ana.apply(&edits, "--dry-run").ok().says("+++ b/a.txt");
    assert!(!ana.dir.join(STATE).exists());
    ana.workspace(&format!("commit {}", ana.propose(&edits))).fails(1, "OPERATION_EXPIRED");
    ana.apply(&edits, "").ok();
}

#[test]
fn an_edit_between_propose_and_commit_is_refused_and_survives() {
    let ana = Team::new().member("ana");
    let [id, first, second] = ["README.md", "new/a", "new/b"].map(|path| ana.propose(&batch(&[write(path, "theirs")])));
    ana.write("README.md", "mine")
        .workspace(&format!("commit {id}"))
        .fails(1, "CONFLICT_CHANGED_SINCE_PROPOSE")
        .says(&id);
    assert_eq!(ana.read("README.md"), "mine");
    ana.workspace(&format!(
        "commit {first} && saf workspace commit {second} && saf workspace rollback {first} --confirm new/a"
    ))
    .ok();
    assert_eq!(ana.out("ls new"), "b");
}

#[test]
fn each_kind_of_forbidden_path_gives_its_code_and_changes_nothing() {
    let ana = Team::new().member("ana");
    ana.sh("ln -s .. out && ln -s README.md link && ln docs/api.md twin && mkfifo pipe").ok();
    let before = ana.contents();
    for (code, paths) in [
        ("PATH_INVALID", &["", "a\0b", &("a/".repeat(128) + "b"), &format!("new/{}", "a".repeat(256))][..]),
        ("PATH_WINDOWS_NAMESPACE", &[r"\\?\C:\a", r"\\.\pipe\a"]),
        ("PATH_OUTSIDE_ROOT", &["../a", "docs/../../a", r"..\a", "/etc/a", r"C:\a", "../ana2/a"]),
        ("PATH_WINDOWS_ADS", &["a.txt:stream", "a:b/c"]),
        ("PATH_WINDOWS_DEVICE", &["CON", "docs/nul.txt", "com1.tar.gz", "a.", "a /b"]),
        ("PATH_RESERVED_INTERNAL", &[".git/config", "docs/.git", ".safrs-control-plane/a"]),
        (
            "PATH_SECRET_LIKE",
            &[".env", "a/.env.local", "a.pem", "a.KEY", "a.p12", "id_rsa.pub", "credentials.json", ".ssh/config"],
        ),
        ("PATH_SYMLINK_ESCAPE", &["out/a", "link"]),
        ("PATH_HARDLINK_DENIED", &["twin"]),
        ("PATH_NOT_FILE", &["pipe", "docs", ".", "README.md/a"]),
    ] {
        for path in paths {
            ana.apply(&batch(&[write("fine.txt", ""), write(path, "x")]), "--approve").fails(1, code);
        }
    }
    assert_eq!(ana.contents(), before);
    let inside = ana.dir.join("docs/../console.txt");
    ana.apply(&batch(&[write(".env.example", ""), write(inside.to_str().unwrap(), ""), write(r"a\b", "")]), "").ok();
    ana.sh("test -f console.txt -a -f a/b").ok();
    ana.workspace("--root out status").fails(1, "ROOT_INVALID");
}

#[test]
fn a_parent_swapped_for_a_link_is_refused_at_commit_and_at_rollback() {
    let ana = Team::new().member("ana");
    let applied = ana.apply(&batch(&[write("docs/api.md", "x")]), "").ok().id();
    let proposed = ana.propose(&batch(&[write("docs/new.md", "x")]));
    ana.sh("mv docs ../outside && ln -s ../outside docs").ok();
    ana.workspace(&format!("commit {proposed}")).fails(1, "PATH_SYMLINK_ESCAPE");
    ana.workspace(&format!("rollback {applied} --confirm {applied}")).fails(1, "PATH_SYMLINK_ESCAPE");
    assert_eq!(ana.out("ls ../outside && cat ../outside/api.md"), "api.md\nx");
}

#[test]
fn each_medium_or_high_path_needs_its_own_confirmation() {
    let ana = clone_with(json!({"protected_paths": ["docs"]}));
    let risk = |edit: Value| ana.apply(&batch(&[edit]), "--dry-run").ok().json()["risk"].take();
    assert_eq!(risk(write("a", &"x".repeat(16_383)))["level"], "LOW");
    assert_eq!(risk(write("a", &"x".repeat(16_384)))["level"], "MEDIUM");
    for (path, tier) in
        [("docs/a", "R2"), ("a.SH", "R2"), (".safrs/a", "R2"), ("src/auth/a", "R2"), ("deploy/production/a", "R3")]
    {
        let risk = risk(write(path, ""));
        assert_eq!(
            [&risk["level"], &risk["tier"], &risk["requires_approval"]],
            [&json!("HIGH"), &json!(tier), &json!(true)]
        );
    }

    let edits = batch(&[json!({"kind": "move_file", "path": "README.md", "to": "-it's here.md"})]);
    assert_eq!(
        ana.apply(&edits, "--confirm other --approve").fails(1, "APPROVAL_REQUIRED").json()["problems"][1]["path"],
        "README.md"
    );
    let refusal = ana.apply(&edits, "--confirm ./docs/../README.md").fails(1, "APPROVAL_REQUIRED").json();
    assert_eq!(refusal["problems"].as_array().unwrap().len(), 1);
    ana.sh(refusal["problems"][0]["fix"].as_str().unwrap()).ok();
    assert!(ana.read("-it's here.md").starts_with("README.md line 1"));
}

#[test]
fn immutable_paths_are_denied_by_whole_segments_under_the_stricter_policy() {
    let ana = clone_with(json!({"immutable": ["vendor"], "case_sensitive": false}));
    ana.write(".safrs/saf.json", "{}");
    ana.apply(&batch(&[write("vendor/x", "")]), "--confirm vendor/x --approve")
        .fails(1, "POLICY_DENIED")
        .says("committed one");
    ana.sh("git commit -qam Loosen").ok();
    ana.apply(&batch(&[write("Vendor/x", "")]), "").fails(1, "POLICY_DENIED");
    ana.apply(&batch(&[write("vendored/x", "")]), "").ok();
    ana.write("vendor/a", "").apply(&batch(&[write("x", "")]), "--root vendor").fails(1, "POLICY_DENIED");
    for bad in [
        json!({"immutable": [""]}),
        json!({"immutable": ["vendor/**"]}),
        json!({"immutable": ["vendor "]}),
        json!({"sensitive_areas": ["a/../b"]}),
        json!({"protected_paths": ["/a"]}),
        json!({"other": 1}),
    ] {
        let plain = Sandbox::new().directory("plain");
        plain
            .write(".safrs/saf.json", json!({"workspace": bad}).to_string())
            .workspace("status")
            .fails(1, "CONFIG_INVALID");
    }
}

#[test]
fn modes_and_the_task_apply_to_the_workspace() {
    let ana = Team::new().member("ana");
    let edits = batch(&[write("docs/a.md", "")]);
    ana.sh("saf mode plan").ok();
    let id = ana.propose(&edits);
    ana.workspace(&format!("commit {id}")).fails(1, "MODE_READ_ONLY");
    ana.sh("saf mode observe").ok();
    ana.workspace("propose --batch ../batch.json").fails(1, "MODE_READ_ONLY");
    ana.workspace("run --approve -- touch a").fails(1, "MODE_READ_ONLY");
    ana.workspace("run -- ls").ok().says("README.md");

    ana.sh("saf mode execute && saf pause").ok();
    ana.apply(&edits, "").fails(1, "APPROVAL_REQUIRED").says("PAUSED");
    ana.sh("saf resume").ok();
    ana.claim("Orders", "--scope src/orders");
    ana.workspace(&format!("commit {id} --approve")).fails(1, "OUT_OF_SCOPE");
    ana.apply(&batch(&[write("src/orders/a.py", "")]), "").ok();
    assert_eq!(ana.sh("saf budget trip --reason Stop --json").ok().json()["used"]["tool_calls"], 1);
    ana.apply(&batch(&[write("src/orders/b.py", "")]), "").fails(1, "BUDGET_BREAKER");
}

#[test]
fn a_bad_batch_leaves_every_file_alone() {
    let ana = Team::new().member("ana");
    let before = ana.contents();
    let edit = |kind: &str, path: &str| json!({"kind": kind, "path": path});
    for (code, bad) in [
        (
            "PRECONDITION_FAILED",
            json!({"kind": "replace_file", "path": "README.md", "content": "", "expected_sha256": "0".repeat(64)}),
        ),
        ("PRECONDITION_FAILED", json!({"kind": "create_file", "path": "README.md", "content": ""})),
        ("PRECONDITION_FAILED", json!({"kind": "replace_file", "path": "none", "content": ""})),
        ("PRECONDITION_FAILED", json!({"kind": "move_file", "path": "README.md", "to": "Cargo.lock"})),
        ("PRECONDITION_FAILED", edit("delete_file", "none")),
        ("PRECONDITION_FAILED", edit("delete_directory", "docs")),
        ("BATCH_INVALID", write("./a.txt", "twice")),
        ("BATCH_INVALID", write("a.txt/b", "")),
        ("BATCH_INVALID", edit("write_file", "b")),
        ("BATCH_INVALID", json!({"kind": "write_file", "path": "b", "content_base64": "!"})),
        ("BATCH_INVALID", json!({"kind": "delete_file", "path": "README.md", "force": true})),
    ] {
        ana.apply(&batch(&[write("a.txt", ""), bad]), "").fails(1, code);
    }
    ana.apply(&batch(&[]), "").fails(1, "BATCH_INVALID");
    assert_eq!(ana.contents(), before);
}

#[test]
fn a_validation_that_fails_times_out_or_cannot_start_restores_every_file() {
    let ana = Team::new().member("ana");
    let (before, edits) = (ana.contents(), [write("README.md", "x"), write("new/deep/a", "x")]);
    ana.apply(&validated(&edits, "true"), "").fails(1, "ROLLBACK_INSUFFICIENT");
    for (validator, result) in [
        (json!({"argv": ["false"]}), "failed"),
        (json!({"argv": ["sleep", "600"], "timeout_seconds": 1}), "timed_out"),
        (json!({"argv": ["./missing"]}), "aborted"),
    ] {
        let run = ana.apply(&json!({"version": 1, "edits": edits, "validate": [validator]}), "--approve");
        let refusal = run.fails(1, "VALIDATION_FAILED").json();
        assert_eq!([&refusal["stage"], &refusal["validation"][0]["result"]], ["rolled_back", result]);
        assert_eq!(ana.contents(), before);
        ana.workspace(&format!("rollback {0} --confirm {0}", run.id())).fails(1, "OPERATION_NOT_COMMITTED");
    }
    let strict = clone_with(json!({"validate": [{"argv": ["sh", "-c", "! test -e bad"]}]}));
    strict.apply(&batch(&[write("bad", "")]), "").fails(1, "VALIDATION_FAILED");
    strict.apply(&batch(&[write("good", "")]), "").ok();
}

#[test]
fn what_a_validator_rewrites_stays_until_a_person_decides() {
    let ana = clone_with(json!({"retention_hours": 0}));
    let edits = validated(&[write("README.md", "x"), write("a", "x")], "echo theirs > README.md");
    let refusal = ana.apply(&edits, "--approve").fails(3, "COMMIT_RECOVERY_FAILED").says("READBACK_FAILED").json();
    assert_eq!(
        (&refusal["stage"], ana.out("cat README.md; test ! -e a")),
        (&json!("recovery_required"), "theirs".to_owned())
    );
    let id = refusal["id"].as_str().unwrap();
    ana.apply(&batch(&[write("b", "")]), "").fails(1, "RECOVERY_REQUIRED");
    assert_eq!(ana.workspace("gc").ok().json()["removed"], json!([]));
    assert_eq!(ana.workspace(&format!("checkpoint inspect {id}")).ok().json()["valid"], true);
    assert_eq!(
        ana.workspace("recovery status").ok().json()["unresolved"],
        json!([{"id": id, "class": "manual_conflict"}])
    );
    ana.workspace(&format!("recovery resume {id}")).fails(1, "ROLLBACK_CONFLICT");
    ana.workspace(&format!("recovery rollback {id}")).fails(1, "ROLLBACK_CONFLICT");
    ana.sh(refusal["problems"][0]["fix"].as_str().unwrap()).ok();
    assert_eq!(ana.read("README.md"), "theirs\n");

    let confirmed = ana.apply(&batch(&[write("b", "")]), "").ok().id();
    assert_eq!(ana.workspace("gc").ok().json()["removed"], json!([id, confirmed]));
    assert_eq!(ana.out(&format!("ls {STATE}/blobs")), "");
    ana.workspace(&format!("rollback {confirmed} --confirm b")).fails(1, "OPERATION_NOT_COMMITTED");
}

#[test]
fn a_rollback_restores_bytes_modes_and_directories_or_changes_nothing() {
    let ana = Team::new().member("ana");
    ana.sh("chmod 755 README.md && chmod 750 docs").ok();
    let before = ana.contents();
    let deleting = |kind: &str, path: &str| json!({"kind": kind, "path": path});
    let edits = [
        write("README.md", "x"),
        write("new/a", "y"),
        deleting("delete_directory", "docs"),
        deleting("delete_file", "docs/api.md"),
    ];
    let id = ana.apply(&batch(&edits), "--confirm docs --confirm docs/api.md").ok().id();
    let after = ana.contents();
    assert_eq!([after["README.md"].0, after["new/a"].0], [0o100_755, 0o100_600]);
    let rollback = format!("rollback {id} --confirm {id}");

    ana.workspace(&format!("rollback {id} --confirm README.md")).fails(1, "APPROVAL_REQUIRED");
    for (edit, undo) in [("echo mine > new/a", "printf y > new/a"), ("chmod 644 README.md", "chmod 755 README.md")] {
        let edited = ana.sh(edit).ok().code.map(|_| ana.contents());
        ana.workspace(&rollback).fails(1, "ROLLBACK_CONFLICT");
        assert_eq!(Some(ana.contents()), edited);
        ana.sh(undo).ok();
    }
    let blob = ana.out(&format!("grep -l 'api.md line 1' {STATE}/blobs/*"));
    let manifest = format!("{STATE}/checkpoints/{id}.json");
    for (file, damage) in
        [(&blob, "echo >> $f"), (&blob, "rm $f"), (&blob, "ln -sf $PWD/../kept $f"), (&manifest, "echo >> $f")]
    {
        ana.sh(&format!("f={file}; cp $f ../kept && {damage}")).ok();
        ana.workspace(&rollback).fails(3, "SNAPSHOT_INTEGRITY_FAILED");
        ana.sh(&format!("rm -f {file} && mv ../kept {file}")).ok();
    }
    assert_eq!(ana.contents(), after);
    for _ in 0..2 {
        assert_eq!(ana.workspace(&rollback).ok().json()["stage"], "rolled_back");
        assert_eq!(ana.contents(), before);
    }
}

#[test]
fn a_slow_commit_holds_the_lock_and_a_kill_frees_it() {
    let ana = Team::new().member("ana");
    let slow = validated(&[write("a", "x")], "test -e ../started || { touch ../started; sleep 600; }");
    let mut commit = ana.write("../slow.json", slow.to_string()).start(&["apply", "../slow.json", "--approve"]);
    ana.apply(&batch(&[write("b", "")]), "--wait 0").fails(1, "WORKSPACE_BUSY");
    let status = ana.workspace("status").ok().json();
    assert_eq!((&status["lease"]["pid"], &status["unresolved"]), (&json!(commit.id()), &json!([])));

    commit.kill().and_then(|()| commit.wait()).unwrap();
    assert_eq!(ana.workspace("lease").ok().json()["held"], false);
    let unresolved = ana.workspace("recovery status").ok().json()["unresolved"][0].take();
    assert_eq!(unresolved["class"], "validation_required");
    let resumed = ana.workspace(&format!("recovery resume {}", unresolved["id"])).ok().json();
    assert_eq!(
        [&resumed["stage"], &resumed["class"], &resumed["validation"][0]["result"]],
        ["confirmed", "already_confirmed", "passed"]
    );
}

#[test]
fn a_secret_in_a_file_is_in_no_output_or_log() {
    let (ana, token) = (Team::new().member("ana"), fake_token());
    let key = ana.out("ssh-keygen -q -t rsa -b 2048 -N '' -f ../key && cat ../key");
    let middle = key.lines().nth(12).unwrap();
    ana.write("notes.md", &key);
    let edits = validated(
        &[write("a.py", &format!("key = '{token}'\n")), write("notes.md", &key.replace(middle, ""))],
        "cat a.py; false",
    );
    let mut runs = vec![
        ana.apply(&edits, "--dry-run"),
        ana.apply(&edits, "--approve"),
        ana.sh("saf workspace apply ../batch.json --approve"),
    ];
    runs.extend(
        [format!("run -- echo {token}"), format!("run -- mystery {token}"), "transactions".to_owned()]
            .map(|words| ana.workspace(&words)),
    );
    runs.push(ana.sh("cat .git/safrs-control-plane/audit.jsonl"));
    for run in &runs {
        run.never_says(&token).never_says(middle);
    }
    runs[0].ok().says("[REDACTED:TOKEN]");
    runs.last().unwrap().ok().says("a.py");
}

#[test]
fn it_works_outside_git_and_reading_creates_no_state() {
    let plain = Sandbox::new().directory("plain");
    plain.workspace("status && saf workspace policy && saf workspace recovery status").ok().says("executes_processes");
    plain.apply(&batch(&[write("../a", "")]), "").fails(1, "PATH_OUTSIDE_ROOT");
    assert_eq!(plain.out("ls -A"), "");
    let id = plain.apply(&batch(&[write("a", "x")]), "").ok().id();
    let ran = plain.workspace("run --approve -- mv a b").ok().id();
    plain.workspace("run --approve -- touch ../c").fails(1, "OUTSIDE_REPOSITORY");
    plain
        .workspace(&format!(
            "rollback {ran} --confirm {ran} && saf workspace rollback {id} --confirm a && saf log --verify"
        ))
        .ok();
    assert_eq!(plain.out("ls -A"), ".safrs-control-plane");
}

#[test]
fn a_change_that_cannot_be_logged_is_not_kept() {
    let ana = Team::new().member("ana");
    ana.sh("cd .git/safrs-control-plane && rm -f audit.jsonl && mkdir audit.jsonl").ok();
    ana.apply(&batch(&[write("a", "")]), "").fails(3, "AUDIT_FAILED");
    ana.sh("test ! -e a").ok();
}

#[test]
fn outside_git_a_lower_root_keeps_the_policy_above_it() {
    let plain = Sandbox::new().directory("plain");
    plain.write(".safrs/saf.json", json!({"workspace": {"immutable": ["vendor", "src/made"]}}).to_string());
    plain.write("vendor/.safrs/saf.json", "{}").write("src/a", "");
    plain.apply(&batch(&[write("x", "")]), "--root vendor").fails(1, "POLICY_DENIED");
    plain.apply(&batch(&[write("made/x", "")]), "--root src").fails(1, "POLICY_DENIED");
    plain.apply(&batch(&[write("vendor", "")]), "--root src").ok();
}

#[test]
fn outside_git_a_change_that_breaks_the_policy_is_taken_back() {
    let plain = Sandbox::new().directory("plain");
    let set = |text: &str| plain.apply(&batch(&[write(".safrs/saf.json", text)]), "--confirm .safrs/saf.json");
    set("{}").ok();
    for typo in ["{", r#"{"workspace": {"imutable": []}}"#] {
        assert_eq!(set(typo).json()["stage"], "rolled_back");
        assert_eq!(plain.read(".safrs/saf.json"), "{}");
    }
}

#[test]
fn a_search_shows_no_credential_file_and_a_finished_journal_no_token() {
    let (ana, token) = (Team::with(&[(".gitignore", ".env\n")]).member("ana"), fake_token());
    ana.write(".env", "DB_URL=swordfish\n").write("a.py", "DB_NAME = 1\n");
    for flags in ["-r DB_", "-rh DB_", "-ro 'DB_[A-Z]*..[a-z]*'"] {
        ana.workspace(&format!("run -- grep {flags} .")).ok().says("DB_NAME").never_says("wordfish");
    }
    ana.apply(&validated(&[write("a", "")], &format!("true {token}")), "--approve").ok();
    ana.sh(&format!("cat {STATE}/transactions/*")).ok().never_says(&token);
}
