//! What a clone remembers of commits, beyond what Git does: whose they were found to be, and
//! what deleted branches held. These lists only refine verdicts, so their oldest lines may go.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use bstr::ByteSlice;
use saf_repo::{Id, parse_id};
use saf_rules::trailer::Trailer;

use crate::permissions::Access;
use crate::{Local, Result, files};

const OWNERS: &str = "owners.v1";
const LARGEST_FILE: u64 = 4 << 20;
/// Ends a line that a full disk has cut short, so that it is skipped and the next one is not.
const TORN: &str = "\0\n";

/// A commit, and the task that it belongs to.
#[derive(Clone, Debug)]
pub struct CommitOwner {
    pub id: Id,
    pub author_time: i64,
    pub owner: Option<Trailer>,
}

/// The tips of branches that are gone, and their reflogs with them.
#[derive(Clone, Copy, Debug)]
pub enum Gone {
    Local,
    /// Remote-tracking branches, as they were fetched.
    Fetched,
}

impl Gone {
    fn file(self) -> &'static str {
        match self {
            Self::Local => "held.v1",
            Self::Fetched => "fetched.v1",
        }
    }
}

impl Local {
    pub fn note_owners(&self, commits: &[CommitOwner]) -> Result<()> {
        let lines = commits.iter().map(|CommitOwner { id, author_time, owner }| {
            format!("{author_time} {id} {}\n", owner.as_ref().map(Trailer::to_string).unwrap_or_default())
        });
        self.append(OWNERS, &lines.collect::<String>())
    }

    /// Every noted commit, oldest note first.
    pub fn noted_owners(&self) -> Result<Vec<CommitOwner>> {
        let content = files::read(&self.shared.join(OWNERS))?.unwrap_or_default();
        let noted = whole_lines(&content).filter_map(|line| {
            let (time, rest) = line.split_once_str(" ")?;
            let (id, owner) = rest.split_once_str(" ")?;
            Some(CommitOwner {
                id: parse_id(id)?,
                author_time: time.to_str().ok()?.parse().ok()?,
                owner: Trailer::find(owner),
            })
        });
        Ok(noted.collect())
    }

    pub fn note_gone(&self, kind: Gone, tips: &[Id]) -> Result<()> {
        self.append(kind.file(), &tips.iter().map(|id| format!("{id}\n")).collect::<String>())
    }

    pub fn gone(&self, kind: Gone) -> Result<Vec<Id>> {
        Ok(whole_lines(&files::read(&self.shared.join(kind.file()))?.unwrap_or_default())
            .filter_map(parse_id)
            .collect())
    }

    fn append(&self, name: &str, lines: &str) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let path = self.shared.join(name);
        let size =
            append_lines(files::open_to_append(&path, Access::Ordinary)?, lines).map_err(files::io_error(&path))?;
        if size > LARGEST_FILE {
            let content = files::read(&path)?.unwrap_or_default();
            let newer = content[content.len() / 2..].split_once_str("\n").unwrap_or_default().1;
            files::replace_cache(&path, newer)?;
        }
        Ok(())
    }
}

/// Returns the size that the file had before.
fn append_lines(mut file: File, lines: &str) -> io::Result<u64> {
    let (mut last, mut size) = ([b'\n'], 0);
    // It fails on an empty file.
    if let Ok(position) = file.seek(SeekFrom::End(-1)) {
        file.read_exact(&mut last)?;
        size = position + 1;
    }
    file.write_all(format!("{}{lines}", if last == [b'\n'] { "" } else { TORN }).as_bytes())?;
    Ok(size)
}

fn whole_lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.lines_with_terminator().filter(|line| !line.ends_with_str(TORN)).filter_map(|line| line.strip_suffix(b"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_is_skipped_and_spoils_no_other() {
        let directory = tempfile::tempdir().unwrap();
        let local = Local::in_directory(directory.path().to_owned());
        let [torn, next] = ["1", "2"].map(|digit| parse_id(digit.repeat(40)).unwrap());
        std::fs::write(directory.path().join(OWNERS), format!("7 {torn} ")).unwrap();
        assert!(local.noted_owners().unwrap().is_empty());
        local.note_owners(&[CommitOwner { id: next, author_time: 8, owner: None }]).unwrap();
        assert_eq!(Vec::from_iter(local.noted_owners().unwrap().iter().map(|noted| noted.id)), [next]);
    }
}
