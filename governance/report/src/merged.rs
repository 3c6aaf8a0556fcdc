//! Tells an agent that its task's work has been merged.

use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::scope;
use saf_rules::task::Task;

use crate::problem::Problem;

pub fn merged_and_ended(task: &TaskId) -> Problem {
    Problem::new(Code::Ok, format!("the work of {task} has been merged, so that task has ended. Go on with other work"))
}

pub fn merged_and_kept(task: &Task, is_given: bool) -> Problem {
    let next = match is_given {
        true => format!("You may go on inside {}, until a person closes it", scope::list(&task.contract.write_scopes)),
        false => "It stays for the work that is left in this worktree".to_owned(),
    };
    Problem::new(Code::Ok, format!("the branch of {} has been merged. {next}", task.id()))
}
