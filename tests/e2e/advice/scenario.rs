//! One refusal: what is wrong, the state of the worktree, and the command that is refused.

use std::fmt;

use fastrand::Rng;

use crate::kit::{Run, Team, Worktree, fake_token};

const SETTINGS: &str = r#"{"protected_refs": ["refs/heads/main", "refs/tags/v*"]}"#;

/// Ana has the worktrees `ana`, `linked` and `other`, and work in the last that no fix may touch. Bob holds billing.
pub fn team() -> Team {
    let budget = include_str!("../../vectors/policy/automation-policy.json")
        .replace("\"diff_lines\": 20000", "\"diff_lines\": 40");
    let team = Team::with(&[(".safrs/saf.json", SETTINGS), (".safrs/automation-policy.json", &budget)]);
    team.member("bob").claim("Invoices", "--scope src/billing");
    let ana = team.member("ana");
    ana.sh_without_hooks("git worktree add -q --detach ../linked && git worktree add -q -b other ../other").ok();
    let other = ana.cd("../other");
    other.edit("README.md").sh_without_hooks("git stash -q").ok();
    other.edit("Cargo.lock").write("Cargo.lock", "unstaged\n");
    team
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    OutOfScope,
    ScopeHeld,
    Risk,
    Secret,
    Budget,
    NoTask,
    Expired,
    TakenOver,
    Aborted,
    Unapproved,
    Behind,
}

impl Fault {
    pub const ALL: [Self; 11] = {
        use Fault::*;
        [OutOfScope, ScopeHeld, Risk, Secret, Budget, NoTask, Expired, TakenOver, Aborted, Unapproved, Behind]
    };

    pub fn ends_the_lease(self) -> bool {
        matches!(self, Self::Expired | Self::TakenOver | Self::Aborted)
    }

