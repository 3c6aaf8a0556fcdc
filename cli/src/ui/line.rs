//! A line of styled text, measured in a terminal's columns.

use anstyle::Style;
use saf_rules::quote::terminal;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = anstyle::AnsiColor::Red.on_default();
pub const GREEN: Style = anstyle::AnsiColor::Green.on_default();
pub const YELLOW: Style = anstyle::AnsiColor::Yellow.on_default();
pub const CYAN: Style = anstyle::AnsiColor::Cyan.on_default();

/// All text is escaped as it is added, so none can act on the terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line(Vec<(String, Style)>);

impl Line {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().then(text, style)
    }

    pub fn indented(columns: usize) -> Self {
        Self::default().pad_to(columns)
    }

    #[must_use]
    pub fn then(mut self, text: &str, style: Style) -> Self {
        if !text.is_empty() {
            self.0.push((terminal(text), style));
        }
        self
    }

    #[must_use]
    pub fn pad_to(self, column: usize) -> Self {
        let missing = column.saturating_sub(self.width());
        self.then(&" ".repeat(missing), PLAIN)
    }

    /// The line with its end replaced by `…`, if it is wider than `width`.
    #[must_use]
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut cut = Self::default();
        for (text, style) in &self.0 {
            let (kept, _) = text.unicode_truncate(width.saturating_sub(cut.width() + 1));
            cut = cut.then(kept, *style);
            if kept.len() < text.len() {
                return cut.then("…", *style);
            }
        }
        cut
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    /// How many rows it takes on a terminal that wraps it at `width`.
    pub fn height(&self, width: usize) -> usize {
        split(&self.plain(), width, |_| None).len().max(1)
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn styled(&self) -> String {
        self.0.iter().map(|(text, style)| format!("{style}{text}{style:#}")).collect()
    }
}

pub fn height(lines: &[Line], width: usize) -> usize {
    lines.iter().map(|line| line.height(width)).sum()
}

/// All of `text`, escaped, in pieces of at most `width`. They end between words where they can.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    split(&terminal(text), width, |piece| Some(piece.rfind(' ').filter(|at| *at > piece.len() / 2)? + 1))
}

/// `find_end` may end a full piece sooner.
fn split(mut rest: &str, width: usize, find_end: impl Fn(&str) -> Option<usize>) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (full, _) = rest.unicode_truncate(width);
        let end = find_end(full).filter(|_| full.len() < rest.len()).unwrap_or(full.len());
        let (piece, after) = rest.split_at(end.max(first.len_utf8()));
        pieces.push(piece.to_owned());
        rest = after;
    }
    pieces
}
