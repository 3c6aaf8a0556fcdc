//! The `Safrs-Lease: TASK-ID#TOKEN` line of a commit message, which names the commit's task.

use std::fmt;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::ids::{AgentName, TaskId};

const KEY: &str = "Safrs-Lease:";
const SCISSORS: &str = " ------------------------ >8 ------------------------";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trailer {
    pub task: TaskId,
    pub token: u64,
}

impl fmt::Display for Trailer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY} {}#{}", self.task, self.token)
    }
}

impl Trailer {
    /// The last lease line of `message`. It may be on any line, since a squash leaves trailers in the middle of a
    /// message.
    pub fn find(message: &[u8]) -> Option<Self> {
        message.lines().rev().find_map(|line| {
            let (task, token) = value_of(line)?.to_str().ok()?.trim().split_once('#')?;
            Some(Self { task: task.parse().ok()?, token: token.parse().ok()? })
        })
    }
}

/// The agent that made the commit with this message, by its `Safrs-Agent: NAME` line.
pub fn agent_of(message: &[u8]) -> Option<AgentName> {
    message.lines().rev().find_map(|line| line.strip_prefix(b"Safrs-Agent:")?.to_str().ok()?.trim().parse().ok())
}

fn value_of(line: &[u8]) -> Option<&[u8]> {
    let (key, value) = line.split_at_checked(KEY.len())?;
    key.eq_ignore_ascii_case(KEY.as_bytes()).then_some(value)
}

/// How Git will treat the message that it is preparing.
#[derive(Clone, Copy, Debug)]
pub struct Draft<'a> {
    /// What starts a line that Git will strip; `None` if it strips nothing.
    pub comment: Option<&'a [u8]>,
    /// Whether an editor opens next.
    pub will_be_edited: bool,
}

impl Draft<'_> {
    fn is_comment(&self, line: &[u8]) -> bool {
        self.comment.is_some_and(|comment| line.starts_with(comment))
    }

    /// Returns the lines of `message` without its lease lines, and the index at which the author's text ends. After
    /// that come only blank lines, Git's comments and the diff of `--verbose`.
    fn split<'m>(&self, message: &'m [u8]) -> (Vec<&'m [u8]>, usize) {
        let mut lines: Vec<_> = message.lines_with_terminator().collect();
        let scissors = lines.iter().position(|line| line.trim_end().ends_with_str(SCISSORS));
        let diff = lines.split_off(scissors.unwrap_or(lines.len()));
        lines.retain(|line| value_of(line).is_none());
        let last_written = lines.iter().rposition(|line| !line.trim().is_empty() && !self.is_comment(line));
        lines.extend(diff);
        (lines, last_written.map_or(0, |last| last + 1))
    }

    /// Replaces the lease lines of `message` with `trailer`.
    pub fn with_trailer(&self, message: &[u8], trailer: Option<&Trailer>) -> Vec<u8> {
        let (lines, end) = self.split(message);
        let (written, git_comments) = lines.split_at(end);
        let mut out = written.concat();
        // An empty message that nobody will edit stays empty, so that Git aborts.
        if let Some(trailer) = trailer.filter(|_| self.will_be_edited || !written.is_empty()) {
            if !out.ends_with(b"\n") {
                out.push(b'\n');
            }
            if !ends_in_trailers(written) {
                out.push(b'\n');
            }
            out.extend(format!("{trailer}\n").bytes());
        }
        out.extend(git_comments.concat());
        out
    }

    /// What a person wrote in `message`, without the lines that tools add.
    pub fn own_words(&self, message: &[u8]) -> Vec<u8> {
        let (lines, end) = self.split(message);
        let written =
            lines.iter().take(end).filter(|line| !self.is_comment(line) && !line.starts_with(b"Signed-off-by: "));
        written.flat_map(|line| line.trim()).copied().collect()
    }
}

/// Whether the last paragraph, other than the subject, is made of `Key: value` lines.
fn ends_in_trailers(lines: &[&[u8]]) -> bool {
    let is_trailer = |line: &&[u8]| {
        let key = line.split_once_str(": ").map_or(&[][..], |(key, _)| key);
        !key.is_empty() && key.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
    };
    let blank = lines.iter().rposition(|line| line.trim().is_empty());
    blank.is_some_and(|blank| blank > 0 && lines.iter().skip(blank + 1).all(is_trailer))
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;

    const LINE: &str = "Safrs-Lease: TASK-20270104-A#2\n";
    const GIVEN: Draft = Draft { comment: None, will_be_edited: false };
    const EDITED: Draft = Draft { comment: Some(b"#"), will_be_edited: true };

    #[test]
    fn the_trailer_goes_where_git_would_put_it() {
        let trailer = Trailer::find(LINE.as_bytes());
        for (draft, message, expected) in [
            (GIVEN, "fix: it", "fix: it\n\n@"),
            (GIVEN, "#12 fix\n", "#12 fix\n\n@"),
            (GIVEN, "Fix\n\nSigned-off-by: A\n", "Fix\n\nSigned-off-by: A\n@"),
            (GIVEN, "Fix\n\nsafrs-lease: TASK-20270104-B#1\n", "Fix\n\n@\n"),
            (GIVEN, "", ""),
            (GIVEN, "Safrs-Lease: TASK-20270104-B#1\n", ""),
            (EDITED, "\n# help\n", "\n\n@\n# help\n"),
            (EDITED, &format!("Fix\n#{SCISSORS}\n+x\n"), &format!("Fix\n\n@#{SCISSORS}\n+x\n")),
        ] {
            let written = draft.with_trailer(message.as_bytes(), trailer.as_ref());
            assert_eq!(written.to_str_lossy(), expected.replace('@', LINE), "{message:?}");
        }
    }

    #[test]
    fn with_no_lease_the_trailer_is_removed() {
        assert_eq!(GIVEN.with_trailer(format!("Fix\n\n{LINE}").as_bytes(), None), b"Fix\n\n");
    }

    #[test]
    fn a_message_of_trailers_alone_has_no_words() {
        assert_eq!(GIVEN.own_words(format!("Signed-off-by: A\n{LINE}").as_bytes()), b"");
        assert_eq!(EDITED.own_words(b"Why:\n# help\n\nHow:\n"), b"Why:How:");
    }
}
