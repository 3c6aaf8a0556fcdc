//! The board's table of workers.

use std::path::Path;

use anstyle::Style;
use saf_report::board::{State, Worker};
use saf_rules::time::{Timestamp, rough_duration};
use unicode_width::UnicodeWidthStr;

use super::table::{Column, Content, GAP, Table};
use crate::ui::line::{BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED, YELLOW};

/// A longer state has its detail on a line of its own, so that it does not widen every row.
const MAX_STATE_WIDTH: usize = 30;
/// Names are cut to this before anything else is made brief, and to `NARROW_NAME` before a column is left out.
const WIDE_NAME: usize = 24;
const NARROW_NAME: usize = 12;
const LEFT_OUT_FIRST: [&str; 5] = ["TASK", "COMMITS", "FILES", "ACTIVE", "WHO"];
const MIN_FILE_NAMES_WIDTH: usize = 12;

/// Each is briefer than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Full,
    NoAgo,
    NoTaskDate,
    DetailsBelow,
}

/// The headings, and the lines of each worker.
pub fn lines(workers: &[Worker], now: &Timestamp, width: usize) -> (Line, Vec<Vec<Line>>) {
    let fits = |form: &Form| table(workers, now, *form).width(WIDE_NAME) <= width;
    let form = [Form::Full, Form::NoAgo, Form::NoTaskDate].into_iter().find(fits).unwrap_or(Form::DetailsBelow);
    let mut table = table(workers, now, form);
    for heading in LEFT_OUT_FIRST {
        if table.width(NARROW_NAME) > width {
            table.remove(heading);
        }
    }
    let (headings, rows) = table.lines(width);
    let files_start = table.width(usize::MAX) + GAP;
    let files_room = width.checked_sub(files_start).filter(|room| *room >= MIN_FILE_NAMES_WIDTH);
    let complete = |(worker, mut row): (&Worker, Line)| {
        if let Some(room) = files_room.filter(|_| !worker.paths.is_empty()) {
            row = row.pad_to(files_start).then(&file_names(&worker.paths, room), DIM).cut(width);
        }
        let below = if worker.state == State::Waiting { detail(worker) } else { worker.detail.clone() };
        let below = below.filter(|_| !has_detail_in_row(worker, form));
        let below = below.map(|detail| Line::indented(GAP).then("└ ", DIM).then(&detail, state(worker).1).cut(width));
        [row].into_iter().chain(below).collect()
    };
    (headings, workers.iter().zip(rows).map(complete).collect())
}

fn table(workers: &[Worker], now: &Timestamp, form: Form) -> Table {
    let column = |heading, content, cell: &dyn Fn(&Worker) -> Option<String>| {
        Column::new(heading, content, workers.iter().map(|worker| (cell(worker).unwrap_or_default(), PLAIN)))
    };
    let states = workers.iter().map(|worker| {
        let (word, style) = state(worker);
        (detail(worker).filter(|_| has_detail_in_row(worker, form)).unwrap_or_else(|| word.to_owned()), style)
    });
    let ago = if form == Form::Full { " ago" } else { "" };
    let active = |worker: &Worker| Some(rough_duration(now.unix() - worker.last_active.as_ref()?.unix()) + ago);
    Table::new(vec![
        Column::new("BRANCH", Content::Keys, workers.iter().map(name)),
        column("WHO", Content::Names, &who),
        Column::new("STATE", Content::Words, states),
        column("ACTIVE", Content::Numbers, &active),
        column("TASK", Content::Names, &|worker| task(worker, form)),
        column("COMMITS", Content::Words, &commits),
        column("FILES", Content::Numbers, &|worker| (!worker.paths.is_empty()).then(|| worker.paths.len().to_string())),
    ])
}

fn name(worker: &Worker) -> (String, Style) {
    match (&worker.branch, &worker.worktree, &worker.item) {
        (Some(branch), Some(_), _) => (branch.clone(), BOLD),
        (Some(branch), None, _) => (branch.clone(), PLAIN),
        (None, _, Some(item)) => (item.clone(), PLAIN),
        (None, Some(top), None) => (format!("{} (detached)", last_part(top)), BOLD),
        (None, None, None) => ("(elsewhere)".to_owned(), DIM),
    }
}

fn who(worker: &Worker) -> Option<String> {
    let agents = worker.agents.split_first().map(|(latest, others)| match others.len() {
        0 => latest.name.to_string(),
        others => format!("{} +{others}", latest.name),
    });
    let owner = worker.item.as_ref().map(|item| format!("gaffer: {item}")).or_else(|| worker.holder.clone());
    match (owner, agents) {
        (Some(owner), Some(agents)) => Some(format!("{owner} ({agents})")),
        (owner, agents) => owner.or(agents),
    }
}

fn state(worker: &Worker) -> (&'static str, Style) {
    match worker.state {
        State::Working => ("working", GREEN),
        State::Idle => ("idle", DIM),
        State::Waiting => ("waiting", YELLOW),
        State::Blocked => ("blocked", RED),
        State::Landing => ("landing", CYAN),
        State::Landed => ("landed", CYAN),
    }
}

/// The state with its detail, if it has one.
fn detail(worker: &Worker) -> Option<String> {
    let joint = if worker.state == State::Waiting { " for " } else { ": " };
    Some(format!("{}{joint}{}", state(worker).0, worker.detail.as_ref()?))
}

fn has_detail_in_row(worker: &Worker, form: Form) -> bool {
    form < Form::DetailsBelow && detail(worker).is_some_and(|detail| detail.width() <= MAX_STATE_WIDTH)
}

fn task(worker: &Worker, form: Form) -> Option<String> {
    let id = worker.task_id.as_ref()?.to_string();
    let title = id.splitn(3, '-').nth(2).filter(|_| form >= Form::NoTaskDate);
    Some(title.unwrap_or(&id).to_owned())
}

fn commits(worker: &Worker) -> Option<String> {
    let counts = [('↑', worker.ahead), ('↓', worker.behind)].into_iter().filter(|(_, count)| *count > 0);
    Some(Vec::from_iter(counts.map(|(arrow, count)| format!("{arrow}{count}"))).join(" "))
}

/// Whole paths if they fit `room`, and else their last parts.
fn file_names(paths: &[String], room: usize) -> String {
    let paths = &paths[..paths.len().min(room)];
    let whole = paths.join(", ");
    if whole.width() <= room { whole } else { Vec::from_iter(paths.iter().map(|path| last_part(path))).join(", ") }
}

fn last_part(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
