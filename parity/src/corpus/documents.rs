//! Valid JSON, spelled in every way that the grammar allows.

use std::collections::BTreeSet;

use super::Random;

pub const MAX_INTEGER: u64 = (1 << 53) - 1;
pub const MAX_DEPTH: u64 = 128;

pub fn any(rng: &mut Random) -> String {
    value(rng, 3)
}

/// An object whose keys share a prefix, so that their order depends on one character.
pub fn confusable_keys(rng: &mut Random) -> String {
    let prefix = rng.text(0..=2);
    let keys = rng.several(2..=8, |rng| prefix.clone() + &key(rng));
    object(rng, keys, 0)
}

pub fn string(rng: &mut Random) -> String {
    // Long enough, at times, to cross the blocks of a vectorized scan and of SHA-256.
    let longest = rng.pick([4, 12, 12, 90]);
    let text = rng.text(0..=longest);
    quoted(rng, &text)
}

pub fn integer(rng: &mut Random) -> String {
    let edge = match rng.number(0..=3) {
        0 => 1 << rng.number(0..=53),
        1 => 10_u64.pow(rng.number(0..=15) as u32),
        2 => rng.pick([0, MAX_INTEGER]),
        _ => rng.number(0..=MAX_INTEGER),
    };
    let magnitude = (edge + rng.number(0..=2)).saturating_sub(1).min(MAX_INTEGER);
    spell_integer(rng, magnitude)
}

pub fn spell_integer(rng: &mut Random, magnitude: u64) -> String {
    let (sign, e, digits) = (rng.pick(["", "-"]), rng.pick(["e", "E"]), magnitude.to_string());
    let (plus, zeros) = (rng.pick(["", "+", "+00"]), "0".repeat(rng.number(1..=25) as usize));
    match rng.number(0..=5) {
        0 => format!("{sign}{digits}.{zeros}"),
        1 => format!("{sign}0.{zeros}{digits}{e}{plus}{}", zeros.len() + digits.len()),
        2 | 3 if magnitude == 0 => format!("{sign}0{e}{}9{zeros}", rng.pick(["", "-"])),
        2 => format!("{sign}{digits}{zeros}{e}-{}", zeros.len()),
        3 => {
            let significant = digits.trim_end_matches('0');
            format!("{sign}{significant}{e}{plus}{}", digits.len() - significant.len())
        }
        _ => format!("{sign}{digits}"),
    }
}

/// A document with CRLF line ends, a byte order mark, or both.
pub fn windows_file(rng: &mut Random) -> String {
    let (start, end) = rng.pick([("\u{feff}", ""), ("\u{feff}", "\r\n"), ("\u{feff}\r\n", "\r\n"), ("", "\r\n")]);
    format!("{start}{}{end}", any(rng))
}

pub fn deepest(rng: &mut Random) -> String {
    let depth = rng.pick([MAX_DEPTH - 1, MAX_DEPTH]);
    nested(rng, depth)
}

pub fn nested(rng: &mut Random, depth: u64) -> String {
    let innermost = rng.pick(["[]", "{}", "[1]"]).to_owned();
    (1..depth)
        .fold(innermost, |inner, _| if rng.one_in(2) { format!("[{inner}]") } else { format!("{{\"a\":{inner}}}") })
}

pub fn quoted(rng: &mut Random, text: &str) -> String {
    format!("\"{}\"", String::from_iter(text.chars().map(|character| spell_character(rng, character))))
}

fn spell_character(rng: &mut Random, character: char) -> String {
    let short = "\"\\/\u{8}\u{c}\n\r\t".chars().zip("\"\\/bfnrt".chars()).find(|(raw, _)| *raw == character);
    match short {
        Some((_, letter)) if rng.one_in(2) => format!("\\{letter}"),
        _ if character < ' ' || matches!(character, '"' | '\\') || rng.one_in(3) => {
            let escape = |unit: &u16| if rng.one_in(2) { format!("\\u{unit:04x}") } else { format!("\\u{unit:04X}") };
            character.encode_utf16(&mut [0; 2]).iter().map(escape).collect()
        }
        _ => character.to_string(),
    }
}

fn value(rng: &mut Random, depth: u64) -> String {
    match rng.number(0..=if depth == 0 { 2 } else { 6 }) {
        0 => rng.pick(["null", "true", "false"]).to_owned(),
        1 => integer(rng),
        2 => {
            let text = rng.text(0..=6);
            quoted(rng, &text)
        }
        3 | 4 => {
            let items: Vec<_> = rng.several(0..=3, |rng| spaced(rng, |rng| value(rng, depth - 1)));
            format!("[{}{}]", items.join(","), space(rng))
        }
        _ => {
            let keys = rng.several(0..=3, key);
            object(rng, keys, depth - 1)
        }
    }
}

fn key(rng: &mut Random) -> String {
    if rng.one_in(5) {
        return rng.pick(["", "__proto__", "9", "10", "a", "A", "\u{e9}", "e\u{301}"]).to_owned();
    }
    rng.text(1..=2)
}

fn object(rng: &mut Random, mut keys: Vec<String>, depth: u64) -> String {
    let mut seen = BTreeSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    let member = |key: &String| spaced(rng, |rng| quoted(rng, key)) + ":" + &spaced(rng, |rng| value(rng, depth));
    format!("{{{}{}}}", Vec::from_iter(keys.iter().map(member)).join(","), space(rng))
}

fn spaced(rng: &mut Random, token: impl FnOnce(&mut Random) -> String) -> String {
    format!("{}{}{}", space(rng), token(rng), space(rng))
}

fn space(rng: &mut Random) -> &'static str {
    rng.pick(["", "", "", "", " ", "\t", "\n", "\r", "\r\n  "])
}
