//! Columns that are made to fit a width.

use anstyle::Style;
use saf_rules::quote::terminal;
use unicode_width::UnicodeWidthStr;

use super::names;
use crate::ui::line::{DIM, Line};

/// The space before each column.
pub const GAP: usize = 2;
const MIN_NAME_WIDTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Text from users, which may be shortened.
    Names,
    /// The names by which the rows are known. They get half as much room again.
    Keys,
    Words,
    /// Aligned to the right.
    Numbers,
}

pub struct Column {
    heading: &'static str,
    content: Content,
    cells: Vec<(String, Style)>,
}

impl Column {
    pub fn new(heading: &'static str, content: Content, cells: impl Iterator<Item = (String, Style)>) -> Self {
        Self { heading, content, cells: cells.map(|(text, style)| (terminal(&text), style)).collect() }
    }

    fn width(&self, max_name_width: usize) -> usize {
        let widest = self.cells.iter().map(|(text, _)| text.width()).max().unwrap_or(0);
        let limit = match self.content {
            Content::Names => max_name_width,
            Content::Keys => max_name_width.saturating_add(max_name_width / 2),
            Content::Words | Content::Numbers => widest,
        };
        widest.min(limit).max(self.heading.len())
    }
}

pub struct Table(Vec<Column>);

impl Table {
    /// Leaves out the columns that are empty.
    pub fn new(mut columns: Vec<Column>) -> Self {
        columns.retain(|column| column.cells.iter().any(|(text, _)| !text.is_empty()));
        Self(columns)
    }

    pub fn remove(&mut self, heading: &str) {
        self.0.retain(|column| column.heading != heading);
    }

    /// Its width, if no name is wider than `max_name_width`.
    pub fn width(&self, max_name_width: usize) -> usize {
        self.0.iter().map(|column| GAP + column.width(max_name_width)).sum()
    }

    /// The headings, and the rows. The longest names are shortened until they fit `width`.
    pub fn lines(&self, width: usize) -> (Line, Vec<Line>) {
        let max_name_width = (MIN_NAME_WIDTH..width).rfind(|max| self.width(*max) <= width).unwrap_or(MIN_NAME_WIDTH);
        let mut lines = vec![Line::default(); 1 + self.0.first().map_or(0, |column| column.cells.len())];
        let mut end = 0;
        for column in &self.0 {
            let (start, room) = (end + GAP, column.width(max_name_width));
            end = start + room;
            let short = names::shorten(&Vec::from_iter(column.cells.iter().map(|(text, _)| text.as_str())), room);
            let cells = column.cells.iter().map(|(text, style)| (short[text.as_str()].as_str(), *style));
            for (line, (text, style)) in lines.iter_mut().zip([(column.heading, DIM)].into_iter().chain(cells)) {
                if !text.is_empty() {
                    let at = if column.content == Content::Numbers { end - text.width() } else { start };
                    *line = std::mem::take(line).pad_to(at).then(text, style);
                }
            }
        }
        let mut lines = lines.into_iter().map(|line| line.cut(width));
        (lines.next().unwrap_or_default(), lines.collect())
    }
}
