//! Words what waits for a person.

use std::path::Path;

use saf_rules::action::requests::AllowRequest;
use saf_rules::board::WhoApproves;
use saf_rules::ids::TaskId;
use saf_rules::quote::shell;
use saf_rules::review::ALLOWED_SIGNERS;
use saf_rules::secrets::{redact, without_tokens};

use super::{Need, NeedKind};
use crate::fix::paths::relative;
use crate::problem::Problem;
use crate::wording::RESET_BUDGET;

/// What a board of 100 columns has room for on one line.
const MAX_COMMAND_WIDTH: usize = 93;

/// The worktree that a need is about.
pub struct Place<'a> {
    pub name: &'a str,
    /// Where its commands must run; `None` if the reader is there.
    pub directory: Option<&'a Path>,
    /// The reader's current directory.
    pub reader: Option<&'a Path>,
}

impl Place<'_> {
    /// The subshell leaves the reader where they are, so that the board's other commands still work.
    fn command(&self, command: &str) -> String {
        let Some(directory) = self.directory else { return command.to_owned() };
        let run_in = |path: &[u8]| format!("(cd {} && {command})", shell(path));
        let directory = directory.as_os_str().as_encoded_bytes();
        let absolute = run_in(directory);
        // An absolute path works anywhere, so it is kept if it fits.
        let reader = self.reader.filter(|_| cfg!(unix) && absolute.len() > MAX_COMMAND_WIDTH);
        let short = reader.map(|it| run_in(&relative(it.join("").as_os_str().as_encoded_bytes(), directory)));
        short.filter(|short| short.len() < absolute.len()).unwrap_or(absolute)
    }
}

impl Need {
    fn new(kind: NeedKind, message: &str, fix: String) -> Self {
        Self { kind, message: redact(message), fix: without_tokens(fix), request: None }
    }

    /// `name` is that of the request's worktree.
    pub fn allow(AllowRequest { id, question, .. }: &AllowRequest, name: &str) -> Self {
        let message = format!("{} in {name} asks for `{}` ({})", question.agent, question.action, question.reason_code);
        Self { request: Some(id.clone()), ..Self::new(NeedKind::Allow, &message, format!("saf allow {}", shell(id))) }
    }

    /// `fix` approves the branch `name`.
    pub fn approval(name: &str, fix: String, approver: WhoApproves) -> Self {
        let whose = match approver {
            WhoApproves::Reader => "your approval".to_owned(),
            WhoApproves::Others => "a reviewer's approval; pass the command on to one".to_owned(),
            WhoApproves::NobodyListed => {
                format!("approval by pull request, or once {ALLOWED_SIGNERS} lists a reviewer")
            }
        };
        Self::new(NeedKind::Approval, &format!("{name} awaits {whose}"), fix)
    }

    /// For work that no reviewer can see before `push` has run.
    pub fn push_for_review(place: &Place, push: &str) -> Self {
        let message = format!("{} awaits a reviewer's approval, and has not been pushed for it", place.name);
        Self::new(NeedKind::Approval, &message, place.command(push))
    }

    pub fn budget(place: &Place, task: &TaskId, reason: &str) -> Self {
        let message = format!("{task} in {} is stopped: {reason}", place.name);
        Self::new(NeedKind::Budget, &message, place.command(RESET_BUDGET))
    }

    pub fn guard(place: &Place, clients: &[&str]) -> Self {
        let message = format!("{} has no guard for {}", place.name, clients.join(", "));
        Self::new(NeedKind::Guard, &message, place.command(&format!("saf init --agent {}", clients.join(","))))
    }

    /// For hooks that do not run, in `place` and in so many `others`. `None` if no command would help.
    pub fn hooks(place: &Place, others: usize, problem: &Problem) -> Option<Self> {
        let more = if others == 0 { String::new() } else { format!(" and {others} more") };
        let message = format!("in {}{more}, {}", place.name, problem.message);
        Some(Self::new(NeedKind::Guard, &message, place.command(problem.fix.as_ref()?)))
    }
}

#[cfg(all(test, unix))]
#[test]
fn a_path_is_relative_only_if_the_command_would_not_fit() {
    for (parent, expected) in [("/a".to_owned(), "/a/shop.tax"), ("/a".repeat(40), "../../shop.tax")] {
        let [directory, reader] = ["shop.tax", "shop/docs"].map(|name| Path::new(&parent).join(name));
        let place = Place { name: "tax", directory: Some(&directory), reader: Some(&reader) };
        assert_eq!(place.command("saf init"), format!("(cd {expected} && saf init)"));
    }
}
