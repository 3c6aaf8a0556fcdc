//! The few small loose objects that a hook needs. gix maps and unmaps each file, which was a quarter of a hook's time.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gix::objs::Kind;
use gix::zlib::{Decompress, FlushDecompress, Status};

use crate::Id;

/// A longer job is mostly in packs, and every look here would be in vain.
const MOST_OBJECTS: usize = 64;
const LARGEST_FILE: usize = 8 << 10;
const LARGEST_OBJECT: usize = 16 << 10;

pub(crate) fn path_in(store: &Path, id: Id) -> PathBuf {
    let hex = id.to_string();
    store.join(&hex[..2]).join(&hex[2..])
}

pub(crate) struct SmallObjects {
    store: PathBuf,
    inflater: Decompress,
    room: Vec<u8>,
    tried: HashMap<Id, Option<(Kind, Vec<u8>)>>,
}

impl SmallObjects {
    pub fn new(store: &Path) -> Self {
        let room = vec![0; LARGEST_FILE + LARGEST_OBJECT];
        Self { store: store.to_owned(), inflater: Decompress::new(), room, tried: HashMap::new() }
    }

    /// `None` leaves it to gix, which also says what is wrong with a damaged one.
    pub fn get(&mut self, id: Id) -> Option<&(Kind, Vec<u8>)> {
        if self.tried.len() < MOST_OBJECTS && !self.tried.contains_key(&id) {
            let object = self.read(id);
            self.tried.insert(id, object);
        }
        self.tried.get(&id)?.as_ref()
    }

    fn read(&mut self, id: Id) -> Option<(Kind, Vec<u8>)> {
        let (file, object) = self.room.split_at_mut(LARGEST_FILE);
        let length = File::open(path_in(&self.store, id)).and_then(|mut opened| opened.read(file)).ok()?;
        self.inflater.reset();
        let status = self.inflater.decompress(&file[..length], object, FlushDecompress::Finish).ok()?;
        let object = &object[..self.inflater.total_out() as usize];
        let (kind, size, start) = gix::objs::decode::loose_header(object).ok()?;
        (status == Status::StreamEnd && size == (object.len() - start) as u64).then(|| (kind, object[start..].to_vec()))
    }
}
