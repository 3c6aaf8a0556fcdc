//! The text of a task.

use saf_engine::tasks::TaskView;
use saf_rules::scope;
use saf_rules::time::rough_duration;

fn time_left(task: &TaskView) -> String {
    match task.expires_at.unix() - saf_store::now().unix() {
        _ if task.state.is_terminal() => "ended".to_owned(),
        ..=0 => "expired".to_owned(),
        seconds => format!("{} left", rough_duration(seconds)),
    }
}

/// One row of a list.
pub fn task_line(task: &TaskView) -> String {
    let TaskView { task_id, state, risk, scopes, .. } = task;
    format!("{task_id}  {state}  {risk}  {}  {}  {}", task.holder(), time_left(task), scope::list(scopes))
}

/// A heading, then a line each for the task's scopes, risk, state and holder.
pub fn describe(heading: &str, task: &TaskView) -> Vec<String> {
    let until = if task.state.is_terminal() {
        String::new()
    } else {
        format!(", until {} ({})", task.expires_at, time_left(task))
    };
    vec![
        format!("{heading} {}", task.task_id),
        format!("  scopes  {}", scope::list(&task.scopes)),
        format!("  risk    {}", task.risk),
        format!("  state   {}", task.state),
        format!("  holder  {}, token {}{until}", task.holder(), task.fencing_token),
    ]
}
