//! A rollback or a restore loses no file's content, and lists the paths that it did not restore.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{Run, Team, Worktree};
use crate::workspace_kit::{batch, clone_with, validated, write};

impl Worktree {
    fn run_script(&self, script: &str) -> Run {
        self.write("../edit.sh", script).workspace("run --approve -- sh ../edit.sh")
    }

    fn roll_back(&self, id: &str) -> Value {
        self.workspace(&format!("rollback {id} --confirm {id}")).ok().json()
    }

    /// Kills `saf workspace WORDS` once its command has started, and returns the transaction's id.
    fn interrupt(&self, words: &[&str]) -> String {
        let mut child = self.start(words);
        child.kill().and_then(|()| child.wait()).unwrap();
        self.workspace("status").ok().json()["unresolved"][0].as_str().unwrap().to_owned()
    }

    fn run_fix(&self, refusal: &Run) -> Run {
        self.sh(refusal.json()["problems"][0]["fix"].as_str().unwrap())
    }
}

#[test]
fn a_file_moved_from_beyond_the_checkpoint_outlives_the_rollback() {
    let ana = clone_with(json!({"max_checkpoint_bytes": 10_000, "retention_hours": 0}));
    ana.write(".gitignore", "*.db\n").write("x.db", "only").write("big", "b".repeat(20_000));
    // saf tells a moved file from a new one by its creation time, which the pause makes older than the command.
    ana.sh("git init -q nested && echo inner > nested/n && sleep 0.1").ok();
    let id = ana
        .run_script("mv x.db x.bak; mv big big2; mv nested/n n; mv README.md moved; cp -p Cargo.lock copy")
        .ok()
        .id();
    let undone = ana.roll_back(&id);
    assert_eq!(undone["not_restored"], json!(["n", "x.bak"]));
    assert_eq!(undone["displaced"], json!(["big2", "copy", "moved"]));
    ana.workspace("gc").ok();
    assert_eq!([ana.read("x.bak"), ana.read("n"), ana.read("big")], ["only", "inner\n", &"b".repeat(20_000)]);
    ana.sh("test -f README.md -a ! -e big2 -a ! -e moved -a ! -e copy").ok();
}

#[test]
fn what_is_written_after_a_command_was_killed_stays() {
    let ana = Team::new().member("ana");
    ana.write("../edit.sh", "echo x > made; touch ../started; sleep 600");
    let id = ana.interrupt(&["run", "--approve", "--", "sh", "../edit.sh"]);
    // Recovery takes a file for the command's own if it was written within half a second of the kill.
    ana.sh("sleep 1; echo mine > README.md; echo mine > later").ok();
    for command in ["recovery rollback", "transaction inspect"] {
        let run = ana.sh(&format!("saf workspace {command} {id}"));
        run.ok().says("It displaced made;").says(&format!("restore {id}")).says("Not restored: README.md, later.");
    }
    assert_eq!(ana.out("cat README.md later; test ! -e made"), "mine\nmine");
}

#[test]
fn a_command_copies_only_what_is_uncommitted_or_changed() {
    let ana = Team::new().member("ana");
    ana.write("docs/draft", "draft").write("README.md", "outside the root");
    let before = ana.contents();
    let id =
        ana.write("../edit.sh", "echo x > api.md").workspace("--root docs run --approve -- sh ../../edit.sh").ok().id();
    assert_eq!(ana.out("ls .git/safrs-control-plane/workspace/blobs").lines().count(), 3);
    ana.workspace(&format!("--root docs rollback {id} --confirm api.md")).ok();
    assert_eq!(ana.contents(), before);
}

