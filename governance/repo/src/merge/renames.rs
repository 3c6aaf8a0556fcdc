//! The files that one side has renamed, found by Git's measure and in Git's order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::{BStr, BString, ByteSlice};

use super::base::Base;
use super::file::{Content, File, below, split};
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::objects::Objects;

/// Git's scale of similarity.
const IDENTICAL: u64 = 60_000;
const SIMILAR: u64 = IDENTICAL / 2;
/// With this much, a file of the same name is taken though another may be more alike.
const SIMILAR_WITH_SAME_NAME: u64 = IDENTICAL * 3 / 4;
const MAX_PIECE_BYTES: usize = 64;
/// Beyond these limits a rename is taken for a deletion, as it is beyond Git's `merge.renameLimit`.
const MAX_BYTES_READ: u64 = 64 << 20;
const MAX_COMPARISONS: usize = 250_000;

/// The new path of each old one.
#[derive(Default)]
pub(super) struct Renames(BTreeMap<BString, BString>);

/// Where the files of a directory have gone.
pub(super) enum DirectoryRename {
    None,
    To(BString),
    /// No place has more of them than every other.
    Split,
}

struct Candidate {
    path: BString,
    file: File,
    size: u64,
    /// How many of its bytes are in each distinct line, by the line's hash.
    pieces: HashMap<u64, u64>,
}

impl Renames {
    /// Like Git, it looks for a renamed file that has also changed only if that `matters` to the merge.
    pub fn find(
        objects: &Objects,
        base: &Base,
        side: &Snapshot,
        matters: impl Fn(&BStr) -> Result<bool>,
    ) -> Result<Self> {
        let (mut renames, mut wanted) = (Self::default(), HashSet::new());
        let mut deleted = base.deleted_by(side)?;
        deleted.retain(|(_, file)| !file.id.is_empty_blob());
        for (path, _) in &deleted {
            if matters(path.as_bstr())? {
                wanted.insert(path.clone());
            }
        }
        if wanted.is_empty() {
            return Ok(renames);
        }

        let (mut added, mut bytes_read) = (Vec::new(), 0);
        for path in base.added_by(side)? {
            let Some(file) = side.file(path.as_bstr())? else { continue };
            let same = deleted.iter().enumerate().filter(|(_, (_, old))| old.id == file.id && old.is_same_kind(&file));
            match same.min_by_key(|(_, (old, _))| name_of(old) != name_of(&path)) {
                Some((position, _)) => drop(renames.0.insert(deleted.remove(position).0, path)),
                None => added.push(Candidate::read(objects, path, file, &mut bytes_read)?),
            }
            if bytes_read > MAX_BYTES_READ {
                break;
            }
        }
        let mut names: HashMap<BString, usize> = HashMap::new();
        let (mut sources, mut bytes_read) = (Vec::new(), 0);
        for (path, file) in deleted {
            *names.entry(name_of(&path).into()).or_default() += 1;
            if wanted.contains(&path) && !added.is_empty() && bytes_read <= MAX_BYTES_READ {
                sources.push(Candidate::read(objects, path, file, &mut bytes_read)?);
            }
        }
        sources.retain(|source| names[name_of(&source.path)] > 1 || !renames.pair_by_name(source, &mut added));
        renames.pair_most_similar(&sources, &added);
        Ok(renames)
    }

    fn pair_by_name(&mut self, source: &Candidate, added: &mut Vec<Candidate>) -> bool {
        let mut namesakes = added.iter().enumerate().filter(|(_, new)| name_of(&new.path) == name_of(&source.path));
        match (namesakes.next(), namesakes.next()) {
            (Some((position, target)), None) if source.similarity(target) >= SIMILAR_WITH_SAME_NAME => {
                self.0.insert(source.path.clone(), added.remove(position).path);
                true
            }
            _ => false,
        }
    }

    fn pair_most_similar(&mut self, sources: &[Candidate], added: &[Candidate]) {
        let all = added.iter().flat_map(|target| sources.iter().map(move |source| (source, target)));
        let scored = all.take(MAX_COMPARISONS).map(|(source, target)| (source.similarity(target), source, target));
        let mut pairs = Vec::from_iter(scored.filter(|(score, ..)| *score >= SIMILAR));
        pairs.sort_by_key(|(score, old, new)| Reverse((*score, name_of(&old.path) == name_of(&new.path))));
        let mut taken = HashSet::new();
        for (_, source, target) in pairs {
            if !self.0.contains_key(&source.path) && taken.insert(&target.path) {
                self.0.insert(source.path.clone(), target.path.clone());
            }
        }
    }

    pub fn target_of(&self, source: &BStr) -> Option<&BStr> {
        self.0.get(source).map(|target| target.as_bstr())
    }

    pub fn source_of(&self, target: &BStr) -> Option<&BStr> {
        self.0.iter().find(|(_, new)| *new == target).map(|(source, _)| source.as_bstr())
    }

    /// A file in a subdirectory counts only if it is still in one of that name.
    pub fn of_directory(&self, directory: &BStr) -> DirectoryRename {
        let mut counts: HashMap<&BStr, usize> = HashMap::new();
        for (source, target) in &self.0 {
            let Some(rest) = below(source.as_bstr(), directory) else { continue };
            let (inner, outer) = (split(rest).0, split(target.as_bstr()).0);
            let new = match outer.strip_suffix(inner.as_bytes()) {
                Some(new) if inner.is_empty() || new.is_empty() => Some(new),
                new => new.and_then(|new| new.strip_suffix(b"/")),
            };
            if let Some(new) = new {
                *counts.entry(new.as_bstr()).or_default() += 1;
            }
        }
        let most = counts.values().max().copied();
        match Vec::from_iter(counts.into_iter().filter(|(_, count)| Some(*count) == most))[..] {
            [] => DirectoryRename::None,
            [(new, _)] => DirectoryRename::To(new.into()),
            _ => DirectoryRename::Split,
        }
    }
}

fn name_of(path: &BString) -> &BStr {
    split(path.as_bstr()).1
}

impl Candidate {
    fn read(objects: &Objects, path: BString, file: File, bytes_read: &mut u64) -> Result<Self> {
        let mut candidate = Self { path, file, size: 0, pieces: HashMap::new() };
        if !candidate.file.is_regular() {
            return Ok(candidate);
        }
        let content = candidate.file.content(objects)?;
        if let Content::Bytes(bytes) = &content {
            let with_lf = content.text().map(|text| text.replace("\r\n", "\n"));
            let lines = with_lf.as_deref().unwrap_or(bytes).lines_with_terminator();
            for piece in lines.flat_map(|line| line.chunks(MAX_PIECE_BYTES)) {
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(piece);
                *candidate.pieces.entry(hash).or_default() += piece.len() as u64;
            }
            candidate.size = bytes.len() as u64;
            *bytes_read += candidate.size;
        }
        Ok(candidate)
    }

    /// The share of the larger file that is in lines of both.
    fn similarity(&self, other: &Self) -> u64 {
        let (smaller, larger) = (self.size.min(other.size), self.size.max(other.size));
        if smaller == 0 || smaller * 2 < larger {
            return 0;
        }
        let shared = self.pieces.iter().filter_map(|(piece, bytes)| Some(*other.pieces.get(piece)?.min(bytes)));
        shared.sum::<u64>() * IDENTICAL / larger
    }
}
