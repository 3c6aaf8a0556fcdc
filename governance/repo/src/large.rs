//! Reads a blob of any size in little memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use gix::zlib::Decompress;

use crate::{Doing, Id, Repo, Result, loose};

const PIECE: usize = 1 << 20;
/// Keeps Git from mapping a whole pack, or holding a whole blob that is no delta.
const FRUGAL: [&str; 6] =
    ["-c", "core.packedGitWindowSize=8m", "-c", "core.packedGitLimit=16m", "-c", "core.bigFileThreshold=8m"];

struct Inflating(BufReader<File>, Decompress);

impl Read for Inflating {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        gix::zlib::stream::inflate::read(&mut self.0, &mut self.1, into)
    }
}

/// Returns how many bytes there were.
fn in_pieces(source: &mut dyn Read, mut consume: impl FnMut(&[u8])) -> io::Result<usize> {
    let (mut piece, mut total) = (Vec::new(), 0);
    while source.take(PIECE as u64).read_to_end(&mut piece)? > 0 {
        consume(&piece);
        total += piece.len();
        piece.clear();
    }
    Ok(total)
}

fn read_loose(file: File, consume: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut content, mut header) =
        (BufReader::new(Inflating(BufReader::with_capacity(PIECE, file), Decompress::new())), Vec::new());
    content.by_ref().take(32).read_until(0, &mut header)?;
    let size = in_pieces(&mut content, consume)?;
    if header == format!("blob {size}\0").as_bytes() { Ok(()) } else { Err(io::Error::other("its file is damaged")) }
}

impl Repo {
    /// Hands a blob to `consume` a megabyte at a time.
    pub fn stream_blob(&self, id: Id, consume: impl FnMut(&[u8])) -> Result<()> {
        let stores = std::env::var_os("GIT_QUARANTINE_PATH").map(PathBuf::from).into_iter();
        let mut stores = stores.chain([self.gix.objects.store_ref().path().to_owned()]);
        // Git and gix both map a loose object whole.
        match stores.find_map(|store| File::open(loose::path_in(&store, id)).ok()) {
            Some(file) => read_loose(file, consume).doing(|| format!("read blob {id}")),
            None => self
                .git(FRUGAL)
                .args(["cat-file", "blob", &id.to_string()])
                .stream(|stdout| in_pieces(stdout, consume).map(drop)),
        }
    }
}
