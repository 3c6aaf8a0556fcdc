//! One way out of a refusal.

use saf_rules::secrets::without_tokens;

use crate::problem::Problem;

/// Commands to run in turn, words for the message, or both.
#[derive(Debug, Default)]
pub(crate) struct Remedy {
    pub steps: Vec<String>,
    pub words: Vec<String>,
}

impl Remedy {
    pub fn run<S: Into<String>>(steps: impl IntoIterator<Item = S>) -> Self {
        Self { steps: steps.into_iter().map(Into::into).collect(), words: Vec::new() }
    }

    pub fn words(words: impl ToString) -> Self {
        Self { steps: Vec::new(), words: vec![words.to_string()] }
    }

    pub fn add_to(self, mut problem: Problem) -> Problem {
        for words in self.words.into_iter().map(without_tokens) {
            if !problem.message.contains(&words) {
                problem.message = format!("{}; {words}", problem.message);
            }
        }
        let command = self.steps.join(" && ");
        // A token in a file's name is never printed, and without it the command would fail.
        if command.is_empty() || without_tokens(command.clone()) != command { problem } else { problem.fix(command) }
    }
}
