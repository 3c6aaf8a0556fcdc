//! Words what the forecast has found, as notes. They hold names and line numbers, and no content.

use std::collections::BTreeSet;

use saf_rules::code::Code;
use saf_rules::ids::AgentName;

use crate::note::shorten;
use crate::problem::Problem;

/// A party with more files than this gets one note for them all.
const MAX_FILES: usize = 3;
const MAX_RANGES: usize = 5;
/// For each code. One more note counts the rest.
const MAX_NOTES: usize = 6;
const MAX_NAME_CHARS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Party {
    /// Another line of work, with the agent that last changed a file in it.
    Branch(String, Option<AgentName>),
    Protected(String),
    /// Another agent in the reader's checkout.
    Agent(AgentName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub path: String,
    pub party: Party,
    /// The first and last line of each conflict in the reader's file; `None` if the changes merge.
    pub conflict: Option<Vec<(u32, u32)>>,
    /// `false` if a partial clone lacks the party's version, so that the lines have not been merged.
    pub is_fetched: bool,
}

pub fn notes(findings: &[Finding]) -> Vec<Problem> {
    let (conflicts, others): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.conflict.is_some());
    [with_code(Code::WillConflict, &conflicts), with_code(Code::AlsoEditing, &others)].concat()
}

fn with_code(code: Code, findings: &[&Finding]) -> Vec<Problem> {
    let (mut notes, mut rest) = (Vec::new(), findings.to_vec());
    while let Some(first) = rest.first().filter(|_| notes.len() < MAX_NOTES) {
        let files: Vec<_>;
        let party = &first.party;
        (files, rest) = rest.iter().partition(|finding| finding.party == *party);
        if files.len() > MAX_FILES || notes.len() + files.len() > MAX_NOTES + 1 {
            notes.push(Problem::new(code, about_many(code, party, &files)));
        } else {
            notes.extend(files.iter().map(|finding| Problem::new(code, about_one(finding)).at(&finding.path)));
        }
    }
    if !rest.is_empty() {
        let parties = BTreeSet::from_iter(rest.iter().map(|finding| name(&finding.party))).len();
        let files = BTreeSet::from_iter(rest.iter().map(|finding| &finding.path)).len();
        let (parties, files) = (count(parties, "more line"), count(files, "file"));
        notes.push(Problem::new(code, format!("and {parties} of work, in {files}. `saf board` shows more")));
    }
    notes
}

fn about_one(Finding { party, conflict, is_fetched, .. }: &Finding) -> String {
    let who = name(party);
    match (conflict.as_deref(), party) {
        (None, Party::Agent(_)) => format!("{who} has changed it too. Keep its changes"),
        (None, _) if !is_fetched => {
            format!("{who} has changed it too. That may conflict: this partial clone has not fetched its version")
        }
        (None, _) => format!("{who} has changed it too. So far the two changes merge cleanly"),
        (Some([]), _) => format!("your change to the file as a whole conflicts with {who}. {}", advice(party)),
        (Some(ranges), _) => format!("your version conflicts with {who} at {}. {}", lines(ranges), advice(party)),
    }
}

fn about_many(code: Code, party: &Party, files: &[&Finding]) -> String {
    let file = |finding: &&Finding| match finding.conflict.as_deref() {
        Some(ranges @ [_, ..]) => format!("{} ({})", quoted(&finding.path), lines(ranges)),
        _ => quoted(&finding.path),
    };
    let (who, total, list) = (name(party), files.len(), first_few(files, MAX_FILES, file));
    match code {
        Code::WillConflict => format!("{total} files conflict with {who}: {list}. {}", advice(party)),
        _ => format!("{who} has changed {total} of these files too, with no conflict so far: {list}"),
    }
}

fn advice(party: &Party) -> &'static str {
    match party {
        Party::Protected(_) => "Nothing is blocked, but you must resolve that before you land",
        _ => "Nothing is blocked, but whoever lands second must resolve that",
    }
}

fn name(party: &Party) -> String {
    match party {
        Party::Branch(name, Some(agent)) => format!("{} (agent {agent})", quoted(name)),
        Party::Branch(name, None) | Party::Protected(name) => quoted(name),
        Party::Agent(agent) => format!("agent {agent}, in this same checkout,"),
    }
}

fn lines(ranges: &[(u32, u32)]) -> String {
    let range = |(first, last): &(u32, u32)| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let noun = if matches!(ranges, [(first, last)] if first == last) { "line" } else { "lines" };
    format!("{noun} {}", first_few(ranges, MAX_RANGES, range))
}

fn first_few<T>(items: &[T], most: usize, show: impl Fn(&T) -> String) -> String {
    let shown = Vec::from_iter(items.iter().take(most).map(show)).join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn quoted(text: &str) -> String {
    format!("`{}`", shorten(text, MAX_NAME_CHARS).replace('`', "'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(findings: impl Iterator<Item = (usize, usize)>) -> Vec<String> {
        let finding = |(file, party)| Finding {
            path: format!("f{file}"),
            party: Party::Branch(format!("b{party}"), None),
            conflict: Some(vec![(3, 3), (7, 9)]),
            is_fetched: true,
        };
        notes(&Vec::from_iter(findings.map(finding))).into_iter().map(|note| note.message).collect()
    }

    #[test]
    fn many_files_or_parties_are_counted() {
        let [files] = &said((0..40).map(|file| (file, 0)))[..] else { panic!() };
        assert!(files.starts_with("40 files conflict with `b0`: `f0` (lines 3, 7-9), ") && files.contains("37 more"));
        let parties = said((0..200).map(|party| (0, party)));
        assert_eq!(parties[MAX_NOTES..], ["and 194 more lines of work, in 1 file. `saf board` shows more"]);
    }
}
