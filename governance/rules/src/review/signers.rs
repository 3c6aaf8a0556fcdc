//! `.safrs/allowed_signers`: the reviewers, in OpenSSH's format.

use crate::path::fold;

pub const ALLOWED_SIGNERS: &str = ".safrs/allowed_signers";

pub fn is_same_person(a: &str, b: &str) -> bool {
    fold(a.trim()) == fold(b.trim())
}

/// Every name under which `allowed_signers` lists the public key with this base64 text.
pub fn principals_of<'a>(allowed_signers: &'a str, key: &str) -> Vec<&'a str> {
    let lines = allowed_signers.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let listing = lines.filter(|line| line.split_whitespace().skip(1).any(|word| word == key));
    let names = listing.filter_map(|line| match line.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => line.split_whitespace().next(),
    });
    names.flat_map(|names| names.split(',')).filter(|name| !name.contains(['*', '?', '!'])).collect()
}

#[cfg(test)]
mod tests {
    use super::principals_of;

    #[test]
    fn a_key_has_every_name_that_it_is_listed_under() {
        let file = "# c@x ssh-ed25519 AAAA\na@x,*@y ssh-ed25519 AAAA\r\n\"b c@x\" namespaces=\"git\" ssh-ed25519 AAAA note\n\
                    d@x ssh-ed25519 AAAAB\n";
        assert_eq!(principals_of(file, "AAAA"), ["a@x", "b c@x"]);
    }
}
