//! A run of saf itself inside a command line. What it may do depends on stored state, so the guard judges it.

use std::path::PathBuf;

use crate::text::is_known;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SafCommand {
    /// Where it runs; `None` if that is not known, or on another machine. It need not exist yet.
    pub directory: Option<PathBuf>,
    args: Vec<String>,
}

impl SafCommand {
    pub(crate) fn new(directory: Option<PathBuf>, args: &[String]) -> Self {
        Self { directory, args: args.to_vec() }
    }

    /// The words that are neither an option nor the value of one of the `valued` options, such as `task`, `close` and
    /// an id. A word that is not known until the command runs is `None`, and may be an option too.
    pub fn operands(&self, valued: &[&str]) -> Vec<Option<&str>> {
        let (mut operands, mut words) = (Vec::new(), self.args.iter().map(String::as_str));
        while let Some(word) = words.next() {
            if valued.contains(&word) {
                words.next();
            } else if !word.starts_with('-') {
                operands.push(known(word));
            }
        }
        operands
    }

    pub fn has(&self, option: &str) -> bool {
        self.args.iter().any(|word| word.split('=').next() == Some(option))
    }

    /// The values of `option`: what follows its `=`, or all the words up to the next option.
    pub fn values(&self, option: &str) -> Vec<Option<&str>> {
        let (mut values, mut is_open) = (Vec::new(), false);
        for word in &self.args {
            if word.starts_with('-') {
                is_open = word == option;
                values.extend(word.strip_prefix(option).and_then(|rest| rest.strip_prefix('=')).map(known));
            } else if is_open {
                values.push(known(word));
            }
        }
        values
    }

    /// Whether every word is known before the command runs.
    pub fn is_known(&self) -> bool {
        self.args.iter().all(|word| is_known(word))
    }
}

fn known(word: &str) -> Option<&str> {
    is_known(word).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_operands_are_told_apart() {
        let line = format!("--json task amend --risk R2 --scope a {} --scope=c --wait=5m", crate::text::unknown());
        let command = SafCommand::new(None, &Vec::from_iter(line.split(' ').map(str::to_owned)));
        assert_eq!(command.operands(&["--risk", "--scope"]), [Some("task"), Some("amend"), None]);
        assert_eq!(command.values("--scope"), [Some("a"), None, Some("c")]);
        assert!(command.has("--wait") && !command.has("--drop-scope") && !command.is_known());
    }
}
