//! Lays the board out as lines of text, for `saf board` and `--watch` alike. No I/O.

use anstyle::Style;
use saf_report::board::{Board, Conflict, Need, NeedKind, State};
use saf_rules::time::Timestamp;

use super::table::{Column, Content, GAP, Table};
use super::workers;
use crate::ui::line::{BOLD, DIM, GREEN, Line, PLAIN, RED, YELLOW, wrap, wrap_command};

/// The width of a pipe, and of a terminal that does not know its own.
pub const DEFAULT_WIDTH: usize = 100;
const MAX_NEEDS: usize = 10;
/// A longer list may not fit the screen, so those who are at work come first.
const MAX_WORKERS_IN_ORDER: usize = 10;
const MAX_CONFLICTS: usize = 12;
const MAX_MESSAGE_LINES: usize = 3;
const MAX_RANGES: usize = 2;

#[derive(Clone, Copy)]
pub struct Space {
    pub width: usize,
    /// `None` if there is no limit.
    pub height: Option<usize>,
    /// Where the list of workers starts, if it does not fit.
    pub first_worker: usize,
}

pub struct Layout {
    pub lines: Vec<Line>,
    pub hidden_workers: usize,
}

pub fn layout(board: &Board, now: &Timestamp, Space { width, height, first_worker }: Space) -> Layout {
    let mut workers = board.workers.clone();
    if workers.len() > MAX_WORKERS_IN_ORDER {
        workers.sort_by_key(|worker| matches!(worker.state, State::Idle | State::Landed));
    }
    let (worker_headings, worker_rows) = workers::lines(&workers, now, width);
    let (conflict_headings, conflict_rows) = conflicts(&board.conflicts, width);
    let need_rows = needs(&board.needs_you, width);
    let mut sections = [
        Section::new("Needs you", YELLOW.bold(), board.needs_you.len(), None, need_rows),
        Section::new("Workers", BOLD, board.workers.len(), Some(worker_headings), worker_rows),
        Section::new("Conflicts", RED.bold(), board.conflicts.len(), Some(conflict_headings), conflict_rows),
    ];
    sections[1].first = first_worker;
    let height = height.unwrap_or(usize::MAX);
    for section in &mut sections {
        section.shown = section.shown.min(height);
    }
    loop {
        let parts = sections.each_ref().map(|section| section.lines(width));
        // The tallest gives way, and the workers can be scrolled, so they give way to the others at the same height.
        let tallest = [0, 2, 1].into_iter().filter(|at| sections[*at].shown > 0).max_by_key(|at| parts[*at].len());
        let parts = parts.into_iter().chain([advice(board, width)]).filter(|part| !part.is_empty());
        let mut lines = Vec::from_iter(parts).join(&Line::default());
        match tallest.filter(|_| lines.len() > height) {
            Some(at) => sections[at].shown -= 1,
            None => {
                lines.truncate(height);
                return Layout { lines, hidden_workers: board.workers.len() - sections[1].shown };
            }
        }
    }
}

/// A titled list, of which a part is shown.
struct Section {
    title: Line,
    total: usize,
    headings: Option<Line>,
    /// The lines of each entry that may be shown.
    entries: Vec<Vec<Line>>,
    first: usize,
    shown: usize,
}

impl Section {
    fn new(title: &str, style: Style, total: usize, headings: Option<Line>, entries: Vec<Vec<Line>>) -> Self {
        let title = Line::new(title, style).then(&format!(" ({total})"), DIM);
        Self { title, total, headings, first: 0, shown: entries.len(), entries }
    }

    fn lines(&self, width: usize) -> Vec<Line> {
        let mut lines = Vec::from_iter((self.total > 0).then(|| self.title.clone().cut(width)));
        if self.shown == 0 {
            return lines;
        }
        let above = self.first.min(self.total - self.shown);
        lines.extend(self.headings.clone());
        lines.extend(self.entries.iter().skip(above).take(self.shown).flatten().cloned());
        let rest = match (above, self.total - self.shown - above) {
            (0, 0) => return lines,
            (0, below) => format!("and {below} more"),
            (above, 0) => format!("and {above} above"),
            (above, below) => format!("and {above} above, {below} below"),
        };
        lines.push(Line::indented(GAP).then(&rest, DIM).cut(width));
        lines
    }
}

