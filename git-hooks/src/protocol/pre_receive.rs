//! `pre-receive`, with a line for each ref on stdin.

use saf_engine::Result;
use saf_engine::gate::{self, RefUpdate};

use super::{id_or_none, malformed, open_and_follow_upgrade};

pub(super) fn run(input: &[u8]) -> Result<()> {
    let input = String::from_utf8_lossy(input);
    let lines = input.lines().filter(|line| !line.is_empty());
    let updates = lines.map(|line| parse(line).ok_or_else(|| malformed("pre-receive", line, "OLD NEW REF")));
    gate::pre_receive(&open_and_follow_upgrade()?, updates.collect::<Result<_>>()?)
}

fn parse(line: &str) -> Option<RefUpdate> {
    let mut fields = line.splitn(3, ' ');
    let (old, new, name) = (fields.next()?, fields.next()?, fields.next()?);
    Some(RefUpdate { source: new.to_owned(), new: id_or_none(new)?, name: name.to_owned(), old: id_or_none(old)? })
}
