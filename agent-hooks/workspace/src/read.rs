//! Reads a file for an agent, with its secrets redacted.

use std::io::{ErrorKind, Read};

use saf_canon::sha256_hex;
use saf_engine::CommandResult;
use saf_rules::code::Code;
use saf_rules::secrets::redact;
use serde_json::{Value, json};

use crate::admission;
use crate::error::{io_error, refusal};
use crate::root::Root;

const MAX_BYTES: u64 = 8 << 20;

pub(crate) fn read(root: &Root, target: &str) -> CommandResult<Value> {
    let path = root.resolve(target, false)?;
    admission::check_read(root, &path)?;
    let mut content = Vec::new();
    let size = match root.tree().reader(&path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(refusal(Code::NotFound, &path, "there is no such file"));
        }
        read => read.map_err(io_error(&path))?,
    };
    if size as u64 > MAX_BYTES {
        return Err(refusal(Code::InputInvalid, &path, "it is larger than the limit of 8 MiB"));
    }
    let shown = redact(&String::from_utf8_lossy(&content));
    Ok(json!({"path": path, "redacted": shown.as_bytes() != content, "content": shown, "sha256": sha256_hex(&content)}))
}
