//! Recognizes a command in the process table, from digests alone: its text may hold a secret.
//!
//! The shell that a client starts shows the whole text. But a shell replaces itself with its last program, and one that
//! stays open shows nothing, so each program of the command is recognized too.

use serde::{Deserialize, Serialize};

use super::process::{Process, program_name};

/// A client adds less than this around a command.
const MAX_WRAPPING: usize = 4096;

/// A program that a command starts, with its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub words: Vec<String>,
}

impl Invocation {
    /// Stands in a word for text that is not known until the command runs. No real argument can hold it.
    pub const GAP: char = '\0';
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    length: usize,
    digest: String,
    programs: Vec<Program>,
}

/// What is known of an invocation, in the form that `spelled` gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Program {
    /// If it has gaps: how many bytes come before the first, and after the last.
    ends: Option<(usize, usize)>,
    digest: String,
}

pub fn short_digest(bytes: impl AsRef<[u8]>) -> String {
    saf_canon::sha256_hex(bytes.as_ref()).chars().take(16).collect()
}

impl Fingerprint {
    pub fn new(text: &str, invocations: &[Invocation]) -> Self {
        let forms = invocations.iter().flat_map(|it| [Some(it.words.clone()), npm_title(&it.words)]).flatten();
        let programs = forms.filter_map(|words| Program::new(&words)).collect();
        Self { length: text.trim().len(), digest: short_digest(text.trim()), programs }
    }

    pub(super) fn is_run_by(&self, process: &Process) -> bool {
        process.lines().iter().any(|line| self.is_all_that_runs_in(line))
            || spellings(&process.words).iter().any(|words| self.programs.iter().any(|program| program.matches(words)))
    }

    /// Whether a shell that runs `line` may be running the command, in a wrapping that is not known here.
    pub(super) fn may_be_in(&self, line: &str) -> bool {
        let is_encoded = line.len() > 2 * self.length && !line.contains(char::is_whitespace);
        is_encoded || line.contains("eval ") || self.surroundings_in(line).next().is_some()
    }

    fn is_all_that_runs_in(&self, line: &str) -> bool {
        // Gemini CLI makes a group of the command, with a `trap` before it.
        let is_group = |(before, after): (&str, &str)| {
            let before = before.trim_end().rsplit_once("\n  trap ").map_or(before, |(before, _)| before);
            let before = before.trim_end().strip_suffix(['{', '(']).map(|rest| rest.trim_end_matches(' '));
            let after = after.trim_start_matches([';', ' ', '\n']).strip_prefix(['}', ')']);
            before.is_some_and(|before| before.is_empty() || before.ends_with([';', '\n']))
                && after.is_some_and(|after| after.starts_with([';', '\n']))
        };
        // Claude Code quotes it for its last `eval`, and may close the input of a pipeline's first program.
        let is_evaluated = || {
            let words = Vec::from_iter(shlex::Shlex::new(line));
            let text = words.windows(2).rfind(|pair| pair[0] == "eval").map(|pair| pair[1].trim());
            text.is_some_and(|text| self.is(text) || self.is(&text.replacen(" < /dev/null", "", 1)))
        };
        self.is(line.trim())
            || (line.contains("eval ") && is_evaluated())
            || (line.contains(['{', '(']) && self.surroundings_in(line).any(is_group))
    }

    fn is(&self, text: &str) -> bool {
        text.len() == self.length && short_digest(text) == self.digest
    }

    /// The text before and after each place where `line` has the command.
    fn surroundings_in<'l>(&self, line: &'l str) -> impl Iterator<Item = (&'l str, &'l str)> {
        let is_edge = |c: char| c.is_whitespace() || ";&|(){}'\"".contains(c);
        (0..=line.len().saturating_sub(self.length).min(MAX_WRAPPING)).filter_map(move |at| {
            let (before, rest) = line.split_at_checked(at)?;
            let (text, after) = rest.split_at_checked(self.length)?;
            let stands_alone =
                before.chars().next_back().is_none_or(is_edge) && after.chars().next().is_none_or(is_edge);
            (stands_alone && self.is(text)).then_some((before, after))
        })
    }
}

impl Program {
    /// `None` if not even the program is known.
    fn new(words: &[String]) -> Option<Self> {
        if program_name(words.first()?).contains(Invocation::GAP) {
            return None;
        }
        let text = spelled(words);
        let Some(((head, _), (_, tail))) = text.split_once(Invocation::GAP).zip(text.rsplit_once(Invocation::GAP))
        else {
            return Some(Self { ends: None, digest: short_digest(text) });
        };
        // A gap may come to no word at all, so the separator after it is not counted on.
        let tail = tail.strip_prefix(SEPARATOR).unwrap_or(tail);
        Some(Self { ends: Some((head.len(), tail.len())), digest: short_digest([head, tail].concat()) })
    }

    fn matches(&self, words: &str) -> bool {
        let Some((head, tail)) = self.ends else { return short_digest(words) == self.digest };
        let Some((head, rest)) = words.as_bytes().split_at_checked(head) else { return false };
        rest.len().checked_sub(tail).is_some_and(|at| short_digest([head, &rest[at..]].concat()) == self.digest)
    }
}

const SEPARATOR: char = '\u{1f}';

/// The words as one text. Empty ones are left out, as they are from the process table.
fn spelled(words: &[String]) -> String {
    let Some((program, args)) = words.split_first() else { return String::new() };
    let args = args.iter().filter(|arg| !arg.is_empty());
    args.fold(format!("{}{SEPARATOR}", program_name(program)), |text, arg| text + arg + SEPARATOR.encode_utf8(&mut [0]))
}

/// What a process with this command line may have been started as.
fn spellings(words: &[String]) -> Vec<String> {
    // A script shows as its interpreter, with that one's options.
    let script = words.iter().skip(1).position(|word| !word.starts_with('-')).map(|index| spelled(&words[index + 1..]));
    // A program that sets its title has one word.
    let title = match words {
        [title] => Some(spelled(&Vec::from_iter(title.split_whitespace().map(str::to_owned)))),
        _ => None,
    };
    [spelled(words)].into_iter().chain(script).chain(title).collect()
}

/// npm replaces its command line with a title that has none of its own options.
fn npm_title(words: &[String]) -> Option<Vec<String>> {
    let mut title = match program_name(words.first()?).as_str() {
        "npm" => vec!["npm".to_owned()],
        "npx" => vec!["npm".to_owned(), "exec".to_owned()],
        _ => return None,
    };
    let mut args = words[1..].iter().take_while(|arg| *arg != "--");
    while let Some(arg) = args.next().filter(|_| title.len() < 3) {
        match arg.as_str() {
            "--prefix" | "-C" | "--workspace" | "-w" | "--package" | "--loglevel" => _ = args.next(),
            option if option.starts_with('-') => {}
            operand => title.push(operand.to_owned()),
        }
    }
    title.push(Invocation::GAP.into());
    Some(title)
}
