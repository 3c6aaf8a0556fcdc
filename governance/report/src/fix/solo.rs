//! How `solo` gets from the work tree to the protected branch. It needs no review only in a commit of its own there.

use saf_rules::ids::TaskId;
use saf_rules::quote::shell;
use saf_rules::refs::short_branch;

use super::PushFixes;

pub struct SoloSteps {
    pub remote: Option<String>,
    /// The protected branch's full name.
    pub branch: String,
    /// Its tip, if this worktree is somewhere else.
    pub elsewhere: Option<String>,
    /// This worktree's task.
    pub task: Option<TaskId>,
    pub has_live_lease: bool,
    pub requires_task: bool,
    pub has_reviewer: bool,
}

impl SoloSteps {
    pub fn command(&self) -> String {
        let commit = "git commit -m 'Work solo' -- :/.safrs/saf.json";
        let mut steps = vec![format!("git add :/.safrs/saf.json && {commit}")];
        let target = if self.has_reviewer { "refs/heads/work-solo" } else { &self.branch };
        steps.extend(self.remote.iter().map(|remote| PushFixes::new(remote, "HEAD".to_owned()).push(target)));
        let mut surround = |before: &str, after: Option<String>| {
            steps.insert(0, before.to_owned());
            steps.extend(after);
        };
        if self.requires_task {
            surround("saf task claim --title 'Work solo' --scope :/.safrs/saf.json", Some("saf task close".to_owned()));
        }
        if let Some(task) = &self.task {
            surround("saf task leave", self.has_live_lease.then(|| format!("saf task join {task}")));
        }
        if let Some(tip) = &self.elsewhere {
            let place =
                if self.remote.is_some() { format!("--detach {tip}") } else { shell(short_branch(&self.branch)) };
            surround(&format!("git switch {place}"), Some("git checkout -".to_owned()));
        }
        steps.join(" && ")
    }

    pub fn lines(&self) -> Vec<String> {
        let branch = short_branch(&self.branch);
        let mut lines = vec![format!("`solo` counts once `{branch}` has it. Run:  {}", self.command())];
        if self.has_reviewer && self.remote.is_some() {
            lines.push(format!("`{branch}` names a reviewer, who must then approve that commit."));
        } else if self.elsewhere.is_some() {
            lines.push(format!("Then rebase your work onto `{branch}`."));
        }
        lines
    }
}
