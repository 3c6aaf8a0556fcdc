//! A failure, a full disk and a kill at every step of a commit, a rollback and a recovery.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::kit::{Run, Sandbox, Worktree};
use crate::workspace_kit::{batch, write};

const APPLY: &str = "apply ../batch.json --confirm moved --confirm to/there --confirm old/gone --confirm old";

/// A directory, and a batch with every kind of edit for it.
fn prepared_root() -> Worktree {
    let root = Sandbox::new().directory("root");
    root.write("edited", "before").write("moved", "moved").write("old/gone", "gone");
    let edits = [
        write("edited", "after"),
        write("new", "new"),
        json!({"kind": "move_file", "path": "moved", "to": "to/there"}),
        json!({"kind": "delete_file", "path": "old/gone"}),
        json!({"kind": "delete_directory", "path": "old"}),
    ];
    root.write("../batch.json", batch(&edits).to_string());
    root
}

/// Runs a command with a fault at `step`; `None` if it has fewer steps.
fn with_fault(root: &Worktree, step: u32, how: &str, words: &str) -> Option<Run> {
    let run = root.sh(&format!("SAF_FAIL_POINT={step}:{how} saf workspace --json {words}"));
    run.stderr.contains("fail point").then_some(run)
}

fn unresolved(root: &Worktree) -> Option<String> {
    root.workspace("recovery status").ok().json()["unresolved"][0]["id"].as_str().map(str::to_owned)
}

/// Injects each fault into the command that `prepare` returns. After a recovery the tree is wholly as before or
/// wholly as intended, and it is what the journal says.
fn survives_every_fault(least_steps: u32, prepare: impl Fn(&Worktree) -> String) {
    let reference = prepared_root();
    let before = reference.contents();
    reference.workspace(APPLY).ok();
    let intended = reference.contents();
    for how in ["kill", "once", "full"] {
        for step in 0.. {
            let root = prepared_root();
            let Some(run) = with_fault(&root, step, how, &prepare(&root)) else {
                assert!(step >= least_steps, "only {step} steps");
                break;
            };
            assert_eq!(run.code, Some(if how == "kill" { 137 } else { 3 }), "{run}");
            if let Some(id) = unresolved(&root) {
                root.workspace(APPLY).fails(1, "RECOVERY_REQUIRED");
                if root.workspace(&format!("recovery resume {id}")).code != Some(0) {
                    root.workspace(&format!("recovery rollback {id}")).ok();
                }
            }
            let is_confirmed = root.workspace("transactions").ok().json()["transactions"][0]["stage"] == "confirmed";
            assert_eq!(root.contents(), *if is_confirmed { &intended } else { &before }, "{how} at {step}: {run}");
            assert_eq!(unresolved(&root), None);
        }
    }
}

/// Kills a commit at the first step that leaves it in this class, and returns its id.
fn interrupt(root: &Worktree, class: &str) -> String {
    static STEPS: std::sync::Mutex<Vec<(String, u32)>> = std::sync::Mutex::new(Vec::new());
    let mut steps = STEPS.lock().unwrap();
    if steps.is_empty() {
        for step in 0.. {
            let probe = prepared_root();
            let Some(_) = with_fault(&probe, step, "kill", APPLY) else { break };
            steps.extend(
                probe.workspace("recovery status").json()["unresolved"][0]["class"]
                    .as_str()
                    .map(|class| (class.to_owned(), step)),
            );
        }
    }
    let step = steps.iter().find(|(found, _)| found == class).unwrap().1;
    drop(steps);
    with_fault(root, step, "kill", APPLY).unwrap().exits(137);
    unresolved(root).unwrap()
}

#[test]
fn a_commit_survives_every_fault() {
    survives_every_fault(30, |_| APPLY.to_owned());
}

#[test]
fn a_rollback_survives_every_fault() {
    survives_every_fault(25, |root| format!("rollback {0} --confirm {0}", root.workspace(APPLY).ok().id()));
}

#[test]
fn a_resume_survives_every_fault() {
    survives_every_fault(25, |root| format!("recovery resume {}", interrupt(root, "safe_to_resume_apply")));
}

#[test]
fn a_recovery_rollback_survives_every_fault() {
    survives_every_fault(25, |root| format!("recovery rollback {}", interrupt(root, "validation_required")));
}

#[test]
fn an_edit_made_after_a_kill_at_any_step_is_never_lost() {
    for step in 0.. {
        let root = prepared_root();
        let Some(_) = with_fault(&root, step, "kill", APPLY) else { break };
        root.write("edited", "mine");
        if let Some(id) = unresolved(&root) {
            root.workspace(&format!("recovery resume {id}")).fails(1, "ROLLBACK_CONFLICT");
            root.workspace(&format!("recovery rollback {id}")).fails(1, "ROLLBACK_CONFLICT");
            root.workspace(&format!("recovery rollback {id} --keep edited")).ok();
        }
        assert_eq!(root.contents(), prepared_root().write("edited", "mine").contents(), "at {step}");
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `unshare -rm`, to mount a small file system"]
fn a_disk_that_really_fills_up_leaves_the_tree_whole() {
    let outer = Sandbox::new().directory("root");

    let big = |letter: &str| letter.repeat(100_000);
    outer
        .write("../old", big("o"))
        .write("../batch.json", batch(&[write("a", &big("a")), write("b", &big("b"))]).to_string());
    let script = r#"
        mount -t tmpfs -o size=$1k none . && cd "$PWD" && cp ../old a && cp ../old b || exit 9
        saf workspace apply ../batch.json --confirm a --confirm b >&2; echo "exit $?"
        mount -o remount,size=9m .
        for id in $(saf workspace status --json | grep -o 'unresolved":\["[^"]*' | cut -d'"' -f3); do saf workspace recovery rollback $id >&2; done
        ls -A; cut -c1 a b; cat a b | wc -c"#;
    outer.write("../fill.sh", script);
    let outcomes =
        (220..800).step_by(40).map(|size| outer.out(&format!("unshare -rm sh ../fill.sh {size}")).replace('\n', " "));
    let expected = ["exit 0 .safrs-control-plane a b a b 200000", "exit 3 .safrs-control-plane a b o o 200000"];
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(outcomes)), expected);
}
