//! Other ways to get work to a remote, after a push was refused.

use saf_rules::quote::shell;
use saf_rules::refs::short_branch;
use saf_rules::secrets::redact;

/// `remote` is a name or a URL, `source` is `HEAD` or a commit, and a `branch` is given by its full name.
#[derive(Clone, Debug)]
pub enum PushFix {
    Push {
        remote: String,
        source: String,
        branch: String,
    },
    /// Replaces the user's own commits, which the remote's branch has up to `expected`.
    ForcePush {
        remote: String,
        source: String,
        branch: String,
        expected: String,
    },
    Pull {
        remote: String,
        branch: String,
    },
    Rebase {
        onto: String,
    },
    /// Pushes a commit on `start` that sets `solo` to the protected `branch`, and rebases `own_branch` onto that.
    GoSolo {
        remote: String,
        branch: String,
        start: String,
        own_branch: String,
    },
    /// There is no other way, as for a deletion.
    Explain,
}

impl PushFix {
    pub(crate) fn command(&self) -> String {
        let name = |remote: &str| shell(redact(remote));
        let pull = |remote, branch| format!("git pull --rebase {} {}", name(remote), shell(short_branch(branch)));
        match self {
            Self::Push { remote, source, branch } => {
                format!("git push {} {}", name(remote), shell(format!("{source}:{branch}")))
            }
            Self::ForcePush { remote, source, branch, expected } => {
                // With the expected commit spelt out, a later push by someone else makes this fail.
                let lease = shell(format!("{}:{expected}", short_branch(branch)));
                format!("git push --force-with-lease={lease} {} {}", name(remote), shell(format!("{source}:{branch}")))
            }
            Self::Pull { remote, branch } => pull(remote, branch),
            Self::Rebase { onto } => format!("git rebase {onto}"),
            Self::GoSolo { remote, branch, start, own_branch } => [
                &format!("git switch --detach {start}"),
                "saf init --solo",
                "git add :/.safrs/saf.json",
                "git commit -m 'Work solo'",
                &format!("git push {} {}", name(remote), shell(format!("HEAD:{branch}"))),
                &format!("git switch {}", shell(short_branch(own_branch))),
                &pull(remote, branch),
            ]
            .join(" && "),
            Self::Explain => "saf explain PROTECTED_REF".to_owned(),
        }
    }
}
