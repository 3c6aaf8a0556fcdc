//! The place of a value in a document.

use std::collections::VecDeque;
use std::fmt;

const MAX_SHOWN_STEPS: usize = 16;
const MAX_SHOWN_KEY_CHARS: usize = 64;

/// A place such as `$.a[2]`, displayed on one short line that is safe for a terminal.
///
/// Each level adds its step as an error is returned through it, so a valid document builds no path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonPath(VecDeque<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Key(String),
    Index(usize),
}

impl JsonPath {
    /// Returns this place as seen from the object that holds it under `key`.
    #[must_use]
    pub fn under_key(mut self, key: &str) -> Self {
        self.0.push_front(Step::Key(key.to_owned()));
        self
    }

    /// Returns this place as seen from the array that holds it at `index`.
    #[must_use]
    pub fn under_index(mut self, index: usize) -> Self {
        self.0.push_front(Step::Index(index));
        self
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("$")?;
        for step in self.0.iter().take(MAX_SHOWN_STEPS) {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if is_plain(key) => write!(f, ".{key}")?,
                Step::Key(key) => write!(f, "[{:?}]", shorten(key))?,
            }
        }
        if self.0.len() > MAX_SHOWN_STEPS {
            f.write_str("...")?;
        }
        Ok(())
    }
}

fn is_plain(key: &str) -> bool {
    (1..=MAX_SHOWN_KEY_CHARS).contains(&key.len()) && key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

fn shorten(key: &str) -> String {
    match key.char_indices().nth(MAX_SHOWN_KEY_CHARS) {
        Some((cut, _)) => format!("{}...", &key[..cut]),
        None => key.to_owned(),
    }
}
