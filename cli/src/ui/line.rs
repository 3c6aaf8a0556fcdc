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

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn styled(&self) -> String {
        self.0.iter().map(|(text, style)| format!("{style}{text}{style:#}")).collect()
    }
}

/// All of `text`, escaped, in pieces of at most `width`. They end between words where they can.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let (text, mut pieces) = (terminal(text), Vec::new());
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        let (full, _) = rest.unicode_truncate(width);
        let space = full.rfind(' ').filter(|at| *at > full.len() / 2 && full.len() < rest.len());
        let end = space.map_or(full.len(), |at| at + 1);
        let (piece, after) = rest.split_at(end.max(first.len_utf8()));
        pieces.push(piece.to_owned());
        rest = after;
    }
    pieces
}

/// A POSIX shell command on several lines, which work when they are pasted together. Each is at most three columns
/// wider than `width`.
pub fn wrap_command(command: &str, width: usize) -> Vec<String> {
    let (mut lines, mut is_quoted, mut is_escaped) = (Vec::<String>::new(), false, false);
    for piece in wrap(command, width) {
        let (end, start) = match (is_quoted, is_escaped) {
            (true, _) => (r"'\", "'"),
            // The line ends in a backslash already, and the next character needs one of its own.
            (_, true) => ("", r"\"),
            _ => (r"\", ""),
        };
        if let Some(last) = lines.last_mut() {
            last.push_str(end);
        }
        lines.push(format!("{start}{piece}"));
        for c in piece.chars() {
            is_quoted ^= c == '\'' && !is_escaped;
            is_escaped = c == '\\' && !is_quoted && !is_escaped;
        }
    }
    lines
}

#[cfg(all(test, unix))]
#[test]
fn a_wrapped_command_does_the_same() {
    let words = ["plain/path", r"it's a \ $(path)", "an\u{1b}escape"];
    let command = format!("(cd . && printf %s {})", words.map(saf_rules::quote::shell).join(" "));
    let script = String::from_iter((1..40).map(|width| wrap_command(&command, width).join("\n") + "\n"));
    let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), words.concat().repeat(39));
}
