//! The text of a refusal.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::terminal;

/// How many problems of one code are shown.
const MAX_SHOWN: usize = 8;
const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();

pub(super) fn render(heading: &str, problems: &[Problem], note: Option<&str>) -> String {
    let plural = if problems.len() == 1 { "" } else { "s" };
    let mut out = format!("{BOLD}saf: {heading}, {} problem{plural}{BOLD:#}\n\n", problems.len());
    let width = problems.iter().map(|problem| problem.code.name().len()).max().unwrap_or(0);
    let mut counts = BTreeMap::new();
    for problem in problems {
        let count = counts.entry(problem.code).or_insert(0);
        *count += 1;
        if *count <= MAX_SHOWN {
            let indent = format!("\n  {:width$}  ", "");
            let _ = write!(out, "  {RED}{:width$}{RED:#}  {}\n\n", problem.code, lines(problem).join(&indent));
        }
    }
    for (code, count) in counts.into_iter().filter(|(_, count)| *count > MAX_SHOWN) {
        let _ = write!(out, "  and {} more {code}\n\n", count - MAX_SHOWN);
    }
    out.extend(note.map(|note| terminal(note) + "\n"));
    out
}

fn lines(problem: &Problem) -> Vec<String> {
    let place = match (problem.path.as_deref().map(terminal), &problem.commit) {
        (Some(path), Some(commit)) => Some(format!("{path}, in commit {commit:.12}")),
        (None, Some(commit)) => Some(format!("commit {commit:.12}")),
        (path, None) => path,
    };
    let fix = problem.fix.iter().map(|fix| format!("fix: {GREEN}{}{GREEN:#}", terminal(fix)));
    let alternatives = problem.alternatives.iter().map(|other| format!("or:  {}", terminal(other)));
    // These end in a program's output. In any other message, a line end is part of a name.
    let has_output = matches!(problem.code, Code::SetupFailed | Code::VerificationFailed | Code::PullRequestRequired);
    let message = problem.message.split(|c| has_output && c == '\n').map(terminal);
    place.into_iter().chain(message).chain(fix).chain(alternatives).collect()
}
