//! Escapes text from users, so that a terminal, a shell or Markdown shows it and does not interpret it.

use std::fmt::Write;

use bstr::ByteSlice;

/// Whether a terminal would act on `c`, or reorder the text around it.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes what a terminal would interpret, line ends included.
pub fn terminal(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Quotes `word` as one word of a POSIX shell command, if it needs quoting.
pub fn shell(word: impl AsRef<[u8]>) -> String {
    let word = word.as_ref();
    match word.to_str() {
        Ok(text) if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./:@+,".contains(c)) => {
            text.to_owned()
        }
        Ok(text) if !text.chars().any(is_unprintable) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => {
            let mut out = String::from("\"$(printf '");
            for &byte in word {
                if byte.is_ascii_alphanumeric() || b"./_ ".contains(&byte) {
                    out.push(byte.into());
                } else {
                    let _ = write!(out, "\\{byte:03o}");
                }
            }
            out + "')\""
        }
    }
}

/// One line of Markdown that shows `text` as it is.
pub fn markdown(text: &str) -> String {
    let mut out = String::new();
    let text = terminal(text);
    for (at, c) in text.char_indices() {
        // Inside a word, an underscore does not start emphasis.
        let is_emphasis = c == '_' && !text[..at].ends_with(char::is_alphanumeric);
        if is_emphasis || "\\`*[]<>|&~#!$".contains(c) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// A path as Git prints it under `core.quotePath=true`.
pub fn git_path(path: &[u8]) -> String {
    let mut out = String::with_capacity(path.len());
    for &byte in path {
        let _ = match byte {
            b'"' | b'\\' => write!(out, "\\{}", char::from(byte)),
            7..=13 => write!(out, "\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
            b' '..=b'~' => write!(out, "{}", char::from(byte)),
            _ => write!(out, "\\{byte:03o}"),
        };
    }
    if out.len() == path.len() { out } else { format!("\"{out}\"") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_words_are_quoted_only_when_needed() {
        assert_eq!(shell("src/café.rs"), "src/café.rs");
        assert_eq!(shell("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(shell(""), "''");
        assert_eq!(shell(b"a\x1b%\xff"), r#""$(printf 'a\033\045\377')""#);
    }

    #[test]
    fn terminals_and_summaries_get_plain_text() {
        assert_eq!(terminal("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(markdown("[x](y) <b>|"), r"\[x\](y) \<b\>\|");
    }
}
