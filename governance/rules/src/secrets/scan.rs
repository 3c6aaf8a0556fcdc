//! The scan that refuses commits.

use saf_canon::sha256_hex;

use super::RedactionVersion;
use super::lookalikes::{is_inside_blob, is_placeholder};
use super::private_keys::{KeyBlock, find_key_blocks};
use super::tokens::{Token, find_tokens};

/// Where a secret is and what kind it is, without the secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// A phrase for a message, such as "a GitHub token".
    pub kind: &'static str,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// The byte at which it starts.
    pub offset: usize,
    /// The digest of the token, or of a key's base64: the same wherever the secret moves.
    pub fingerprint: String,
}

/// Returns the known tokens and private keys in a file's `content`, in order.
pub fn scan(content: &[u8]) -> Vec<Secret> {
    match content {
        [0xff, 0xfe, ..] => scan_utf16(content, u16::from_le_bytes),
        [0xfe, 0xff, ..] => scan_utf16(content, u16::from_be_bytes),
        _ => scan_bytes(content),
    }
}

/// The UTF-16 byte order mark of `content`, if it has one. A caller that scans a file in pieces must start each piece
/// with it.
pub fn encoding_mark(content: &[u8]) -> &[u8] {
    content.get(..2).filter(|mark| matches!(mark, [0xff, 0xfe] | [0xfe, 0xff])).unwrap_or_default()
}

/// Windows PowerShell writes UTF-16 when output is redirected to a file.
fn scan_utf16(content: &[u8], decode: fn([u8; 2]) -> u16) -> Vec<Secret> {
    let narrow = |&unit| u8::try_from(decode(unit)).unwrap_or(u8::MAX);
    let narrowed: Vec<u8> = content.as_chunks().0.iter().map(narrow).collect();
    let mut secrets = scan_bytes(&narrowed);
    for secret in &mut secrets {
        secret.offset *= 2;
    }
    // A tool may have appended plain bytes to the file.
    secrets.extend(scan_bytes(content));
    secrets.sort_by_key(|secret| secret.offset);
    secrets
}

fn scan_bytes(text: &[u8]) -> Vec<Secret> {
    let tokens = find_tokens(text, RedactionVersion::V2).into_iter();
    let tokens = tokens
        .filter(|token| is_real_token(text, token))
        .map(|token| (token.span.start, token.shape.kind, sha256_hex(&text[token.span])));
    let keys = find_key_blocks(text).into_iter();
    let keys = keys
        .filter(|block| is_real_key(text, block))
        .map(|block| (block.span.start, "a private key", sha256_hex(&block.body.data)));
    let mut found: Vec<_> = tokens.chain(keys).collect();
    found.sort();

    let (mut line, mut counted) = (1, 0);
    let locate = |(offset, kind, fingerprint)| {
        line += memchr::memchr_iter(b'\n', &text[counted..offset]).count();
        counted = offset;
        Secret { kind, line, offset, fingerprint }
    };
    found.into_iter().map(locate).collect()
}

fn is_real_token(text: &[u8], token: &Token) -> bool {
    !token.shape.publishable && !is_placeholder(token.body) && !is_inside_blob(text, &token.span)
}

fn is_real_key(text: &[u8], block: &KeyBlock) -> bool {
    /// The length in base64 of the smallest real key, an Ed25519 one.
    const MIN_KEY_BYTES: usize = 64;
    let data = &block.body.data;
    // Every line must be a placeholder, so a key with only one part masked is still reported.
    let is_masked = data.chunks(MIN_KEY_BYTES).all(is_placeholder);
    let after_data = text[block.data_end..].trim_ascii_start();
    let is_elided = after_data.starts_with(b"...") || after_data.starts_with("…".as_bytes());
    let is_excerpt = is_elided && data.len() < MIN_KEY_BYTES;
    (block.closed || block.body.looks_like_key) && !is_masked && !is_excerpt
}
