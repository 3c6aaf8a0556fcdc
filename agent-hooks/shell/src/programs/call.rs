//! One call of a program, and its options.

use crate::text::{FETCHED, UNKNOWN, file_name, listed};

const SYSTEM_DIRECTORIES: &str = "/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin";
/// Programs that are installed under versioned names, such as `python3.12`.
const VERSIONED: &str = "python pypy pip ruby perl php node lua";

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// As the tables have it: see [`program_name`].
    pub name: &'a str,
    /// As it was typed.
    pub program: &'a str,
    pub args: &'a [String],
    pub input: Option<&'a str>,
}

/// Returns the name in lowercase, without directory, version or Windows extension.
pub fn program_name(program: &str) -> String {
    let name = file_name(program).to_ascii_lowercase();
    let name = [".exe", ".cmd", ".bat"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let stem = if name.starts_with("mkfs.") { "mkfs" } else { stem };
    if listed(VERSIONED, stem) || stem == "mkfs" { stem } else { name }.to_owned()
}

impl<'a> Call<'a> {
    /// The same call as if of its subcommand, with these arguments.
    pub fn with_args(&self, args: &'a [String]) -> Self {
        Self { args, ..*self }
    }

    /// Whether the program is named by a path that anyone could have written to.
    pub fn is_local_file(&self) -> bool {
        self.program.rsplit_once(['/', '\\']).is_some_and(|(directory, _)| !listed(SYSTEM_DIRECTORIES, directory))
    }

    /// Whether `--help` comes where it cannot be the value of an option, or a word of an inner command.
    pub fn only_asks_for_help(&self) -> bool {
        let mut leading = self.args.iter().skip_while(|arg| !arg.starts_with('-'));
        let passes_on = "ssh docker podman kubectl echo printf source . su find rails rake make";
        let is_alone = self.args.len() == 1;
        leading.next().is_some_and(|arg| arg == "--help")
            && (is_alone || !(listed(passes_on, self.name) || self.is_interpreter()))
    }

    fn is_interpreter(&self) -> bool {
        listed(VERSIONED, self.name) || listed("awk gawk cat head tail less more", self.name)
    }

    pub fn split_at_dashes(&self) -> (&'a [String], &'a [String]) {
        match self.args.iter().position(|arg| arg == "--") {
            Some(at) => (&self.args[..at], &self.args[at + 1..]),
            None => (self.args, &[]),
        }
    }

    /// The output of a program that we do not model: unknown, and fetched if its input was.
    pub fn derived_output(&self) -> String {
        if self.input.is_some_and(|input| input.contains(FETCHED)) { FETCHED } else { UNKNOWN }.into()
    }

    /// Reads options wherever they are, as GNU programs do. `valued` lists those that take a value.
    pub fn options(&self, valued: &str) -> Options<'a> {
        Options::parse(self.args, valued, false)
    }

    /// Reads options up to the first operand, which starts [`Options::rest`].
    pub fn leading_options(&self, valued: &str) -> Options<'a> {
        Options::parse(self.args, valued, true)
    }
}

#[derive(Default)]
pub struct Options<'a> {
    /// Clusters are taken apart: `-rf` is `-r` and `-f`.
    pub flags: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands come before `--`, if it is there.
    pub before_dashes: Option<usize>,
    pub rest: &'a [String],
}

impl<'a> Options<'a> {
    fn parse(args: &'a [String], valued: &str, stops_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut words = args.iter();
        loop {
            let rest = words.as_slice();
            let Some(word) = words.next() else { return options };
            if options.before_dashes.is_some() || word.len() < 2 || !word.starts_with('-') {
                if stops_at_operand {
                    return Self { rest, ..options };
                }
                options.operands.push(word);
            } else if word == "--" {
                options.before_dashes = Some(options.operands.len());
            } else if listed(valued, word) {
                options.flags.push((word.clone(), words.next().map(String::as_str)));
            } else if word.starts_with("--") {
                let (name, value) = word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
                options.flags.push((name.to_owned(), value));
            } else {
                // No program has a longer cluster.
                for (at, letter) in word.char_indices().skip(1).take(64) {
                    let (flag, attached) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                    if listed(valued, &flag) {
                        let value = if attached.is_empty() { words.next().map(String::as_str) } else { Some(attached) };
                        options.flags.push((flag, value));
                        break;
                    }
                    options.flags.push((flag, None));
                }
            }
        }
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| listed(names, flag))
    }

    /// Like [`has`](Self::has), for programs that take any prefix of a long option.
    pub fn has_abbreviated(&self, names: &str) -> bool {
        let abbreviates = |flag: &str| flag.len() > 2 && names.split(' ').any(|name| name.starts_with(flag));
        self.flags.iter().any(|(flag, _)| listed(names, flag) || abbreviates(flag))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.flags.iter().filter(|(flag, _)| listed(names, flag)).filter_map(|(_, value)| *value).collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }

    pub fn operands_from(&self, index: usize) -> &[&'a str] {
        self.operands.get(index..).unwrap_or_default()
    }
}
