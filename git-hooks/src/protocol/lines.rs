//! The lines that Git writes to a hook's stdin, one for each ref.

use saf_engine::hooks::RefUpdate;
use saf_engine::{Error, Result};
use saf_repo::Id;

pub fn pre_push(input: &[u8]) -> Result<Vec<RefUpdate>> {
    let input = String::from_utf8_lossy(input);
    read("pre-push", "SOURCE ID REF ID", input.lines(), |line| {
        // From the right, since the source may be a revision with spaces.
        let mut fields = line.rsplitn(4, ' ');
        let (old, name, new, source) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
        Some(RefUpdate { source: source.into(), new: id_or_none(new)?, name: name.into(), old: id_or_none(old)? })
    })
}

pub fn pre_receive(input: &[u8]) -> Result<Vec<RefUpdate>> {
    read("pre-receive", "OLD NEW REF", String::from_utf8_lossy(input).lines(), |line| old_new_ref(line, id_or_none))
}

/// Leaves out updates that make a ref symbolic. A ref that was symbolic before gets no old id.
pub fn reference_transaction(input: &[u8]) -> Result<Vec<RefUpdate>> {
    let is_symbolic = |value: &str| value.starts_with("ref:");
    let input = String::from_utf8_lossy(input);
    let lines = input.lines().filter(|line| !line.split(' ').nth(1).is_some_and(is_symbolic));
    read("reference-transaction", "OLD NEW REF", lines, |line| {
        old_new_ref(line, |old| if is_symbolic(old) { Some(None) } else { id_or_none(old) })
    })
}

fn read<'a>(
    hook: &str,
    form: &str,
    lines: impl Iterator<Item = &'a str>,
    parse: impl Fn(&str) -> Option<RefUpdate>,
) -> Result<Vec<RefUpdate>> {
    let malformed = |line| Error::new(format!("the input of `{hook}` has the line `{line}`; expected `{form}`"));
    lines.filter(|line| !line.is_empty()).map(|line| parse(line).ok_or_else(|| malformed(line))).collect()
}

fn old_new_ref(line: &str, read_old: impl Fn(&str) -> Option<Option<Id>>) -> Option<RefUpdate> {
    let mut fields = line.splitn(3, ' ');
    let (old, new, name) = (fields.next()?, fields.next()?, fields.next()?);
    Some(RefUpdate { source: new.into(), new: id_or_none(new)?, name: name.into(), old: read_old(old)? })
}

/// Parses an object id. `Some(None)` for all zeros, which is Git's way to say "no object"; `None` if it is malformed.
fn id_or_none(hex: &str) -> Option<Option<Id>> {
    Id::from_hex(hex.as_bytes()).ok().map(|id| (!id.is_null()).then_some(id))
}
