//! Reads the quotes, escapes and expansions inside words.

use std::collections::HashMap;
use std::ops::Range;

use crate::parse::syntax::{MAX_NESTING, Part, Word};
use crate::text::unescape;

/// Longer ones come before their prefixes.
const OPERATORS: [&str; 14] = [":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/"];

pub struct Source<'a> {
    pub text: &'a str,
    pub is_partial: bool,
    substitution_ends: HashMap<usize, usize>,
    at: usize,
    end: usize,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Bare,
    DoubleQuoted,
    /// As in a heredoc, where quotes are ordinary.
    Body,
    /// The operand in `${…}`.
    Operand,
}

fn push(word: &mut Word, c: char, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        (Some(Part::Quoted(text)), true) | (Some(Part::Bare(text)), false) => text.push(c),
        (_, true) => word.push(Part::Quoted(c.into())),
        (_, false) => word.push(Part::Bare(c.into())),
    }
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, substitution_ends: HashMap<usize, usize>) -> Self {
        Self { text, is_partial: false, substitution_ends, at: 0, end: 0, depth: 0 }
    }

    pub fn words(&mut self, range: Range<usize>) -> Vec<Word> {
        (self.at, self.end) = (range.start, range.end);
        let mut words = Vec::new();
        while !self.rest().is_empty() {
            if self.rest().starts_with('#') && self.at > range.start {
                self.until('\n', false);
            }
            words.push(self.parts(Mode::Bare));
        }
        words.retain(|word| !word.is_empty());
        words
    }

    /// Reads the range as one word in which only `$` and backticks are special.
    pub fn quoted(&mut self, range: Range<usize>) -> Word {
        (self.at, self.end) = (range.start, range.end);
        self.parts(Mode::Body)
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..self.end).unwrap_or_default()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keep(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn until(&mut self, closer: char, has_escapes: bool) -> &'a str {
        let (rest, start) = (self.rest(), self.at);
        while let Some(c) = self.next() {
            if c == closer {
                return &rest[..self.at - start - 1];
            } else if c == '\\' && has_escapes {
                self.next();
            }
        }
        rest
    }

    fn parts(&mut self, mode: Mode) -> Word {
        let mut word = Word::new();
        if self.depth >= MAX_NESTING {
            (self.is_partial, self.at) = (true, self.end);
        }
        self.depth += 1;
        let is_quoted = matches!(mode, Mode::DoubleQuoted | Mode::Body);
        while let Some(c) = self.next() {
            match c {
                ' ' | '\t' | '\n' | '\r' if mode == Mode::Bare => break,
                '"' if mode == Mode::DoubleQuoted => break,
                '}' if mode == Mode::Operand => break,
                '"' if !is_quoted => {
                    let inner = self.parts(Mode::DoubleQuoted);
                    word.extend(inner.is_empty().then(|| Part::Quoted(String::new())));
                    word.extend(inner);
                }
                '\'' if !is_quoted => word.push(Part::Quoted(self.until('\'', false).to_owned())),
                '\\' => match self.next() {
                    Some('\n') | None => {}
                    Some(c) if !is_quoted || "$`\\".contains(c) || (c == '"' && mode == Mode::DoubleQuoted) => {
                        push(&mut word, c, true);
                    }
                    Some(c) => ['\\', c].into_iter().for_each(|c| push(&mut word, c, true)),
                },
                '`' => {
                    let script = self.until('`', true).replace("\\`", "`").replace("\\$", "$").replace("\\\\", "\\");
                    word.push(Part::Substitution { script, is_quoted });
                }
                '<' | '>' if self.substitution_ends.contains_key(&(self.at - 1)) && self.eat("(") => {
                    word.push(Part::Process { script: self.parenthesized().to_owned(), is_input: c == '<' });
                }
                '$' if !is_quoted && self.rest().starts_with('"') => {}
                '$' => match self.dollar(is_quoted) {
                    Some(part) => word.push(part),
                    None => push(&mut word, '$', true),
                },
                _ => push(&mut word, c, is_quoted),
            }
        }
        self.depth -= 1;
        word
    }

    fn dollar(&mut self, is_quoted: bool) -> Option<Part> {
        if !is_quoted && self.eat("'") {
            return Some(Part::Quoted(unescape(self.until('\'', true))));
        }
        if self.eat("(") {
            let start = self.at;
            let script = self.parenthesized();
            if script.starts_with('(') && script.ends_with(')') && !self.substitution_ends.contains_key(&(start - 2)) {
                let outer = (self.at, self.end);
                let inner = self.quoted(start..start + script.len());
                (self.at, self.end) = outer;
                return Some(Part::Arithmetic(inner));
            }
            return Some(Part::Substitution { script: script.to_owned(), is_quoted });
        }
        let is_braced = self.eat("{");
        let name = self.name(is_braced).to_owned();
        if !is_braced {
            return (!name.is_empty()).then_some(Part::Variable {
                name,
                operator: "",
                operand: Word::new(),
                is_quoted,
            });
        }
        let _is_whole_array = self.eat("[@]") || self.eat("[*]");
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let operand = self.parts(Mode::Operand);
        let operator = operator.unwrap_or(if operand.is_empty() { "" } else { "other" });
        Some(Part::Variable { name, operator, operand, is_quoted })
    }

    fn name(&mut self, is_braced: bool) -> &'a str {
        let rest = self.rest();
        if rest.starts_with(|c: char| "@*#?$!-".contains(c) || (c.is_ascii_digit() && !is_braced)) {
            self.at += 1;
            return &rest[..1];
        }
        self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// Reads past the `)` of a substitution whose first two characters were just read.
    fn parenthesized(&mut self) -> &'a str {
        let (rest, start) = (self.rest(), self.at);
        if let Some(&end) = self.substitution_ends.get(&(start - 2)).filter(|end| (start + 1..=self.end).contains(end))
        {
            self.at = end;
            return &rest[..end - start - 1];
        }
        // The grammar misses some, as at the start of an indented line in a heredoc.
        let mut open = 1;
        while let Some(c) = self.next() {
            match c {
                '(' => open += 1,
                ')' if open == 1 => return &rest[..self.at - start - 1],
                ')' => open -= 1,
                '\\' => _ = self.next(),
                '\'' | '"' => _ = self.until(c, c == '"'),
                _ => {}
            }
        }
        self.is_partial = true;
        rest
    }
}