#[test]
fn a_command_that_an_older_saf_left_unfinished_is_rolled_back() {
    let ana = Team::new().member("ana");
    let (before, state) = (ana.contents(), ".git/safrs-control-plane/workspace");
    ana.write("../edit.sh", "echo x > README.md; echo y > new; touch ../started; sleep 600");
    let id = ana.interrupt(&["run", "--approve", "--", "sh", "../edit.sh"]);
    // Its journal listed every file, and it had a copy of each.
    let entry = |(path, (mode, content)): (&String, &(u32, String))| {
        let (sha256, mode) = (saf_canon::sha256_hex(content.as_bytes()), mode & 0o7777);
        ana.write(&format!("{state}/blobs/{sha256}"), content);
        let kind = if ana.dir.join(path).is_dir() { "directory" } else { "file" };
        let found = json!({"type": kind, "mode": mode, "sha256": sha256, "bytes": content.len()});
        json!({"path": path, "before": found, "after": found, "change": null})
    };
    let path = format!("{state}/transactions/{id}.json");
    let mut journal: Value = serde_json::from_str(&ana.read(&path)).unwrap();
    journal.as_object_mut().unwrap().remove("before_command").unwrap();
    (journal["entries"], journal["ignored"]) = (before.iter().map(entry).collect(), json!([]));
    let recovered = ana.write(&path, journal.to_string()).workspace(&format!("recovery rollback {id}")).ok().json();
    assert_eq!((&recovered["displaced"], ana.contents()), (&json!(["README.md", "new"]), before));
}

#[test]
fn a_restore_overwrites_no_newer_edit_and_no_immutable_path() {
    let ana = clone_with(json!({"immutable": ["docs"]}));
    let before = ana.read("docs/api.md");
    let id = ana.run_script("echo one > README.md; echo two > docs/api.md").fails(1, "POLICY_DENIED").id();
    ana.write("README.md", "newer");
    for (path, code) in [("README.md", "ROLLBACK_CONFLICT"), ("docs/api.md", "POLICY_DENIED")] {
        ana.run_fix(ana.workspace(&format!("restore {id} {path}")).fails(1, code)).ok();
    }
    ana.workspace(&format!("restore {id} README.md --to docs/new")).fails(1, "POLICY_DENIED");
    ana.workspace(&format!("restore {id} README.md --to Cargo.lock")).fails(1, "PRECONDITION_FAILED");
    assert_eq!([ana.read("README.md"), ana.read("docs/api.md")], ["newer", &before]);
    assert_eq!(ana.out("cat README.md.displaced api.md.displaced"), "one\ntwo");
}

#[test]
fn what_a_validator_changes_is_judged_and_recorded() {
    let ana = clone_with(json!({"immutable": ["docs"]}));
    let (before, edits) = (ana.contents(), [write("a", "x")]);
    ana.apply(&validated(&edits, "sh ../edit.sh"), "--dry-run").ok();
    ana.write("../edit.sh", "echo x > docs/api.md");
    let refusal = ana.workspace("apply ../batch.json --approve").fails(1, "POLICY_DENIED").json();
    assert_eq!((&refusal["displaced"], ana.contents()), (&json!(["docs/api.md"]), before.clone()));

    ana.write("../edit.sh", "echo x > README.md; mkdir b; echo y > b/c");
    let run = ana.workspace("apply ../batch.json --approve");
    let done = run.ok().json();
    assert_eq!((done["changes"].as_array().unwrap().len(), &done["rollback_capability"]), (3, &json!("unknown")));
    assert_eq!(ana.workspace(&format!("checkpoint inspect {}", done["checkpoint_id"])).ok().json()["valid"], true);
    ana.roll_back(&run.id());
    assert_eq!(ana.contents(), before);

    ana.write("../edit.sh", "test -e ../started || { echo x > docs/api.md; touch ../started; sleep 600; }");
    let id = ana.interrupt(&["apply", "../batch.json", "--approve"]);
    ana.workspace("gc").ok();
    ana.workspace(&format!("recovery resume {id}")).fails(1, "POLICY_DENIED");
    assert_eq!(ana.contents(), before);
}

#[test]
fn an_interruption_under_another_root_is_seen_and_recovered_from_the_top() {
    for removal in ["true", "rm -r docs"] {
        let ana = Team::new().member("ana");
        ana.write("../slow.json", validated(&[write("a", "x")], "sh ../../edit.sh").to_string());
        ana.write("../edit.sh", "touch ../../started; sleep 600");
        let id = ana.interrupt(&["--root", "docs", "apply", "../slow.json", "--approve"]);
        ana.sh(removal).ok();
        ana.workspace("recovery status").ok().says(&id);
        assert_eq!(ana.workspace(&format!("recovery inspect {id}")).ok().json()["root"], "./docs/");
        ana.apply(&batch(&[write("b", "")]), "").fails(1, "RECOVERY_REQUIRED");
        ana.workspace(&format!("recovery rollback {id}")).ok();
        ana.apply(&batch(&[write("b", "")]), "").ok();
        ana.sh("test ! -e docs/a").ok();
    }
}

