use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_guard::undo::{ChangeView, MovedRef};
use saf_guard::undo_command::{self, Preview, Undone};
use saf_rules::quote::shell;
use saf_rules::time::rough_duration;
use saf_rules::undo::ChangeId;
use serde_json::json;

use crate::ui::{Ui, ok_with};

const MAX_PATHS: usize = 8;
const MAX_ACTION_CHARS: usize = 100;

/// Take back what an agent changed in this worktree
#[derive(clap::Args)]
pub struct Args {
    /// The change to take back [default: the newest that is not undone; for an agent, its own]
    id: Option<ChangeId>,
    /// List the changes, newest first
    #[arg(long, conflicts_with_all = ["id", "dry_run"])]
    list: bool,
    /// Show the diff that the undo would make, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    if args.list {
        let changes = undo_command::list(&cx)?;
        let none = changes.is_empty().then(|| "No agent has changed a file in this worktree in 7 days.".to_owned());
        return ui.report(json!({"ok": true, "changes": changes}), changes.iter().flat_map(listed).chain(none));
    }
    if args.dry_run {
        let preview = undo_command::preview(&cx, args.id)?;
        let Preview { change, diff } = &preview;
        let lines = [format!("Would undo {}", heading(change))].into_iter().chain(left_alone(change));
        return ui.report(ok_with(&preview), lines.chain(diff.lines().map(str::to_owned)));
    }
    let undone = undo_command::undo(&cx, args.id)?;
    let Undone { change, id } = &undone;
    let restored = change.paths.iter().filter(|path| !change.not_saved.iter().any(|left| left.path == **path));
    let lines = [format!("Undid {}", heading(change))].into_iter().chain(first_few(restored.collect()));
    ui.report(ok_with(&undone), lines.chain(left_alone(change)).chain([format!("To take this back: saf undo {id}")]))
}

fn listed(change: &ChangeView) -> Vec<String> {
    let first = format!("{}{}", heading(change), if change.undone { "  (undone)" } else { "" });
    [first].into_iter().chain(first_few(change.paths.iter().collect())).chain(left_alone(change)).collect()
}

fn heading(change: &ChangeView) -> String {
    let who = match (&change.agent, change.undoes) {
        (Some(agent), _) => agent.as_str(),
        (None, Some(_)) => "a person",
        (None, None) => "anyone, since",
    };
    let age = rough_duration(saf_store::now().unix() - change.time.unix());
    let start = String::from_iter(change.action.lines().next().unwrap_or_default().chars().take(MAX_ACTION_CHARS));
    let more = if start.len() < change.action.trim_end().len() { " …" } else { "" };
    format!("{}  {age} ago  {who}  {start}{more}", change.id)
}

fn first_few(paths: Vec<&String>) -> Vec<String> {
    let more = (paths.len() > MAX_PATHS).then(|| format!("    and {} more", paths.len() - MAX_PATHS));
    paths.iter().take(MAX_PATHS).map(|path| format!("    {path}")).chain(more).collect()
}

/// What an undo does not restore.
fn left_alone(change: &ChangeView) -> Vec<String> {
    let left = Vec::from_iter(change.not_saved.iter().map(|left| format!("not saved: {}: {}", left.path, left.reason)));
    first_few(left.iter().collect()).into_iter().chain(change.refs.iter().map(old_commit)).collect()
}

fn old_commit(MovedRef { name, old, new }: &MovedRef) -> String {
    match (name.strip_prefix("refs/heads/"), new) {
        (Some(branch), Some(_)) => format!("    the branch {branch} was at {old}"),
        (Some(branch), None) => format!("    a branch was deleted; to get it back: git branch {} {old}", shell(branch)),
        (None, _) => format!("    a stash was dropped; to get it back: git stash store -m recovered {old}"),
    }
}
