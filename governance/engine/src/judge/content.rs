//! Reads what a change puts into files: its secrets, and how many lines.

use std::collections::HashMap;

use bstr::ByteSlice;
use saf_repo::{Id, Repo, parse_id};
use saf_rules::budget::{Usage, changed_lines, differing_lines, is_binary};
use saf_rules::change::{Change, Entry};
use saf_rules::judge::{FileSecrets, Refusal, check_secrets};
use saf_rules::policy::Policy;
use saf_rules::secrets::{self, Finding};

use crate::Result;

/// How much of one piece of a large blob is scanned again with the next, to find a key that spans both.
const OVERLAP: usize = 32 << 10;

pub(super) fn find_secrets(repo: &Repo, changes: &[Change], policy: &Policy) -> Result<Vec<Refusal>> {
    let mut files = Vec::new();
    for change in changes {
        let same_content = change.old.as_ref().map(|old| &old.id) == change.new.as_ref().map(|new| &new.id);
        let new = if same_content { Vec::new() } else { scan(repo, change.new.as_ref())? };
        files.push(FileSecrets { change, old: Vec::new(), new });
    }
    // What was there before matters only if there is something now.
    if files.iter().any(|file| !file.new.is_empty()) {
        for file in &mut files {
            let old =
                file.change.old.as_ref().filter(|old| file.change.new.as_ref().is_none_or(|new| new.id != old.id));
            file.old = scan(repo, old)?;
        }
    }
    Ok(check_secrets(&files, policy))
}

/// The blob of an entry. `None` also for one that is left unread.
fn blob_of(repo: &Repo, entry: Option<&Entry>) -> Option<Id> {
    let id = entry.filter(|entry| entry.mode != Entry::SUBMODULE).and_then(|entry| parse_id(&entry.id))?;
    (!repo.leaves_unread(id)).then_some(id)
}

fn scan(repo: &Repo, entry: Option<&Entry>) -> Result<Vec<Finding>> {
    let Some(id) = blob_of(repo, entry) else { return Ok(Vec::new()) };
    if !repo.is_large_blob(id)? {
        return Ok(secrets::scan(&repo.blob(id)?));
    }
    let (mut window, mut lines_before, mut found) = (Vec::new(), 0, Vec::new());
    // Each pass leaves the findings in its last stretch to the next, which sees them whole.
    let mut scan_up_to = |window: &mut Vec<u8>, end: usize| {
        // UTF-16 keeps its mark, and is cut between characters.
        let mark = secrets::encoding_mark(window).len();
        let end = end.next_multiple_of(mark.max(1)).clamp(mark, window.len());
        let findings = secrets::scan(window).into_iter().filter(|finding| finding.offset < end);
        found.extend(findings.map(|finding| Finding { line: finding.line + lines_before, ..finding }));
        lines_before += newlines(&window[..end]);
        window.drain(mark..end);
    };
    repo.stream_blob(id, |piece| {
        window.extend_from_slice(piece);
        let end = window.len().saturating_sub(OVERLAP);
        let line_start = window[..end].rfind_byte(b'\n').map_or(end, |newline| newline + 1);
        scan_up_to(&mut window, line_start);
    })?;
    let end = window.len();
    scan_up_to(&mut window, end);
    Ok(found)
}

fn newlines(content: &[u8]) -> usize {
    content.find_iter(b"\n").count()
}

/// What `changes` use of a task's budgets. A file that moves counts for the lines that change in it.
pub(super) fn measure(repo: &Repo, changes: &[Change], policy: &Policy) -> Result<Usage> {
    let counted = || changes.iter().filter(|change| !policy.settings.is_shared(&change.path));
    let name_of = |change: &Change| change.path.folded().rsplit('/').next().unwrap_or_default().to_owned();
    let mut deleted: Vec<Option<&Change>> = counted().filter(|change| change.new.is_none()).map(Some).collect();
    let mut by_content_or_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, change) in deleted.iter().flatten().enumerate() {
        for key in change.old.iter().map(|old| old.id.clone()).chain([name_of(change)]) {
            by_content_or_name.entry(key).or_default().push(index);
        }
    }

    let mut usage = Usage::default();
    for change in counted() {
        let Some(new) = &change.new else { continue };
        let mut take = |key: &String| {
            let candidates = by_content_or_name.get_mut(key)?;
            std::iter::from_fn(|| candidates.pop()).find_map(|index| deleted[index].take())
        };
        let source = change.old.is_none().then(|| take(&new.id).or_else(|| take(&name_of(change)))).flatten();
        if let Some(source) = source {
            usage.record(source.path.to_string(), 0);
        }
        usage.record(change.path.to_string(), lines_between(repo, source.unwrap_or(change).old.as_ref(), Some(new))?);
    }
    for change in deleted.into_iter().flatten() {
        usage.record(change.path.to_string(), lines_between(repo, change.old.as_ref(), None)?);
    }
    Ok(usage)
}

fn lines_between(repo: &Repo, old: Option<&Entry>, new: Option<&Entry>) -> Result<u64> {
    let (old, new) = (blob_of(repo, old), blob_of(repo, new));
    if old == new {
        return Ok(0);
    }
    let is_large = |id: Option<Id>| id.map_or(Ok(false), |id| repo.is_large_blob(id));
    if is_large(old)? || is_large(new)? {
        // Too large to diff in a hook: count the lines that it gains or loses.
        return Ok(count_lines(repo, old)?.abs_diff(count_lines(repo, new)?));
    }
    let content = |id: Option<Id>| id.map_or(Ok(Vec::new()), |id| repo.blob(id));
    Ok(changed_lines(&content(old)?, &content(new)?))
}

/// A mark of the path and the lines that a change removes and adds, which a rebase keeps.
pub(crate) fn patch_of(repo: &Repo, change: &Change) -> Result<String> {
    let content = |side: &Option<Entry>| match blob_of(repo, side.as_ref()) {
        Some(id) if !repo.is_large_blob(id)? => repo.blob(id),
        _ => Ok(side.as_ref().map(|entry| entry.id.clone().into_bytes()).unwrap_or_default()),
    };
    let [removed, added] = differing_lines(&content(&change.old)?, &content(&change.new)?).map(|lines| lines.concat());
    Ok(saf_canon::sha256_hex(&[change.path.as_bytes(), &removed[..], &added].join(&0)))
}

fn count_lines(repo: &Repo, blob: Option<Id>) -> Result<u64> {
    let (mut lines, mut binary) = (0, None);
    if let Some(id) = blob {
        repo.stream_blob(id, |piece| {
            if !*binary.get_or_insert_with(|| is_binary(piece)) {
                lines += newlines(piece) as u64;
            }
        })?;
    }
    Ok(lines)
}