#[test]
fn a_directory_in_a_files_place_has_a_fix_that_works() {
    let ana = Team::with(&[(".gitignore", "*.o\n")]).member("ana");
    let run = ana.run_script("rm README.md; mkdir README.md; touch README.md/x.o; exit 1");
    ana.run_fix(run.fails(3, "COMMIT_RECOVERY_FAILED")).ok().says("Not restored: README.md.");
}

#[test]
fn a_name_with_a_backslash_can_be_confirmed_and_restored() {
    let ana = Team::new().member("ana");
    for confirm in ["$id", r"'x\y'"] {
        let id = ana.run_script(r"touch 'x\y'").ok().id();
        ana.sh(&format!(r"id={id}; saf workspace rollback $id --confirm {confirm} && test ! -e 'x\y'")).ok();
        ana.workspace(&format!(r"restore {id} 'x\y' && rm 'x\y'")).ok();
    }
}

#[test]
fn a_rollback_names_what_it_could_not_restore() {
    let ana = clone_with(json!({"max_checkpoint_bytes": 10_000}));
    ana.write("big", "b".repeat(20_000));
    let run = ana.run_script("echo x > big; git init -q s; echo n > s/new; git init -q docs; exit 1");
    assert_eq!(run.fails(1, "COMMAND_FAILED").json()["not_restored"], json!(["big", "docs/.git", "s", "s/.git"]));
}

#[test]
fn a_batch_of_many_files_is_applied_whole_or_not_at_all() {
    let ana = Team::new().member("ana");
    let edits = Vec::from_iter((0..300).map(|file| write(&format!("d{}/f{file}", file % 3), &file.to_string())));
    let before = ana.contents();
    ana.write("../batch.json", batch(&edits).to_string());
    if cfg!(debug_assertions) {
        ana.sh("SAF_FAIL_POINT=900:kill saf workspace apply ../batch.json").exits(137);
        let id = ana.workspace("status").ok().json()["unresolved"][0].take();
        ana.workspace(&format!("recovery rollback {id}")).ok();
        assert_eq!(ana.contents(), before);
    }
    ana.workspace("apply ../batch.json").ok();
    assert_eq!((ana.contents().len(), ana.read("d2/f299")), (before.len() + 303, "299".to_owned()));
}

#[test]
fn unfinished_work_is_restored_though_it_fails_validation() {
    let ana = clone_with(json!({"validate": [{"argv": ["sh", "-c", "! grep -q half README.md"]}]}));
    let id = ana.run_script("echo half > README.md").fails(1, "VALIDATION_FAILED").id();
    ana.workspace(&format!("restore {id} README.md")).ok();
    assert_eq!(ana.read("README.md"), "half\n");
}

#[test]
fn what_a_command_hides_behind_its_own_ignore_rule_is_named() {
    let ana = Team::new().member("ana");
    let run = ana.run_script("echo dist/ > .gitignore; mkdir dist; echo x > dist/app.js; exit 1");
    assert_eq!(run.fails(1, "COMMAND_FAILED").json()["not_restored"], json!(["dist"]));
    assert_eq!(ana.out("git status --porcelain"), "?? dist/");
}

#[test]
fn a_validator_may_rewrite_what_a_command_has_newly_ignored() {
    let ana = clone_with(json!({"validate": [{"argv": ["sh", "-c", "echo more >> cache.info"]}]}));
    ana.run_script("echo '*.info' > .gitignore; echo x > cache.info").ok();
}

#[test]
fn a_validator_that_could_change_an_unsaved_file_needs_approval() {
    let declared = json!([{"argv": ["touch"], "effects": ["writes_workspace"]}]);
    let ana = clone_with(json!({"max_checkpoint_bytes": 10_000, "commands": declared}));
    let touching = json!({"version": 1, "edits": [write("a", "a")], "validate": [{"argv": ["touch", "b"]}]});
    let refusal = ana.write("big", "b".repeat(20_000)).apply(&touching, "");
    ana.sh("test ! -e a -a ! -e b").ok();
    ana.run_fix(refusal.fails(1, "ROLLBACK_INSUFFICIENT")).ok();
}
