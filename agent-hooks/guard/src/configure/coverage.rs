//! Worktrees in which a client would run without the guard, though another worktree or the protected branch has it.

use std::path::{Path, PathBuf};

use saf_engine::protected::protected_tree;
use saf_engine::started::Record;
use saf_engine::{Context, Result};
use saf_repo::Checkout;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;

use super::command_line::calls_guard;
use super::inspect::is_present;
use super::layout::Layout;
use crate::adapters::Client;

/// The clients that a clone has set up. A client reads its hooks from the worktree that it runs in, so each needs the
/// file.
pub struct Coverage {
    clients: Vec<Client>,
    /// The other clients that are in use, each with the worktree whose file it reads.
    used: Vec<(PathBuf, Client)>,
    main: Option<PathBuf>,
}

impl Coverage {
    /// `tops` are the clone's worktrees.
    pub fn of(cx: &Context, tops: &[&Path]) -> Result<Self> {
        let (protected, mut clients) = (protected_tree(cx)?, Vec::new());
        for client in Client::ALL {
            let committed = cx.repo().objects().file_at(protected, Layout::of(client).path)?;
            let is_committed = committed.is_some_and(|text| calls_guard(&String::from_utf8_lossy(&text)));
            clients.extend((is_committed || tops.iter().any(|top| is_present(top, client))).then_some(client));
        }
        let main = cx.repo().worktrees().list()?.into_iter().find(|(_, git_dir)| git_dir == cx.repo().common_dir());
        let main = main.map(|(top, _)| top).filter(|top| tops.contains(&top.as_path()));
        Ok(Self { clients, used: Vec::new(), main })
    }

    /// Expects the guard of a `client` that runs in the worktree at `top`, even if it is set up nowhere.
    pub fn add_use(&mut self, top: &Path, client: Client) {
        self.used.push((self.source_of_hooks(top, client).to_owned(), client));
    }

    /// Those that take their hooks from the worktree at `top`.
    pub fn clients_in(&self, top: &Path) -> Vec<Client> {
        let is_set_up = |client| self.clients.contains(&client) && self.source_of_hooks(top, client) == top;
        Client::ALL
            .into_iter()
            .filter(|&client| is_set_up(client) || self.used.contains(&(top.into(), client)))
            .collect()
    }

    /// Codex reads the main worktree's file in every worktree.
    fn source_of_hooks<'p>(&'p self, top: &'p Path, client: Client) -> &'p Path {
        self.main.as_deref().filter(|_| client == Client::Codex).unwrap_or(top)
    }
}

pub fn unguarded(cx: &Context) -> Result<Vec<Problem>> {
    let here = cx.work_dir()?;
    let worktrees = cx.repo().worktrees().list()?;
    let others = worktrees.iter().map(|(top, _)| top.as_path());
    let others = others.filter(|top| *top != here && !Checkout::is_at(top));
    let tops = Vec::from_iter([here].into_iter().chain(others));

    let coverage = Coverage::of(cx, &tops)?;
    let mut problems = Vec::new();
    for &client in &coverage.clients {
        let path = Layout::of(client).path;
        // `saf start` hides the file that it writes.
        if Layout::of(client).is_in(here) && Record::of(cx.local()).is_none() && is_ignored(cx, path)? {
            let message =
                format!("Git ignores `{path}`, so {client} runs without the guard in a new worktree or clone");
            let fix = format!("git add --force {}", shell(format!(":/{path}")));
            problems.push(Problem::new(Code::HooksInactive, message).at(path).fix(fix));
        }
        for top in tops.iter().filter(|top| coverage.clients_in(top).contains(&client) && !is_present(top, client)) {
            let init = format!("saf init --agent {client}");
            let message = format!(
                "the worktree `{}` has no guard for {client}; there, merge the branch that has `{path}`, or run `{init}`",
                top.display()
            );
            let problem = Problem::new(Code::HooksInactive, message).at(path);
            problems.push(if *top == here { problem.fix(init) } else { problem });
        }
    }
    Ok(problems)
}

fn is_ignored(cx: &Context, path: &str) -> Result<bool> {
    Ok(!cx.repo().index().is_tracked(path.as_bytes())? && !cx.repo().work_tree().ignored(&[path.into()])?.is_empty())
}
