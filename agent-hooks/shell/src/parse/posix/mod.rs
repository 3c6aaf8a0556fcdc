//! Parses POSIX shell and Bash.
//!
//! tree-sitter finds the structure and the extent of each word. What is inside a word is read from the
//! source, since the grammar's own account of it differs from Bash's in many small ways.

mod heredocs;
mod lower;
mod tree;
mod words;

use tree_sitter::Tree;

use super::syntax::Parsed;

const MAX_REPAIRS: usize = 6;
/// Each repair parses the text again.
const MAX_REPAIRED: usize = 64 << 10;

pub fn parse(text: &str) -> Parsed {
    let Some(tree) = tree::parse(text) else { return Parsed { script: Vec::new(), is_partial: true } };
    if is_sound(&tree, text) {
        return lower::lower(&tree, text, &[]);
    }
    let repaired = (text.len() <= MAX_REPAIRED).then(|| repair(&tree, text)).flatten();
    repaired.unwrap_or_else(|| Parsed { is_partial: true, ..lower::lower(&tree, text, &[]) })
}

fn is_sound(tree: &Tree, text: &str) -> bool {
    !tree.root_node().has_error() && !heredocs::any_ends_early(tree, text)
}

fn repair(tree: &Tree, text: &str) -> Option<Parsed> {
    let mut moves = Vec::new();
    let (mut text, mut from) = heredocs::isolate_next(tree, text, 0, &mut moves)?;
    for _ in 0..MAX_REPAIRS {
        let tree = tree::parse(&text)?;
        if is_sound(&tree, &text) {
            return Some(lower::lower(&tree, &text, &moves));
        }
        (text, from) = heredocs::isolate_next(&tree, &text, from, &mut moves)?;
    }
    None
}
