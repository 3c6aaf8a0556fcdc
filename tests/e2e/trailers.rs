//! The `Safrs-Lease` trailer, which names a commit's task in its message.

use crate::kit::{Team, Worktree};

fn under_task() -> (Worktree, String) {
    let ana = Team::new().member("ana");
    let id = ana.claim("Paging", "--scope src/orders");
    ana.write("../subject.sh", "printf Subject | cat - \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\"\n");
    (ana, format!("Safrs-Lease: {id}#1"))
}

#[test]
fn every_commit_carries_it_once() {
    let (ana, trailer) = under_task();
    for (line, expected) in [
        ("git commit -m '#12 fix'", "#12 fix\n\n@"),
        ("git commit --amend --no-edit", "#12 fix\n\n@"),
        ("git commit -nsm Signed", "Signed\n\nSigned-off-by: ana <ana@example.com>\n@"),
        ("GIT_EDITOR='sh ../subject.sh' git commit -v", "Subject\n\n@"),
        ("GIT_EDITOR='sh ../subject.sh' git -c core.commentChar=';' commit", "Subject\n\n@"),
        ("git commit --amend", "Subject\n\n@"),
        ("git commit -m Copy -m 'Safrs-Lease: TASK-20270104-OTHER#3'", "Copy\n\n@"),
    ] {
        ana.edit("src/orders/list.py").sh(line).passes();
        assert_eq!(
            ana.out("git log -1 --format=%B"),
            expected.replace('@', &trailer).replace(&format!("ana{trailer}"), "ana@"),
            "{line}"
        );
    }
    ana.sh("git revert --no-edit HEAD && git log -1").ok().says(&trailer);
    ana.sh("git switch -qc side origin/main && git merge -q --no-ff --no-edit main && git log -1").ok().says(&trailer);
    ana.sh("saf task close >/dev/null && git commit -q --amend --no-edit && git log -1").ok().never_says("Safrs-Lease");
}

#[test]
fn an_empty_message_still_aborts() {
    let (ana, _) = under_task();
    ana.write("../template", "Why:\n\n# Say why.\n").edit("src/orders/list.py");
    let before = ana.head();
    for setup in ["true", "git switch -q --detach"] {
        ana.sh(setup).ok();
        for line in ["git commit", "git commit -n", "git commit -vs", "git commit -m ''", "git commit -t ../template"] {
            assert_ne!(ana.sh(line).code, Some(0), "{line}");
            assert_eq!(ana.head(), before, "{line}");
        }
    }
    ana.sh("git switch -q main && GIT_EDITOR='sh ../subject.sh' git commit -qt ../template").passes();
}
