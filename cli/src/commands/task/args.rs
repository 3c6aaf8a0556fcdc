//! The flags of `saf task`.

use std::path::PathBuf;

use saf_engine::tasks::Expiry;
use saf_rules::ids::TaskId;
use saf_rules::lease::State;
use saf_rules::risk::Risk;
use saf_rules::time::{Timestamp, Ttl};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a lease on some paths, and bind it to this worktree
    Claim(Claim),
    /// Change the task's scopes, or raise its risk
    Amend {
        #[command(flatten)]
        change: Amend,
        #[command(flatten)]
        wait: Wait,
    },
    /// Extend the lease
    Renew(Term),
    /// Move the task to another state, such as EXECUTING or REVIEW
    State { state: State },
    /// End the task, and free its paths
    Close(Target),
    /// Take a task again after its lease has ended
    Reclaim {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        term: Term,
        #[command(flatten)]
        owner: Owner,
        #[command(flatten)]
        wait: Wait,
    },
    /// Bind this worktree to someone's live task, to work on its paths
    Join { id: TaskId },
    /// Unbind this worktree; the lease does not change
    Leave,
    /// Close the tasks whose branches have been merged
    Sweep,
    /// List the live tasks
    List {
        /// Also those that have ended
        #[arg(long)]
        all: bool,
        /// Do not ask the remote
        #[arg(long)]
        cached: bool,
        /// With --json, also each task's contract and events
        #[arg(long)]
        full: bool,
    },
    /// Show a task's contract and events
    Show {
        /// The task [default: this worktree's]
        id: Option<TaskId>,
    },
}

#[derive(clap::Args)]
pub struct Claim {
    /// What the task is for
    #[arg(long, required_unless_present = "contract")]
    pub title: Option<String>,
    /// A file or directory to change, from the current directory; repeat it for more
    #[arg(long = "scope", value_name = "PATH", num_args = 1.., required_unless_present = "contract")]
    pub scopes: Vec<String>,
    /// The task's id [default: the date and the title]
    #[arg(long)]
    pub id: Option<TaskId>,
    /// R1, R2 or R3 [default: that of the scopes]
    #[arg(long)]
    pub risk: Option<Risk>,
    #[command(flatten)]
    pub term: Term,
    #[command(flatten)]
    pub owner: Owner,
    /// Claim the task of this contract file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["title", "scopes", "id", "risk", "ttl", "expires_at"])]
    pub contract: Option<PathBuf>,
    #[command(flatten)]
    pub wait: Wait,
}

#[derive(clap::Args)]
pub struct Wait {
    /// If others hold the paths, wait until they are free, for up to 10m or this long
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, default_missing_value = "10m")]
    pub wait: Option<Ttl>,
}

#[derive(clap::Args)]
#[group(id = "changes", required = true, multiple = true)]
pub struct Amend {
    /// A file or directory to add
    #[arg(long = "scope", value_name = "PATH", num_args = 1..)]
    pub add: Vec<String>,
    /// A scope to give up
    #[arg(long = "drop-scope", value_name = "PATH", num_args = 1..)]
    pub drop: Vec<String>,
    /// A higher risk
    #[arg(long)]
    pub risk: Option<Risk>,
}

#[derive(clap::Args)]
pub struct Term {
    /// How long the lease lasts, such as 90s, 30m or 8h [default: 8h]
    #[arg(long)]
    ttl: Option<Ttl>,
    /// When it ends, such as 2027-01-04T17:00:00Z
    #[arg(long, value_name = "TIME", conflicts_with = "ttl")]
    expires_at: Option<Timestamp>,
}

impl Term {
    pub fn expiry(&self) -> Expiry {
        self.ttl.map(Expiry::After).or(self.expires_at.clone().map(Expiry::At)).unwrap_or(Expiry::Default)
    }
}

#[derive(clap::Args)]
pub struct Owner {
    /// Who holds the lease [default: SAF_ACTOR, else Git's user.email]
    #[arg(long, value_name = "NAME")]
    pub owner_id: Option<String>,
}

#[derive(clap::Args)]
pub struct Target {
    /// The task [default: this worktree's]
    pub id: Option<TaskId>,
    /// Do it though the lease is live and someone else's
    #[arg(long, requires = "reason")]
    force: bool,
    /// Why force is used; it goes into the ledger and the audit log
    #[arg(long, value_name = "TEXT", value_parser = crate::input::reason)]
    reason: Option<String>,
}

impl Target {
    /// The reason, if force is to be used.
    pub fn force(&self) -> Option<&str> {
        self.reason.as_deref().filter(|_| self.force)
    }
}
