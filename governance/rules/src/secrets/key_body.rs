//! Reads the base64 after a private key header, skipping any quotes, escapes and comment marks around it.
//!
//! Code that only mentions a header is followed by names and prose, which also consist of base64 characters. So a run
//! of such characters counts as key data only if it fills a line, or is too random to be a name.

use super::bytes::{head, is_base64, is_blank, is_line_break, is_quote, leading};
use super::lookalikes::has_base64_capitals;

/// How much other text may come between two runs of data, white space aside.
const MAX_SKIPPED_BYTES: usize = 96;
const MAX_ARMOR_LINE_BYTES: usize = 256;
const ARMOR_FIELDS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];

#[derive(Default)]
pub struct KeyBody {
    /// The base64, without line breaks, indentation or quotes.
    pub data: Vec<u8>,
    /// Where the data ends in the region.
    pub end: usize,
    /// Whether some run looks enough like key data to count even without a closing marker.
    pub looks_like_key: bool,
    /// Whether little or nothing comes between the data and the end of the region.
    pub fills_region: bool,
}

/// What kinds of text have been skipped since the header or the last run of data.
#[derive(Default)]
struct Gap {
    line_break: bool,
    quote: bool,
    code: bool,
    skipped_bytes: usize,
}

impl KeyBody {
    /// Reads `region`, the text between a header and the next marker.
    pub fn read(region: &[u8]) -> Self {
        let mut body = Self::default();
        let mut gap = Gap::default();
        let mut offset = 0;
        while offset < region.len() && gap.skipped_bytes <= MAX_SKIPPED_BYTES {
            let (before, rest) = region.split_at(offset);
            if let Some(len) = armor_line_len(rest) {
                offset += len;
                continue;
            }
            let (run, after) = rest.split_at(run_len(rest));
            let fills_line = gap.opens_line(before) && gap.closes_line(after);
            if run.iter().any(u8::is_ascii_alphanumeric) && (fills_line || is_random(run)) {
                offset += run.len();
                body.data.extend(run.iter().filter(|&&byte| byte != b'\\'));
                body.end = offset;
                body.looks_like_key |= run.len() >= 32 || starts_like_a_key(run) || is_mixed(run);
                gap = Gap::default();
            } else {
                offset += gap.skip(rest, run);
            }
        }
        body.fills_region = offset == region.len();
        body
    }
}

impl Gap {
    /// Skips the start of `rest`, which is not data, and returns how many bytes it skipped.
    fn skip(&mut self, rest: &[u8], run: &[u8]) -> usize {
        if let Some(len) = line_break_len(rest) {
            self.line_break = true;
            return len;
        }
        let skipped = match rest {
            [byte, ..] if is_blank(*byte) => return 1,
            [b'\\', b't', ..] => return 2,
            _ => head(rest, run.len().max(1)),
        };
        // String concatenation and comment leaders may stand between the lines of a key.
        let is_decoration = |&byte: &u8| is_quote(byte) || b"+,.\\/#*>".contains(&byte);
        self.quote |= skipped.iter().copied().any(is_quote);
        self.code |= !skipped.iter().all(is_decoration);
        self.skipped_bytes += skipped.len();
        skipped.len()
    }

    /// Whether a run after `before` starts a line of the key. After a quote, only a run that directly follows a quote
    /// does: any other is outside the string literal, and so is a variable's name.
    fn opens_line(&self, before: &[u8]) -> bool {
        let is_literal = !self.quote || before.last().copied().is_some_and(is_quote);
        self.line_break && !self.code && is_literal
    }

    fn closes_line(&self, after: &[u8]) -> bool {
        let after = &after[leading(head(after, 8), is_blank).len()..];
        match after {
            [] => true,
            [byte, ..] if is_quote(*byte) => !self.quote,
            _ => line_break_len(after).is_some(),
        }
    }
}

/// Measures a run of base64, in which some JSON writers escape each `/`.
fn run_len(text: &[u8]) -> usize {
    let mut len = leading(text, is_base64).len();
    while text[len..].starts_with(b"\\/") {
        len += 1 + leading(&text[len + 1..], is_base64).len();
    }
    len
}

/// Measures a line break: a real one, or one escaped once or twice.
fn line_break_len(text: &[u8]) -> Option<usize> {
    match text {
        [byte, ..] if is_line_break(*byte) => Some(1),
        [b'\\', b'n' | b'r', ..] => Some(2),
        [b'\\', b'\\', b'n' | b'r', ..] => Some(3),
        _ => None,
    }
}

fn armor_line_len(text: &[u8]) -> Option<usize> {
    ARMOR_FIELDS.iter().find(|field| text.starts_with(field.as_bytes()))?;
    (1..text.len().min(MAX_ARMOR_LINE_BYTES)).find(|&len| line_break_len(&text[len..]).is_some())
}

fn is_random(run: &[u8]) -> bool {
    (run.len() >= 40 && is_mixed(run)) || (run.len() >= 16 && starts_like_a_key(run))
}

fn is_mixed(run: &[u8]) -> bool {
    run.len() >= 12 && has_base64_capitals(run) && run.iter().any(u8::is_ascii_lowercase)
}

/// Recognises the encoded start of a DER sequence or of `openssh-key-v1`.
fn starts_like_a_key(run: &[u8]) -> bool {
    let openings = ["MII", "MIG", "MHc", "MC4C", "b3BlbnNz"];
    openings.iter().any(|opening| run.starts_with(opening.as_bytes()))
}
