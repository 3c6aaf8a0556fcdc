//! Gives each worktree ten ports of its own. They are noted in its state, and so are free again once it is removed.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use saf_rules::document::Version1;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::{Context, Error, Result};

pub const PORT_VARIABLE: &str = "SAF_PORT";

const NOTE: &str = "port.json";
const BLOCK_SIZE: u16 = 10;
/// The blocks lie above the usual ports of servers, and below those of Kubernetes and of outgoing connections.
const FIRST_PORT: u16 = 10_100;
const BLOCK_COUNT: u16 = 1_990;

#[derive(Serialize, Deserialize)]
struct Note {
    version: Version1,
    port: u16,
}

/// The first of this worktree's ten ports. It gets them at the first call, and keeps them.
pub fn port(cx: &Context) -> Result<u16> {
    // A clone's worktrees get neighbouring blocks, so two clones seldom meet at all.
    assign(cx, cx.local(), cx.repo().common_dir().as_os_str().as_encoded_bytes())
}

/// The same for a temporary checkout of the clone of `cx`. Its block is a random one, because a port that the last such
/// checkout has used may refuse a new server for a minute.
pub(crate) fn temporary_port(cx: &Context, checkout: &Context) -> Result<u16> {
    assign(cx, checkout.local(), saf_store::random_hex().as_bytes())
}

/// `seed` chooses the block at which the search starts.
fn assign(cx: &Context, worktree: &Local, seed: &[u8]) -> Result<u16> {
    let noted = |local: &Local| local.note::<Note>(NOTE).map(|note| note.port);
    let lock = (!cx.repo().is_read_only()).then(|| cx.local().lock_worktree_list()).transpose()?;
    if let Some(port) = noted(worktree) {
        return Ok(port);
    }
    let taken: HashSet<u16> = cx.local().all_worktrees().iter().filter_map(noted).collect();
    let start = u16::from_str_radix(&saf_canon::sha256_hex(seed)[..4], 16).unwrap_or(0) % BLOCK_COUNT;
    let mut blocks = (0..BLOCK_COUNT).map(|step| FIRST_PORT + (start + step) % BLOCK_COUNT * BLOCK_SIZE);
    let port = blocks.find(|port| !taken.contains(port) && !(*port..port + BLOCK_SIZE).any(is_in_use));
    let port = port.ok_or_else(|| Error::new("no ten ports are free for this worktree"))?;
    if lock.is_some() {
        worktree.set_note(NOTE, Some(&Note { version: Version1, port }))?;
    }
    Ok(port)
}

fn is_in_use(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}
