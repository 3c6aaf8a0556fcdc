//! Remembers answers that were costly to find, for all processes of the clone.
//!
//! ```text
//! KEY CHECKSUM JSON    one line for each answer. The last one with a key counts
//! ```
//!
//! Writers only append, so they need no lock. A damaged line fails its checksum, and its answer is found again. A file
//! that cannot be read or written costs only time.

use std::cell::{OnceCell, RefCell, RefMut};
use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use saf_rules::hash::quick_hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;
use crate::local::Local;
use crate::permissions::Access;

const FILE: &str = "forecast-cache.v1";
/// Every reader reads it all. Beyond this size it is cut to the answers just used, and the newest others.
const MAX_BYTES: usize = 768 << 10;
/// This much of it stays at most, however much was used.
const MAX_KEPT_BYTES: usize = 4 << 20;
const MAX_ANSWER_BYTES: usize = 16 << 10;
const DIGITS: usize = 16;

/// It reads the file at the first question, and stores the new answers when it is dropped.
pub struct Memo {
    /// `None` in a clone where saf has never been used, which is left as it is.
    path: Option<PathBuf>,
    lines: OnceCell<RefCell<Lines>>,
}

struct Lines {
    text: Vec<u8>,
    /// How much of `text` is from the file.
    stored: usize,
    /// Each key's line, and whether this process has used it.
    by_key: HashMap<u64, (Range<usize>, bool)>,
}

impl Memo {
    pub fn of(local: &Local) -> Self {
        Self { path: local.exists().then(|| local.shared_directory().join(FILE)), lines: OnceCell::new() }
    }

    /// Start `key` with a word for the kind of question.
    pub fn get<T: DeserializeOwned>(&self, key: impl Hash) -> Option<T> {
        let (key, lines) = (quick_hash(key), &mut *self.lines());
        let (line, is_used) = lines.by_key.get_mut(&key)?;
        *is_used = true;
        let line = lines.text.get(line.clone())?;
        let json = line.get(2 * (DIGITS + 1)..line.len() - 1)?;
        (number(&line[DIGITS + 1..])? == quick_hash((key, json))).then(|| serde_json::from_slice(json).ok())?
    }

    pub fn set(&self, key: impl Hash, answer: &impl Serialize) {
        let Some(json) = serde_json::to_string(answer).ok().filter(|json| json.len() <= MAX_ANSWER_BYTES) else {
            return;
        };
        let (key, lines) = (quick_hash(key), &mut *self.lines());
        let start = lines.text.len();
        lines.text.extend(format!("{key:016x} {:016x} {json}\n", quick_hash((key, json.as_bytes()))).bytes());
        lines.by_key.insert(key, (start..lines.text.len(), true));
    }

    /// `key` must have all that the answer depends on. An error is not remembered.
    pub fn get_or_find<T: Serialize + DeserializeOwned, E>(
        &self,
        key: impl Hash,
        find: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.get(&key).map_or_else(|| find().inspect(|answer| self.set(&key, answer)), Ok)
    }

    fn lines(&self) -> RefMut<'_, Lines> {
        let read = || Lines::parse(self.path.as_ref().and_then(|path| std::fs::read(path).ok()).unwrap_or_default());
        self.lines.get_or_init(|| RefCell::new(read())).borrow_mut()
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        let (Some(path), Some(lines)) = (&self.path, self.lines.take().map(RefCell::into_inner)) else { return };
        if lines.text.len() == lines.stored {
            return;
        }
        let used: usize = lines.by_key.values().filter(|(_, is_used)| *is_used).map(|(line, _)| line.len()).sum();
        let is_full = lines.text.len() > MAX_BYTES.max(2 * used.min(MAX_KEPT_BYTES));
        // On ext4, renaming over a file would wait for the disk. What others append meanwhile is only lost time.
        if is_full && files::remove(path).is_err() {
            return;
        }
        let text = if is_full { &lines.worth_keeping() } else { &lines.text[lines.stored..] };
        if let Ok(mut file) = files::open_to_append(path, Access::Private) {
            let _ = file.write_all(text);
        }
    }
}

impl Lines {
    fn parse(mut text: Vec<u8>) -> Self {
        let (stored, mut by_key, mut start) = (text.len(), HashMap::with_capacity(text.len() / 100), 0);
        for end in memchr::memchr_iter(b'\n', &text).map(|at| at + 1) {
            by_key.extend(number(&text[start..end]).map(|key| (key, (start..end, false))));
            start = end;
        }
        // A half-written line must not take the next one with it.
        text.extend((start < stored).then_some(b'\n'));
        Self { text, stored, by_key }
    }

    fn worth_keeping(&self) -> Vec<u8> {
        let mut lines = Vec::from_iter(self.by_key.values());
        lines.sort_by_key(|(line, is_used)| (*is_used, line.start));
        let mut bytes = 0;
        let fits = |(line, is_used): &&&(Range<usize>, bool)| {
            bytes += line.len();
            bytes <= if *is_used { MAX_KEPT_BYTES } else { MAX_BYTES / 2 }
        };
        let dropped = lines.len() - lines.iter().rev().take_while(fits).count();
        Vec::from_iter(lines[dropped..].iter().map(|(line, _)| &self.text[line.clone()])).concat()
    }
}

fn number(text: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(text.get(..DIGITS)?).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_outlasts_damage_and_stays_small() {
        let directory = tempfile::tempdir().unwrap();
        let (local, file) = (Local::in_directory(directory.path().to_owned()), directory.path().join(FILE));
        Memo::of(&local).set("a", &100);
        Memo::of(&local).set("b", &200);
        let damaged = std::fs::read_to_string(&file).unwrap().replace(" 100\n", " 101\n") + "half a li";
        std::fs::write(&file, damaged).unwrap();
        Memo::of(&local).set("c", &300);
        assert_eq!(["a", "b", "c"].map(|key| Memo::of(&local).get::<u32>(key)), [None, Some(200), Some(300)]);

        for round in 0..80 {
            let memo = Memo::of(&local);
            assert_eq!(memo.get("b"), Some(200));
            memo.set(round, &"x".repeat(15_000));
        }
        assert!(file.metadata().unwrap().len() <= MAX_BYTES as u64);
        assert_eq!(Memo::of(&local).get::<u32>("c"), None);
    }
}
