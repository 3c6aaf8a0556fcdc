//! How a committed file looks in the work tree. Git stores neither its whole mode nor, always, its exact bytes.

use std::cell::OnceCell;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use saf_repo::{Id, IndexFiles, Repo, is_blob};
use serde::{Deserialize, Serialize};

use crate::head::HeadEntry;
use crate::platform::supported_mode;
use crate::stat::Kind;
use crate::tree::{Tree, split};

/// A larger file is never held in memory, and so is not tried with other line endings.
const MAX_IN_MEMORY_BYTES: u64 = 8 << 20;
/// A part of the name of each attribute that makes Git convert a file.
const CONVERTING_ATTRIBUTES: [&str; 6] = ["text", "eol", "crlf", "filter", "ident", "encoding"];
/// How many files are looked at to find the usual modes.
const SAMPLES: usize = 5;

/// How a file's bytes follow from its blob.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Form {
    #[default]
    Same,
    /// Each LF is a CRLF.
    Crlf,
}

impl Form {
    /// The form in which `file` is the blob `id`, if any. Where both fit, it is the `usual` one.
    pub fn of(mut file: impl Read, bytes: u64, id: Id, usual: Self) -> io::Result<Option<Self>> {
        if bytes > MAX_IN_MEMORY_BYTES {
            return Ok(is_blob(id, file, bytes).then_some(Self::Same));
        }
        let mut content = Vec::with_capacity(bytes as usize);
        file.read_to_end(&mut content)?;
        let is_the_blob = |content: &[u8]| is_blob(id, content, content.len() as u64);
        if is_the_blob(&content) {
            return Ok(Some(if content.contains(&b'\n') { Self::Same } else { usual }));
        }
        let blob = content.replace("\r\n", "\n");
        Ok((Self::Crlf.apply(&blob) == content && is_the_blob(&blob)).then_some(Self::Crlf))
    }

    /// The bytes of the file for a blob, or for any piece of it.
    pub fn apply(self, blob: &[u8]) -> Vec<u8> {
        if self == Self::Crlf { blob.replace("\n", "\r\n") } else { blob.to_vec() }
    }
}

/// How most committed files look, so that a snapshot need only list the others.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Usual {
    file_mode: u32,
    pub directory_mode: u32,
    pub form: Form,
}

impl Usual {
    /// The umask at the checkout decided the modes, and need not be this process's. So it asks a few of the files.
    pub fn of(tree: &Tree, index: Option<&IndexFiles>, form: Form) -> Self {
        let files =
            index.into_iter().flat_map(|index| (0..SAMPLES).filter_map(|n| index.get(n * index.count() / SAMPLES)));
        let paths = Vec::from_iter(files.filter_map(|file| file.path.to_str().ok()));
        let commonest = |kind: Kind, paths: &mut dyn Iterator<Item = &str>| {
            let found = paths.filter_map(|path| tree.stat(path).ok()?).filter(|stat| stat.kind == kind);
            let modes = Vec::from_iter(found.map(|stat| stat.mode));
            modes.iter().copied().max_by_key(|mode| modes.iter().filter(|other| *other == mode).count())
        };
        let file_mode = commonest(Kind::File, &mut paths.iter().copied());
        let directory_mode = commonest(Kind::Directory, &mut paths.iter().map(|path| split(path).0));
        Self { file_mode: file_mode.unwrap_or(0o644), directory_mode: directory_mode.unwrap_or(0o755), form }
    }

    pub fn mode_of_file(self, entry: HeadEntry) -> u32 {
        // Whoever may read an executable file may run it.
        if entry.is_executable() {
            supported_mode(self.file_mode | (self.file_mode & 0o444) >> 2)
        } else {
            self.file_mode
        }
    }
}

/// Git's settings for checking files out.
pub(crate) struct Checkout<'r> {
    repo: Option<&'r Repo>,
    may_convert: OnceCell<bool>,
}

impl<'r> Checkout<'r> {
    pub fn of(repo: Option<&'r Repo>) -> Self {
        Self { repo, may_convert: OnceCell::new() }
    }

    pub fn usual_form(&self) -> Form {
        if self.setting("core.autocrlf") == Some(true) { Form::Crlf } else { Form::Same }
    }

    pub fn is_sparse(&self) -> bool {
        self.setting("core.sparseCheckout") == Some(true)
    }

    pub fn compares_executable_bit(&self) -> bool {
        cfg!(unix) && self.setting("core.fileMode") != Some(false)
    }

    /// Whether a setting or an attribute for the whole work tree can make a clean file differ from its blob.
    pub fn may_convert(&self) -> bool {
        let Some(repo) = self.repo else { return false };
        *self.may_convert.get_or_init(|| {
            let converts_endings = repo.config().get("core.autocrlf").is_some_and(|value| value == "input")
                || self.usual_form() == Form::Crlf;
            let files = [
                repo.work_dir().map(|top| top.join(".gitattributes")),
                Some(repo.common_dir().join("info/attributes")),
                repo.config().user_file("core.attributesFile", "attributes"),
            ];
            converts_endings || files.iter().flatten().any(|file| has_converting_attribute(file))
        })
    }

    fn setting(&self, key: &str) -> Option<bool> {
        self.repo?.config().boolean(key)
    }
}

/// Whether Git's settings or attributes can make the clean file `path` of the work tree at `top` differ from its blob.
pub fn may_convert(repo: &Repo, top: &Path, path: &Path) -> bool {
    let has_attribute = |directory: &Path| has_converting_attribute(&top.join(directory).join(".gitattributes"));
    path.ancestors().skip(1).any(has_attribute) || Checkout::of(Some(repo)).may_convert()
}

pub(crate) fn has_converting_attribute(file: &Path) -> bool {
    // Reading a pipe would wait forever.
    file.is_file()
        && std::fs::read(file).is_ok_and(|text| CONVERTING_ATTRIBUTES.iter().any(|name| text.contains_str(name)))
}
