//! Finds private keys by their markers: PEM, OpenSSH, PGP, SSH2 and PuTTY.

use memchr::memmem;

use super::bytes::{Span, counted, head, leading, tail, trailing};
use super::key_body::KeyBody;

const MAX_LABEL_BYTES: usize = 48;

/// A private key header and the data after it, which is never empty.
pub struct KeyBlock {
    pub span: Span,
    pub body: KeyBody,
    /// Where the data ends in the text.
    pub data_end: usize,
    /// Whether the closing marker follows the data.
    pub closed: bool,
}

/// Returns the key blocks in `text`, whole or cut short.
pub fn find_key_blocks(text: &[u8]) -> Vec<KeyBlock> {
    let armored = markers(text, "BEGIN ").map(|header| armored_block(text, header));
    let putty = memmem::find_iter(text, "Private-Lines: ").map(|start| putty_block(text, start));
    let mut blocks: Vec<_> = armored.chain(putty).collect();
    blocks.retain(|block| !block.body.data.is_empty());
    blocks.sort_by_key(|block| block.span.start);
    blocks
}

/// Returns each stretch from a PEM private key header to the next footer, whatever it holds.
pub fn find_pem_spans(text: &[u8]) -> Vec<Span> {
    let is_pem = |marker: &Span| text[marker.clone()].ends_with(b"KEY-----");
    let mut footers = markers(text, "END ").filter(is_pem);
    let mut spans: Vec<Span> = Vec::new();
    for header in markers(text, "BEGIN ").filter(is_pem) {
        if spans.last().is_some_and(|last| header.end <= last.end) {
            continue;
        }
        match footers.find(|footer| footer.end > header.end) {
            Some(footer) => spans.push(header.start..footer.end),
            None => break,
        }
    }
    spans
}

fn markers<'a>(text: &'a [u8], verb: &'static str) -> impl Iterator<Item = Span> + 'a {
    memmem::find_iter(text, verb).filter_map(|start| marker_at(text, start))
}

/// Returns the private key marker, dashes included, whose `BEGIN` or `END` is at `start`.
fn marker_at(text: &[u8], start: usize) -> Option<Span> {
    let (before, rest) = text.split_at(start);
    let opening = trailing(tail(before, 5), |byte| matches!(byte, b'-' | b' '));
    if !matches!(opening, b"-----" | b"---- ") {
        return None;
    }
    let is_label = |byte: u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    let label = leading(head(rest, MAX_LABEL_BYTES), is_label);
    let closing = leading(head(&rest[label.len()..], 5), |byte| byte == b'-');
    let name = label.trim_ascii_end();
    let is_private = name.ends_with(b" PRIVATE KEY") || name.ends_with(b" PRIVATE KEY BLOCK");
    (is_private && closing.len() >= 4).then(|| start - 5..start + label.len() + closing.len())
}

fn armored_block(text: &[u8], header: Span) -> KeyBlock {
    let limit = next_offset(text, header.end, "----");
    let body = KeyBody::read(&text[header.end..limit]);
    let dashes = leading(head(&text[limit..], 6), |byte| matches!(byte, b'-' | b' '));
    let verb = limit + dashes.len();
    let footer = marker_at(text, verb).filter(|_| body.fills_region && text[verb..].starts_with(b"END "));
    KeyBlock {
        closed: footer.is_some(),
        data_end: header.end + body.end,
        span: header.start..footer.map_or(header.end + body.end, |footer| footer.end),
        body,
    }
}

/// Reads from a `Private-Lines` field. What comes before it in a PuTTY file is public.
fn putty_block(text: &[u8], start: usize) -> KeyBlock {
    let count_start = start + "Private-Lines: ".len();
    let body_start = count_start + leading(&text[count_start..], |b| b.is_ascii_digit()).len();
    let limit = next_offset(text, body_start, "Private-");
    let body = KeyBody::read(&text[body_start..limit]);
    KeyBlock {
        closed: body.fills_region && text[limit..].starts_with(b"Private-MAC"),
        data_end: body_start + body.end,
        span: start..body_start + body.end,
        body,
    }
}

/// The offset of the next `needle`, or the end of `text`. Each body ends at the next marker, so no byte is read for two
/// headers and the scan stays linear.
fn next_offset(text: &[u8], from: usize, needle: &str) -> usize {
    let rest = &text[from..];
    from + counted(memmem::find(rest, needle.as_bytes()).unwrap_or(rest.len()))
}
