//! Brace expansion, as in `*.{yml,yaml}`. A character after a backslash is literal.

use std::collections::HashSet;

const MAX_WORDS: usize = 1024;
const MAX_LENGTH: usize = 2048;

/// Expands the inside of braces that have no comma, such as `1..9`. It returns `None` if those braces are literal.
type WithoutComma = fn(&str) -> Option<Vec<String>>;

/// Returns the words that `word` expands to; `None` if there would be too many.
pub fn expand(word: String, without_comma: WithoutComma) -> Option<Vec<String>> {
    if word.len() > MAX_LENGTH {
        return first_group(&word, without_comma).is_none().then(|| vec![word]);
    }
    let (mut done, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![word]);
    for _ in 0..MAX_WORDS {
        let Some(word) = pending.pop() else { return Some(done) };
        match first_group(&word, without_comma) {
            Some((start, end, choices)) => {
                pending.extend(choices.iter().rev().map(|choice| [&word[..start], choice, &word[end + 1..]].concat()));
            }
            // Expanding inner groups first makes duplicates: `{a,{b,c}}` gives `a` twice.
            None => done.extend(seen.insert(word.clone()).then_some(word)),
        }
    }
    None
}

/// Finds the group whose `}` comes first. Returns the offsets of its braces, and its choices.
fn first_group(word: &str, without_comma: WithoutComma) -> Option<(usize, usize, Vec<String>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut bytes = word.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' => {
                let Some(mut marks) = open.pop() else { continue };
                marks.push(at);
                let choices = match marks[..] {
                    [start, end] if end - start < 48 => without_comma(&word[start + 1..end]),
                    [_, _] => None,
                    _ => Some(marks.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_owned()).collect()),
                };
                if let Some(choices) = choices {
                    return Some((marks[0], at, choices));
                }
            }
            _ => {}
        }
    }
    None
}

/// The items of a range such as `a..f`, `1..9` or `01..12`; of numbers, only the lowest `count`. A step is ignored.
pub fn range(text: &str, count: usize) -> Option<Vec<String>> {
    let mut ends = text.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    if let (Ok(first), Ok(last)) = (first.parse::<i64>(), last.parse::<i64>()) {
        // More than `MAX_WORDS` items are never needed, since `expand` gives up at that many.
        let numbers = (first.min(last)..=first.max(last)).take(count.min(MAX_WORDS));
        return Some(numbers.map(|number| format!("{number:0width$}")).collect());
    }
    let (first, last) = (first.parse::<char>().ok()?, last.parse::<char>().ok()?);
    // Brackets and a backslash lie between `Z` and `a`, and must not be read as syntax.
    let letter = |c: char| if c.is_ascii_alphabetic() { c.to_string() } else { format!("\\{c}") };
    (first.is_ascii_alphabetic() && last.is_ascii_alphabetic())
        .then(|| (first.min(last)..=first.max(last)).map(letter).collect())
}
