//! Runs tree-sitter within limits, and around its faults.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

const CHUNK: usize = 256;
const MAX_REPORTS: usize = 2048;
const MAX_BARS: usize = 1024;

/// Returns `None` if parsing takes more than linear work, as recovery from errors can.
pub fn parse(text: &str) -> Option<Tree> {
    let source = disguise(text);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let reads_left = Cell::new(20_000 + source.len() * 2);
    let mut read = |offset: usize, _| {
        reads_left.set(reads_left.get().saturating_sub(1));
        let rest = source.get(offset..).filter(|_| reads_left.get() > 0).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    // Progress is reported once in a hundred steps.
    let mut reports_left = MAX_REPORTS.min(100 + source.len() / 16);
    // An error at the end of a long pipeline takes quadratic time within one step. Bars in a heredoc cost no steps.
    if memchr::memchr_iter(b'|', &source).count() > MAX_BARS {
        reports_left = 150;
    }
    let mut progress = |state: &ParseState| {
        reports_left = reports_left.saturating_sub(if state.has_error() { 8 + source.len() / 1024 } else { 1 });
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)));
    tree.filter(|_| reads_left.get() > 0)
}

/// Returns text of the same length and structure, without the spellings that the grammar misreads.
fn disguise(text: &str) -> Vec<u8> {
    // The scanner takes other scripts' spaces for separators, which they are not in a shell.
    let plain = |byte: u8| if byte.is_ascii() && byte != 0 { byte } else { b'x' };
    let mut source: Vec<u8> = text.bytes().map(plain).collect();
    for at in 0..source.len() {
        let (offset, replacement): (usize, &[u8]) = match &source[at..] {
            // `\rm` at the start of a line would join the line before.
            [b'\n', b'\\', next, ..] if next.is_ascii_alphabetic() => (1, b"x"),
            // A here-string after another redirection is an error, so it passes for a file.
            [b'<', b'<', b'<', ..] => (1, b"  "),
            [b'<', b'>', ..] => (0, b" "),
            _ => continue,
        };
        source[at + offset..][..replacement.len()].copy_from_slice(replacement);
    }
    source
}

/// Maps the start of each `$(…)`, `<(…)` and `>(…)` to its end.
pub fn substitutions(tree: &Tree, text: &str) -> HashMap<usize, usize> {
    let mut ends = HashMap::new();
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        if matches!(node.kind(), "command_substitution" | "process_substitution")
            && let Some(source) = text.get(node.byte_range()).map(str::trim_start)
            && source.ends_with(')')
        {
            ends.insert(node.end_byte() - source.len(), node.end_byte());
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return ends;
            }
        }
    }
}

/// Every node, in source order.
pub fn nodes(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::from_fn(move || {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
    .fuse()
}
