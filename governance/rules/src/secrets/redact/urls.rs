//! The `user:password` in a URL.

use memchr::{memchr, memmem, memrchr};

use super::markers::strip_marker;
use crate::secrets::bytes::{Span, collect_spans, leading};

pub fn find_url_credentials(text: &[u8]) -> Vec<Span> {
    collect_spans(memmem::find_iter(text, "://"), |separator| {
        let start = separator + "://".len();
        let in_authority = |byte: u8| !byte.is_ascii_whitespace() && !matches!(byte, b'/' | b'"');
        let authority = leading(&text[start..], in_authority);
        // The last `@`, because people leave the ones in a password unescaped.
        let credentials = &authority[..memrchr(b'@', authority)?];
        let unredacted = strip_marker(credentials).unwrap_or(credentials);
        let password = &unredacted[memchr(b':', unredacted)? + 1..];
        let is_hidden = strip_marker(password).unwrap_or(password).is_empty();
        (!is_hidden).then(|| start..start + credentials.len())
    })
}