    fn path(self) -> &'static str {
        match self {
            Self::OutOfScope | Self::NoTask => "docs/api.md",
            Self::ScopeHeld => "src/billing/invoice.py",
            Self::Risk => "src/orders/auth/it's.py",
            Self::Unapproved => "src/auth/login.py",
            _ => "src/orders/list.py",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Head {
    Branch,
    Detached,
    Unborn,
    /// A first commit, and then `HEAD` detached with no branch on it.
    DetachedRoot,
    MidRebase,
    MidMerge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Commit,
    CommitAll,
    CommitUnverified,
    CommitAllUnverified,
    CheckStaged,
    Push,
    PushTag,
    /// Of a branch that is not checked out.
    PushAside,
    /// Of the branch that another worktree has.
    PushOthers,
    PushToServer,
    CheckRange,
    NameBranch,
    CherryPick,
    Rebase,
}

pub struct Scenario {
    pub worktree: Worktree,
    pub is_offline: bool,
    fault: Fault,
    head: Head,
    action: Action,
    is_in_subdirectory: bool,
    has_later_commit: bool,
    is_partly_staged: bool,
    has_other_edits: bool,
}

impl Scenario {
    pub fn pick(team: &Team, fault: Fault, rng: &mut Rng) -> Self {
        use Action::*;
        let staged = [Commit, CommitAll, CommitUnverified, CommitAllUnverified, CheckStaged];
        let pushes = [Push, PushTag, PushAside, PushOthers, PushToServer];
        let actions = match fault {
            Fault::Expired => [&staged[..], &[Push]].concat(),
            Fault::TakenOver | Fault::Aborted => [&staged[..], &pushes].concat(),
            Fault::Unapproved => pushes.to_vec(),
            Fault::Behind => vec![Push, PushAside, PushToServer],
            _ => [&staged[..], &pushes, &[Push, CheckRange, NameBranch, CherryPick, Rebase]].concat(),
        };
        let action = rng.choice(actions).unwrap();
        let heads: &[Head] = match action {
            // Until a rebase ends, only secrets are refused.
            Commit | CommitAll | CheckStaged if fault == Fault::Secret => {
                &[Head::Branch, Head::Unborn, Head::MidRebase]
            }
            Commit | CommitAll | CheckStaged if fault != Fault::Budget => {
                &[Head::Branch, Head::Detached, Head::Unborn, Head::MidMerge]
            }
            Commit | CommitAll | CheckStaged => &[Head::Branch, Head::Detached],
            CommitUnverified | CommitAllUnverified => &[Head::Branch, Head::Unborn, Head::MidMerge],
            Push | PushTag | PushToServer if !matches!(fault, Fault::Unapproved) => {
                &[Head::Branch, Head::Detached, Head::Unborn, Head::DetachedRoot, Head::MidRebase, Head::MidMerge]
            }
            Push | PushTag | PushToServer | CheckRange => &[Head::Branch, Head::Detached, Head::MidRebase],
            PushAside | PushOthers => &[Head::Branch, Head::Detached],
            NameBranch => &[Head::Detached, Head::DetachedRoot],
            CherryPick | Rebase => &[Head::Branch],
        };
        // A branch with no parent is unrelated to `main`, so only its secrets and the ref itself can be refused.
        let is_refused = |head: &&Head| {
            matches!(fault, Fault::Secret | Fault::Behind) || !matches!(head, Head::Unborn | Head::DetachedRoot)
        };
        let heads = Vec::from_iter(heads.iter().filter(is_refused));
        Self {
            worktree: team.directory(rng.choice(["ana", "linked"]).unwrap()),
            is_offline: staged.contains(&action) && (fault.ends_the_lease() || rng.u8(..4) == 0),
            head: *rng.choice(heads).unwrap(),
            is_in_subdirectory: rng.bool(),
            has_later_commit: rng.bool(),
            is_partly_staged: rng.u8(..3) == 0,
            has_other_edits: rng.bool(),
            fault,
            action,
        }
    }

    /// Where the user types.
    pub fn shell(&self) -> Worktree {
        self.worktree.cd(if self.is_in_subdirectory { "src/orders" } else { "." })
    }

    /// Builds the state, and runs the command that is refused.
    pub fn run(&self) -> Run {
        self.setup("git status && git -C ../other status");
        let trailer = self.take_task();
        self.start_branch();
        let line = match self.action {
            Action::Commit => self.stage(&trailer, "git commit -qm Work"),
            Action::CommitAll => self.stage(&trailer, "git commit -qam Work"),
            Action::CommitUnverified => self.stage(&trailer, "git commit -qnm Work"),
            Action::CommitAllUnverified => self.stage(&trailer, "git commit -qnam Work"),
            Action::CheckStaged => self.stage(&trailer, "saf check"),
            _ => self.commit(&trailer),
        };
        self.end_lease();
        self.worktree.write("src/orders/untracked.txt", "in no commit\n");
        if self.is_offline {
            self.setup("mv ../origin.git ../away.git");
        }
        match self.action {
            Action::PushToServer => self.shell().sh(&line.replacen("git push", "git push --no-verify", 1)),
            _ => self.shell().sh(&line),
        }
    }

    fn setup(&self, line: &str) {
        self.worktree.sh_without_hooks(line).ok();
    }

    /// Returns the trailer for commits that are made without hooks.
    fn take_task(&self) -> String {
        let founder = self.worktree.cd("../founder");
        let publish = "git commit -qam Theirs && git push -q origin main";
        match self.fault {
            Fault::NoTask => {
                let settings = SETTINGS.replacen('{', r#"{"require_task": true, "#, 1);
                founder.write(".safrs/saf.json", settings).sh_without_hooks(publish).ok();
                self.setup("git fetch -q && git merge -q --ff-only origin/main");
            }
            Fault::Behind => drop(founder.edit("README.md").sh_without_hooks(publish).ok()),
            Fault::ScopeHeld | Fault::Secret | Fault::Unapproved => {}
            _ => {
                return format!(
                    "Safrs-Lease: {}#1",
                    self.worktree.claim("Paging", "--id TASK-20270104-P --scope src/orders")
                );
            }
        }
        String::new()
    }

    fn start_branch(&self) {
        self.setup(match self.head {
            Head::Unborn | Head::DetachedRoot => "git switch -q --orphan work",
            Head::Detached => "git switch -q --detach",
            _ => "git switch -qc work",
        });
    }

    fn plant(&self, subject: &str, trailer: &str) {
        self.setup(&format!("git commit -qm {subject} -m '{trailer}'"));
    }

    fn stage_fault(&self, trailer: &str) {
        let path = self.fault.path();
        match self.fault {
            Fault::Secret => drop(self.worktree.write(path, fake_token() + "\n")),
            Fault::Budget => {
                self.worktree.write("src/orders/long.py", "early\n".repeat(25)).edit("src/orders/long.py");
                self.plant("Early", trailer);
                self.worktree.write(path, "late\n".repeat(20));
            }
            _ => {}
        }
        self.worktree.edit(path).edit("src/orders/fine.py");
    }

    fn stage(&self, trailer: &str, line: &str) -> String {
        if self.fault == Fault::Budget && self.head == Head::MidMerge {
            self.worktree.write(self.fault.path(), "line\n".repeat(45));
        } else {
            self.start_merge_or_rebase();
        }
        self.stage_fault(trailer);
        self.leave_edits();
        line.to_owned()
    }

    /// Commits the fault, and returns the command that will be refused for it.
    fn commit(&self, trailer: &str) -> String {
        if matches!(self.action, Action::PushAside | Action::PushOthers | Action::CherryPick) {
            self.setup("git switch -qc aside");
        }
        self.stage_fault(trailer);
        self.plant("Fault", trailer);
        if self.has_later_commit {
            // The faulty version of the file is now in one commit only.
            self.worktree.edit(self.fault.path()).edit("src/orders/later.py");
            self.plant("Later", trailer);
        }
        if self.head == Head::DetachedRoot {
            self.setup("git switch -q --detach && git branch -qD work");
        }
        let target = if matches!(self.fault, Fault::Unapproved | Fault::Behind) { "main" } else { "work" };
        let force = if self.fault == Fault::Behind { "+" } else { "" };
        let push = |source: &str| format!("git push origin {force}{source}:refs/heads/{target}");
        let line = match self.action {
            Action::PushTag => {
                self.setup("git tag -am Release v1");
                "git push origin v1".to_owned()
            }
            Action::PushAside | Action::PushOthers => {
                self.setup(if self.head == Head::Detached {
                    "git switch -q --detach origin/main"
                } else {
                    "git switch -q work"
                });
                self.worktree.edit("src/orders/elsewhere.py");
                self.plant("Elsewhere", trailer);
                if self.action == Action::PushOthers {
                    self.setup("git -C ../other switch -q aside");
                }
                push("aside")
            }
            Action::CherryPick => {
                self.setup("git switch -q work");
                // In the same second, the same committer would make the very commit that `aside` has.
                return "git -c committer.name=Picker cherry-pick work..aside".to_owned();
            }
            Action::Rebase => {
                return "git rebase -q --force-rebase --committer-date-is-author-date --signoff origin/main".to_owned();
            }
            Action::CheckRange => "saf check --base origin/main".to_owned(),
            Action::NameBranch => "git switch -c named".to_owned(),
            _ => push("HEAD"),
        };
        if self.action == Action::PushToServer {
            self.worktree.cd("../origin.git").sh("saf init --server").ok();
        }
        self.start_merge_or_rebase();
        self.leave_edits();
        line
    }

    fn start_merge_or_rebase(&self) {
        match self.head {
            Head::MidRebase => self.setup("GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi HEAD"),
            Head::MidMerge => self.setup(
                "git merge -q --no-ff --no-commit \"$(git commit-tree -p origin/main -m Side 'origin/main^{tree}')\"",
            ),
            _ => {}
        }
    }

    fn leave_edits(&self) {
        let path = self.fault.path();
        if self.is_partly_staged {
            self.worktree.edit(path);
            self.worktree.write(path, self.worktree.read(path) + "not staged\n");
        }
        if self.has_other_edits {
            self.worktree.edit("src/orders/fine.py").write("src/orders/fine.py", "only in the file\n");
            self.worktree.edit("src/orders/gone.py");
            self.setup("rm src/orders/gone.py");
        }
    }

    fn end_lease(&self) {
        let by_bob = |command: &str| {
            self.worktree.cd("../bob").sh(&format!("saf task leave && saf task {command} --force --reason Stuck")).ok();
            self.worktree.sh("git fetch -q").ok();
        };
        match self.fault {
            Fault::Expired => self.worktree.let_lease_expire(),
            Fault::TakenOver => by_bob("reclaim TASK-20270104-P"),
            Fault::Aborted => by_bob("close TASK-20270104-P"),
            _ => {}
        }
    }
}

impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [
            (self.is_offline, "offline"),
            (self.has_later_commit, "a later commit"),
            (self.is_partly_staged, "partly staged"),
            (self.has_other_edits, "other edits"),
        ];
        let flags = Vec::from_iter(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name));
        write!(f, "{:?}, {:?}, {:?} in {}, {flags:?}", self.fault, self.head, self.action, self.shell().dir.display())
    }
}
