//! Scopes, as people on any system type them.

use super::Random;

/// Unicode fixed the case mappings of these long ago, so every runtime agrees on them.
const NAMES: [&str; 18] = [
    "src",
    "Src",
    "README.md",
    "two words",
    ".hidden",
    "...",
    "a..b",
    "CON",
    "ab:c",
    "caf\u{e9}",
    "CAFE\u{301}",
    "ΟΔΟΣ",
    "İI",
    "Straße",
    "\u{ff21}",
    "\u{e000}",
    "\u{1f600}",
    "\u{10400}",
];

pub fn normalized(rng: &mut Random) -> String {
    let mut parts: Vec<_> = rng.several(1..=3, |rng| rng.pick(NAMES).to_owned());
    // A contract drops a repeated scope, so each is made unique.
    parts.push(format!("N{}", rng.number(0..=u32::MAX.into())));
    parts.join("/") + rng.pick(["", "/"])
}

pub fn valid(rng: &mut Random) -> String {
    let scope = format!("{}{}", rng.pick(["", "", "./", "././"]), normalized(rng));
    respelled(rng, &scope)
}

pub fn invalid(rng: &mut Random) -> String {
    let scope = normalized(rng);
    let broken = match rng.number(0..=3) {
        0 => format!("{}{scope}", rng.pick(["/", "//host/", "C:/", "c:", "../"])),
        1 => format!("{scope}/..{}", rng.pick(["", "/", "/a"])),
        2 => format!("{scope}{}", rng.pick(["*", "?", "[", "]", "!"])),
        _ => rng.pick(["", ".", "./", "/", "./."]).to_owned(),
    };
    respelled(rng, &broken)
}

fn respelled(rng: &mut Random, scope: &str) -> String {
    let padding = ["", "", "", " ", "\t", "\r\n", "\u{a0}", "\u{3000}"];
    let mut spelling = rng.pick(padding).to_owned();
    for character in scope.chars() {
        match character {
            '/' => spelling += rng.pick(["/", "/", "\\", "\\", "//", "\\\\", "/./", "\\.\\"]),
            other => spelling.push(other),
        }
    }
    spelling + rng.pick(padding)
}