fn needs(needs: &[Need], width: usize) -> Vec<Vec<Line>> {
    let needs = &needs[..needs.len().min(MAX_NEEDS)];
    let label = |need: &Need| match need.kind {
        NeedKind::Allow => "allow",
        NeedKind::Approval => "approval",
        NeedKind::Budget => "budget",
        NeedKind::Guard => "guard",
    };
    let indent = GAP + needs.iter().map(|need| label(need).len()).max().unwrap_or(0) + GAP;
    let entry = |need: &Need| {
        let mut pieces = wrap(&need.message, width.saturating_sub(indent));
        if pieces.len() > MAX_MESSAGE_LINES {
            // The last line gets the rest, and so is cut with a mark.
            let rest = pieces.split_off(MAX_MESSAGE_LINES - 1).concat();
            pieces.push(rest);
        }
        let starts =
            [Line::indented(GAP).then(label(need), YELLOW)].into_iter().chain(std::iter::repeat(Line::default()));
        let message =
            starts.zip(pieces).map(|(start, text)| start.pad_to(indent).then(text.trim_end(), PLAIN).cut(width));
        message.chain(command(&need.fix, indent, width)).collect()
    };
    needs.iter().map(entry).collect()
}

/// A long command gives up its indent, and then goes on in further lines. Those have none, which would split a word.
fn command(text: &str, indent: usize, width: usize) -> Vec<Line> {
    let at = |indent, text: &str| Line::indented(indent).then("run: ", DIM).then(text, GREEN);
    if let Some(line) = [at(indent, text), at(GAP, text)].into_iter().find(|line| line.width() <= width) {
        return vec![line];
    }
    let pieces = wrap_command(text, width.saturating_sub(at(GAP, r"'\").width()));
    let line = |(index, piece): (usize, &String)| match index {
        0 => at(GAP, piece).cut(width),
        _ => Line::new(piece, GREEN).cut(width),
    };
    pieces.iter().enumerate().map(line).collect()
}

fn conflicts(conflicts: &[Conflict], width: usize) -> (Line, Vec<Vec<Line>>) {
    let conflicts = &conflicts[..conflicts.len().min(MAX_CONFLICTS)];
    let column = |heading, content, style, cell: fn(&Conflict) -> String| {
        Column::new(heading, content, conflicts.iter().map(|conflict| (cell(conflict), style)))
    };
    let table = Table::new(vec![
        column("FILE", Content::Keys, PLAIN, |conflict| conflict.path.clone()),
        column("BETWEEN", Content::Names, BOLD, |conflict| conflict.between[0].clone()),
        column("AND", Content::Names, BOLD, |conflict| conflict.between[1].clone()),
        column("LINES", Content::Words, PLAIN, |conflict| ranges(&conflict.lines)),
    ]);
    let (headings, rows) = table.lines(width);
    (headings, rows.into_iter().map(|row| vec![row]).collect())
}

fn ranges(lines: &[(u32, u32)]) -> String {
    let range = |&(first, last): &(u32, u32)| if first < last { format!("{first}-{last}") } else { first.to_string() };
    let shown = Vec::from_iter(lines.iter().take(MAX_RANGES).map(range)).join(", ");
    match lines.len() {
        0 => "whole file".to_owned(),
        1..=MAX_RANGES => shown,
        count => format!("{shown} +{}", count - MAX_RANGES),
    }
}

/// How to begin, for a board with nothing on it but the checkout itself.
fn advice(board: &Board, width: usize) -> Vec<Line> {
    let has_agent = board.workers.iter().any(|worker| !worker.agents.is_empty());
    if has_agent || board.workers.len() > 1 || !board.needs_you.is_empty() || !board.conflicts.is_empty() {
        return Vec::new();
    }
    let text = wrap("No agent is at work, and nothing needs you. To start one in a worktree of its own,", width);
    let text = text.iter().map(|piece| Line::new(piece.trim_end(), PLAIN).cut(width));
    text.chain(command("saf start my-change -- claude", GAP, width)).collect()
}
