//! Words notes for a model.

use std::collections::{BTreeMap, BTreeSet};

use saf_rules::action::requests::AllowRequest;
use saf_rules::code::Code;
use saf_rules::quote::terminal;

use crate::problem::Problem;
use crate::steps::Steps;
use crate::wording::message_for_agent;

/// How many notes of one code a reply shows.
const MAX_SHOWN: usize = 8;
const MAX_MESSAGE_CHARS: usize = 1000;

/// One line for each note: `saf: CODE: message`, and its fixes. `allowed` picks the commands that the agent may run.
pub fn notes(notes: &[Problem], allowed: impl FnOnce(Vec<String>) -> Vec<String>) -> Vec<String> {
    let (mut shown, mut counts) = (Vec::new(), BTreeMap::new());
    for note in notes {
        let count = counts.entry(note.code).or_insert(0);
        *count += 1;
        shown.extend((*count <= MAX_SHOWN).then_some(note));
    }
    let fixes = BTreeSet::from_iter(shown.iter().flat_map(|note| note.fixes()));
    let allowed = if fixes.is_empty() { Vec::new() } else { allowed(Vec::from_iter(fixes)) };
    let line = |note: &Problem| {
        let steps = Steps::sort(note.fixes(), |fix| allowed.iter().any(|command| command == fix)).sentences();
        format!("saf: {}: {}{}", note.code.name(), shorten(&message(note), MAX_MESSAGE_CHARS), terminal(&steps))
    };
    let cut = counts.into_iter().filter(|(_, count)| *count > MAX_SHOWN);
    let rest = cut.map(|(code, count)| format!("saf: {}: and {} more like these.", code.name(), count - MAX_SHOWN));
    shown.into_iter().map(line).chain(rest).collect()
}

fn message(note: &Problem) -> String {
    match (note.code, &note.path) {
        (Code::SensitiveR2 | Code::VerificationR2, _) => message_for_agent(note.code, note),
        (Code::OutOfScope, Some(path)) => format!("you have changed `{path}`, but {}.", note.message),
        (_, Some(path)) => format!("`{path}`: {}.", note.message.trim_end_matches('.')),
        (_, None) => format!("{}.", note.message.trim_end_matches('.')),
    }
}

/// The note for an agent whose request a person has declined.
pub fn declined(AllowRequest { id, question, .. }: &AllowRequest) -> Problem {
    let action = shorten(&question.action, 200);
    Problem::new(question.reason_code, format!("a person has declined request {id}, `{action}`. Do not try it again"))
}

/// `text` on one line, cut after `max_chars`.
pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    let mut line = terminal(text);
    if let Some((end, _)) = line.char_indices().nth(max_chars) {
        line.replace_range(end.., "…");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_one_line_with_the_fixes_that_its_reader_may_run() {
        let note = Problem::new(Code::OutOfScope, "it is\nout").at("a").fix("saf undo").fix("saf resume");
        assert_eq!(
            notes(&[note], |_| vec!["saf undo".into()]),
            [
                "saf: OUT_OF_SCOPE: you have changed `a`, but it is\\nout. You may run `saf undo`. Only a person may run or approve `saf resume`."
            ]
        );
    }

    #[test]
    fn many_notes_of_one_code_are_counted_and_hide_no_other() {
        let mut many = vec![Problem::new(Code::OutOfScope, "é".repeat(5000)); 20];
        many.push(Problem::new(Code::ScopeHeld, "held"));
        let lines = notes(&many, |fixes| fixes);
        assert_eq!(lines[MAX_SHOWN..], ["saf: SCOPE_HELD: held.", "saf: OUT_OF_SCOPE: and 12 more like these."]);
        assert!(lines[0].chars().count() < 1100);
    }
}
