//! The host that an address names.

/// Returns the lowercase host of a URL, of `host:port/path` or of `user@host:path`.
pub fn host_of(url: &str) -> Option<String> {
    let url = url.trim();
    let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c));
    let rest = match url.split_once("://") {
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("file") => return None,
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        _ => url,
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    // Clients disagree on whether a backslash ends the authority, so this must match no granted host.
    if authority.contains('\\') {
        return Some(authority.to_lowercase());
    }
    let address = authority.rsplit('@').next()?;
    let host = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next()?,
        None => address.split(':').next()?.trim_end_matches('.'),
    };
    (!host.is_empty() && !host.contains(char::is_whitespace)).then(|| host.to_lowercase())
}
