//! Other ways to get work to a remote, after a push was refused.

use saf_rules::quote::shell;
use saf_rules::refs::short_branch;
use saf_rules::secrets::redact;

/// Makes the commands for one refused push. Each `branch` is given by its full name.
pub struct PushFixes {
    /// As a word of a command.
    remote: String,
    source: String,
}

impl PushFixes {
    /// For a push that has no other way, such as a deletion.
    pub const EXPLAIN: &str = "saf explain PROTECTED_REF";

    /// `remote` is a name or a URL, and `source` is `HEAD` or a commit.
    pub fn new(remote: &str, source: String) -> Self {
        Self { remote: shell(redact(remote)), source }
    }

    pub fn push(&self, branch: &str) -> String {
        format!("git push {} {}", self.remote, shell(format!("{}:{branch}", self.source)))
    }

    /// Replaces the user's own commits, which the remote's branch has up to `expected`.
    pub fn force_push(&self, branch: &str, expected: &str) -> String {
        // With the expected commit spelt out, a later push by someone else makes this fail.
        let lease = shell(format!("{}:{expected}", short_branch(branch)));
        format!("git push --force-with-lease={lease} {} {}", self.remote, shell(format!("{}:{branch}", self.source)))
    }

    pub fn pull(&self, branch: &str) -> String {
        format!("git pull --rebase {} {}", self.remote, shell(short_branch(branch)))
    }

    /// `base` is given where the push is not to the usual protected branch.
    pub fn approve(&self, base: Option<&str>) -> String {
        format!("saf approve {}{}", self.source, base.map(|base| format!(" --base {base}")).unwrap_or_default())
    }

    pub fn rebase(onto: &str) -> String {
        format!("git rebase {onto}")
    }

    /// Pushes a commit on `start` that sets `solo` to the protected `branch`, and rebases `own_branch` onto that.
    pub fn go_solo(&self, branch: &str, start: &str, own_branch: &str) -> String {
        let steps = [
            &format!("git switch --detach {start}"),
            "saf init --solo",
            "git add :/.safrs/saf.json",
            "git commit -m 'Work solo'",
            &format!("git push {} {}", self.remote, shell(format!("HEAD:{branch}"))),
            &format!("git switch {}", shell(short_branch(own_branch))),
            &self.pull(branch),
        ];
        steps.join(" && ")
    }
}
