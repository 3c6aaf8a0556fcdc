//! Restates the heredocs that the grammar gets wrong.
//!
//! It rejects one that is followed on its line by `;`, `&` or another heredoc, and it ends one at any line
//! that merely starts with the delimiter.

use std::cmp::Ordering;

use tree_sitter::Tree;

use super::tree::nodes;

const DELIMITER: &str = "END_OF_RESTATED_HEREDOC";

/// Restating a heredoc moves the rest of its first line to a new line, below its body. Both count from 0.
pub struct MovedLine {
    from: usize,
    to: usize,
}

/// Where a `line` of the restated text was before all the `moves`.
pub fn original_line(mut line: usize, moves: &[MovedLine]) -> usize {
    for moved in moves.iter().rev() {
        match line.cmp(&moved.to) {
            Ordering::Less => {}
            Ordering::Equal => line = moved.from,
            Ordering::Greater => line -= 1,
        }
    }
    line
}

pub fn any_ends_early(tree: &Tree, text: &str) -> bool {
    let is_whole_line = |start: usize, end: usize| {
        let (before, after) = (text.get(..start).unwrap_or_default(), text.get(end..).unwrap_or_default());
        before.trim_end_matches('\t').ends_with('\n') && (after.is_empty() || after.starts_with(['\n', '\r', ')']))
    };
    let mut ends = nodes(tree).filter(|node| node.kind() == "heredoc_end" && !node.byte_range().is_empty());
    text.contains("<<") && ends.any(|end| !is_whole_line(end.start_byte(), end.end_byte()))
}

/// Moves the first heredoc at or after `from` into `< <(cat <<END … )`, which means the same and always parses.
///
/// Returns the new text, and the offset past what was put in. Adds the line that it moved to `moves`.
pub fn isolate_next(tree: &Tree, text: &str, from: usize, moves: &mut Vec<MovedLine>) -> Option<(String, usize)> {
    let start = nodes(tree).find(|node| node.kind() == "heredoc_start" && node.start_byte() >= from)?.start_byte();
    let operator = text.get(..start)?.rfind("<<")?;
    let (line, below) = text[start..].split_once('\n')?;
    let line = line.trim_start();
    let (marker, tail) = line.split_at(line.find(|c| " \t;&|<>)".contains(c)).unwrap_or(line.len()));
    // The body starts after the line only if nothing on it is left open.
    let is_open = |part: &str| ['\'', '"', '`'].iter().any(|quote| part.matches(*quote).count() % 2 == 1);
    if is_open(marker) || is_open(tail) || tail.ends_with('\\') {
        return None;
    }
    let delimiter = marker.replace(['\'', '"', '\\'], "");
    let strips_tabs = text[operator..].starts_with("<<-");
    let mut length = 0;
    let last_line = below.split_inclusive('\n').find(|line| {
        length += line.len();
        (if strips_tabs { line.trim_start_matches('\t') } else { line }).trim_end_matches('\n') == delimiter
    })?;
    let (body, rest) = (&below[..length - last_line.len()], &below[length..]);
    let quote = if delimiter == marker { "" } else { "'" };
    let head = format!("{}< <(cat <<{quote}{DELIMITER}{quote}\n{body}{DELIMITER}\n)", &text[..operator]);
    moves.push(MovedLine { from: text[..operator].matches('\n').count(), to: head.matches('\n').count() });
    (!body.contains(DELIMITER)).then(|| (format!("{head}{tail}\n{rest}"), head.len()))
}
