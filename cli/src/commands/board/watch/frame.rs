//! One screenful of `--watch`: the board, and under it a request, a notice and the keys. No I/O.

use saf_report::board::Board;
use saf_rules::action::requests::AllowRequest;
use saf_rules::time::Timestamp;

use crate::commands::board::layout::{Space, layout};
use crate::commands::board::table::GAP;
use crate::ui::line::{BOLD, DIM, Line, PLAIN, YELLOW, wrap};

pub struct View<'a> {
    pub board: &'a Board,
    pub waiting: &'a [AllowRequest],
    /// Which of `waiting` is put to the person.
    pub position: Option<usize>,
    pub can_answer: bool,
    pub notices: Vec<Line>,
    pub first_worker: usize,
}

pub struct Frame {
    pub lines: Vec<Line>,
    pub has_request_in_full: bool,
    pub hidden_workers: usize,
}

pub fn frame(view: &View, now: &Timestamp, (width, height): (usize, usize)) -> Frame {
    let notices = Vec::from_iter(view.notices.iter().take(height.saturating_sub(1)).map(|it| it.clone().cut(width)));
    let room = height.saturating_sub(notices.len() + 1);
    let mut panel = view.position.map(|at| request(view.waiting, at, width)).unwrap_or_default();
    let has_request_in_full = !panel.is_empty() && panel.len() <= room && panel.iter().all(|it| it.width() <= width);
    if !panel.is_empty() && !has_request_in_full {
        panel.truncate(1);
        panel.push(Line::new("Too long for this window. Enlarge it, or read it with `saf allow`.", PLAIN).cut(width));
        panel.truncate(room);
    }

    let room = room - panel.len();
    let board =
        layout(view.board, now, Space { width, height: Some(room.saturating_sub(1)), first_worker: view.first_worker });
    let mut lines = board.lines;
    lines.resize(room, Line::default());
    lines.extend(panel.into_iter().chain(notices));

    let can_answer = view.can_answer && has_request_in_full;
    let keys = [
        ("y", "allow once", can_answer),
        ("n", "decline", can_answer),
        ("Tab", "next request", view.waiting.len() > usize::from(view.position.is_some())),
        ("↑↓", "scroll", board.hidden_workers > 0),
        ("q", "quit", true),
    ];
    let mut help = Line::default();
    for (key, effect, _) in keys.into_iter().filter(|(.., applies)| *applies) {
        let gap = if help.width() == 0 { "" } else { "   " };
        help = help.then(gap, PLAIN).then(key, BOLD).then(&format!(" {effect}"), DIM);
    }
    lines.push(help.cut(width));
    Frame { lines, has_request_in_full, hidden_workers: board.hidden_workers }
}

/// All that `saf allow` shows of a request.
fn request(waiting: &[AllowRequest], position: usize, width: usize) -> Vec<Line> {
    let AllowRequest { id, question, .. } = &waiting[position];
    let count = if waiting.len() > 1 { format!("({} of {}) ", position + 1, waiting.len()) } else { String::new() };
    let title = Line::new("── ", DIM).then(&format!("Request {id} "), YELLOW.bold()).then(&count, DIM);
    let rule = "─".repeat(width.saturating_sub(title.width()));
    let mut lines = vec![title.then(&rule, DIM).cut(width)];
    let asker = format!("{} in {}", question.agent, question.worktree);
    let reasons = question.reasons.iter().map(|reason| (reason, GAP, PLAIN));
    for (text, indent, style) in [(&asker, 0, PLAIN), (&question.action, GAP, BOLD)].into_iter().chain(reasons) {
        let pieces = wrap(text, width.saturating_sub(indent));
        lines.extend(pieces.iter().map(|piece| Line::indented(indent).then(piece, style)));
    }
    lines
}
