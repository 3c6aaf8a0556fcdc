//! Removes here-documents and here-strings from a command, so that it can be logged without the data that it carries.
//!
//! This scans the text by itself because `parse` cannot promise that nothing is missed: it gives up on some
//! commands, and does not look into a string that another shell will run, as in `ssh host 'cat <<EOF …'`.

use std::collections::HashMap;
use std::ops::Range;

const HIDDEN: &str = "[REDACTED:HERE_STRING]";
const WORD_ENDS: &[u8] = b" \t\r\n;&|<>()";

/// The command without the bodies of its here-documents, and with its here-strings hidden.
pub fn without_input(text: &str) -> String {
    let mut scanner = Scanner { text: text.as_bytes(), ..Scanner::default() };
    let mut removed = if text.contains("<<") || text.contains('@') { scanner.scan() } else { Vec::new() };
    removed.sort_by_key(|(range, _)| range.start);
    let (mut kept, mut from) = (Vec::new(), 0);
    for (range, replacement) in removed {
        if range.start >= from {
            kept.extend([&text.as_bytes()[from..range.start], replacement.as_bytes()]);
        }
        from = from.max(range.end);
    }
    kept.push(&text.as_bytes()[from..]);
    String::from_utf8_lossy(&kept.concat()).into_owned()
}

/// A quote or bracket that has been opened and not yet closed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    /// `(` or `$(`, in which there are commands.
    Commands,
    SingleQuote,
    /// `$'`, in which a backslash escapes.
    EscapingQuote,
    DoubleQuote,
    /// Arithmetic, a subscript or `${`, with the byte that closes it.
    Expression(u8),
}

struct Document {
    delimiter: Vec<u8>,
    strips_tabs: bool,
}

#[derive(Default)]
struct Scanner<'t> {
    text: &'t [u8],
    at: usize,
    open: Vec<Open>,
    /// The here-documents whose bodies start on the next line.
    documents: Vec<Document>,
    /// Where the present here-string starts, and the length of `open` there.
    here_string: Option<(usize, usize)>,
    /// The words after `<<` in a string on this line. They may be delimiters for another shell.
    quoted_delimiters: Vec<&'t [u8]>,
    /// Such words from earlier lines, each with where its body would start.
    quoted_bodies: HashMap<&'t [u8], usize>,
    /// Each part to take out, with what to put in its place.
    removed: Vec<(Range<usize>, &'static str)>,
}

impl<'t> Scanner<'t> {
    fn scan(&mut self) -> Vec<(Range<usize>, &'static str)> {
        while let Some(&byte) = self.text.get(self.at) {
            if self.here_string.is_some_and(|(_, depth)| depth >= self.open.len()) && WORD_ENDS.contains(&byte) {
                self.end_here_string();
            }
            self.step();
        }
        self.at = self.text.len();
        self.end_here_string();
        self.end_quoted_bodies();
        std::mem::take(&mut self.removed)
    }

    fn rest(&self) -> &'t [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn is_in_commands(&self) -> bool {
        matches!(self.open.last(), None | Some(Open::Commands))
    }

    fn enter(&mut self, length: usize, opened: &[Open]) {
        self.at += length;
        self.open.extend(opened);
    }

    fn leave(&mut self) {
        self.at += 1;
        self.open.pop();
    }

    fn step(&mut self) {
        use Open::{Commands, DoubleQuote, EscapingQuote, Expression, SingleQuote};
        const ARITHMETIC: [Open; 2] = [Expression(b')'); 2];
        let before = self.at.checked_sub(1).map_or(b'\n', |at| self.text[at]);
        let is_in_commands = self.is_in_commands();
        match (self.open.last().copied(), self.rest()) {
            (_, [b'\n', ..]) => self.next_line(),
            (_, [b'<', b'<', ..]) => self.redirection(),
            (Some(SingleQuote | EscapingQuote), [b'\'', ..]) | (Some(DoubleQuote), [b'"', ..]) => self.leave(),
            (Some(SingleQuote), _) => self.at += 1,
            (_, [b'\\', ..]) => self.at += 2,
            (Some(EscapingQuote), _) => self.at += 1,
            (_, [b'$', b'(', b'(', ..]) => self.enter(3, &ARITHMETIC),
            (_, [b'$', b'(', ..]) => self.enter(2, &[Commands]),
            (Some(DoubleQuote), _) => self.at += 1,
            (_, [b'@', quote @ (b'\'' | b'"'), b'\r' | b'\n', ..])
                if before.is_ascii_whitespace() || b"=(".contains(&before) =>
            {
                self.powershell_here_string(*quote);
            }
            (_, [b'$', b'\'', ..]) => self.enter(2, &[EscapingQuote]),
            (_, [b'\'', ..]) => self.enter(1, &[SingleQuote]),
            (_, [b'"', ..]) => self.enter(1, &[DoubleQuote]),
            (_, [b'$', b'{', ..]) => self.enter(2, &[Expression(b'}')]),
            (_, [b'[', ..]) if before == b'$' || is_name(before) => self.enter(1, &[Expression(b']')]),
            (_, [b'(', b'(', ..]) => self.enter(2, &ARITHMETIC),
            (_, [b'(', ..]) => self.enter(1, &[if is_in_commands { Commands } else { Expression(b')') }]),
            (Some(Commands), [b')', ..]) => self.leave(),
            (Some(Expression(closer)), [byte, ..]) if *byte == closer => self.leave(),
            (_, [b'#', ..]) if is_in_commands && WORD_ENDS.contains(&before) => self.at += self.line().len(),
            _ => self.at += 1,
        }
    }

    /// The rest of this line, without its end.
    fn line(&self) -> &'t [u8] {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) -> &'t [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| is_skipped(**byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn redirection(&mut self) {
        let length = self.skip(|byte| byte == b'<').len();
        let strips_tabs = length == 2 && !self.skip(|byte| byte == b'-').is_empty();
        self.skip(|byte| byte == b' ' || byte == b'\t');
        match (length, self.is_in_commands()) {
            (2, true) => {
                let delimiter = self.delimiter();
                self.documents.push(Document { delimiter, strips_tabs });
            }
            (2, false) => {
                let word = self.rest().iter().take_while(|byte| b"'\"\\".contains(byte)).count();
                self.quoted_delimiters.extend(Some(first_name(&self.rest()[word..])).filter(|name| !name.is_empty()));
            }
            (3, true) => self.here_string = self.here_string.or(Some((self.at, self.open.len()))),
            (3, false) => self.quoted_here_string(),
            // A conflict marker.
            _ => {}
        }
    }

    /// Reads a word, and returns it without its quotes.
    fn delimiter(&mut self) -> Vec<u8> {
        let (mut word, mut quote) = (Vec::new(), None);
        while let Some(&byte) = self.rest().first().filter(|byte| quote.is_some() || !WORD_ENDS.contains(byte)) {
            match byte {
                b'\n' => break,
                b'\'' | b'"' if quote.is_none_or(|open| open == byte) => quote = quote.xor(Some(byte)),
                b'\\' if quote.is_none() => {}
                _ => word.push(byte),
            }
            self.at += 1;
        }
        word
    }

    fn end_here_string(&mut self) {
        let word = self.here_string.take().map(|(start, _)| start..self.at);
        self.removed.extend(word.filter(|word| !word.is_empty()).map(|word| (word, HIDDEN)));
    }

    /// Hides the word after `<<<` in a string, which has quotes of the other kind, escaped ones, or none.
    fn quoted_here_string(&mut self) {
        let closer = if self.open.last() == Some(&Open::DoubleQuote) { b'"' } else { b'\'' };
        let rest = self.rest();
        let up_to = |quote: &[u8]| memchr::memmem::find(&rest[quote.len()..], quote).map(|end| end + 2 * quote.len());
        let length = match rest {
            // The string ends here. If the word goes on, that is the here-string.
            [byte, ..] if *byte == closer => {
                self.leave();
                self.here_string = self.here_string.or(Some((self.at, self.open.len())));
                return;
            }
            [b'\'' | b'"', ..] => up_to(&rest[..1]),
            [b'\\', b'"', ..] => up_to(&rest[..2]),
            _ => None,
        };
        let unquoted = || rest.iter().take_while(|byte| **byte != closer && !WORD_ENDS.contains(byte)).count();
        let word = self.at..self.at + length.unwrap_or_else(unquoted);
        self.at = word.end;
        self.removed.extend(Some((word, HIDDEN)).filter(|(word, _)| !word.is_empty()));
    }

    fn powershell_here_string(&mut self, quote: u8) {
        let body = self.at + 2;
        let end = memchr::memmem::find(&self.text[body..], &[b'\n', quote, b'@']);
        let end = end.map_or(self.text.len(), |end| body + end);
        self.removed.push((body..end, ""));
        self.at = end + 3;
    }

    fn next_line(&mut self) {
        self.at += 1;
        let line = self.line().trim_ascii();
        let name = first_name(line);
        // Quotes that close may follow the delimiter, and then more of the command.
        let is_alone = line.get(name.len()).is_none_or(|next| !next.is_ascii_whitespace());
        if let Some(start) = is_alone.then(|| self.quoted_bodies.remove(name)).flatten() {
            self.removed.push((start..self.at, ""));
        }
        let delimiters = std::mem::take(&mut self.quoted_delimiters);
        if !self.is_in_commands() {
            for delimiter in delimiters.into_iter().filter(|delimiter| !(is_alone && *delimiter == name)) {
                self.quoted_bodies.entry(delimiter).or_insert(self.at);
            }
            return;
        }
        self.at -= 1;
        self.end_quoted_bodies();
        self.at += 1;
        for document in std::mem::take(&mut self.documents) {
            self.body_of(&document);
        }
    }

    /// Removes the bodies in strings whose delimiter never came. Only a word in capitals is taken for a delimiter.
    fn end_quoted_bodies(&mut self) {
        let is_delimiter = |word: &[u8]| word.iter().any(u8::is_ascii_uppercase) && word == word.to_ascii_uppercase();
        let bodies = std::mem::take(&mut self.quoted_bodies).into_iter().filter(|(word, _)| is_delimiter(word));
        self.removed.extend(bodies.map(|(_, start)| (start..self.at, "")));
    }

    /// Takes out a body with its last line. One that does not end takes the rest of the command with it.
    fn body_of(&mut self, document: &Document) {
        let start = self.at;
        while self.at < self.text.len() {
            let line = self.line();
            let tabs = line.iter().take_while(|byte| document.strips_tabs && **byte == b'\t').count();
            let after = line[tabs..].strip_prefix(&document.delimiter[..]);
            if let (Some(rest @ [b')', ..]), Some(Open::Commands)) = (after, self.open.last()) {
                self.at += line.len() - rest.len();
                break;
            }
            self.at = self.text.len().min(self.at + line.len() + 1);
            if matches!(after, Some(b"" | b"\r")) {
                break;
            }
        }
        self.removed.push((start..self.at, ""));
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn first_name(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| is_name(**byte)).count()]
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;

    #[test]
    fn what_only_looks_like_a_here_document_drops_nothing() {
        for line in [
            "echo $((1<<2))",
            "echo \"$(( (1 + 1) << N ))\"",
            "((x <<= 1))",
            "for ((i = 1; i < 1 << 4; i++)); do :; done",
            "echo $[1<<2] ${a[1<<2]} ${x//<</y}; a[1<<2]=3",
            "echo 'a << b' \"c <<EOF\" $'d \\' << e'",
            "echo \\<\\<EOF",
            "grep '<<<<<<< HEAD' file",
            "grep '<<<' file",
            "ls # it's not <<EOF",
            "python3 -c 'x = 1 << 2\nprint(x << y)\n'",
            "git commit -m \"Use a << b\n\nIt's faster\"",
            "echo 'me@'\n",
        ] {
            let command = format!("{line}\ngit push\n2\nb\nEOF\n");
            assert_eq!(without_input(&command), command);
        }
    }

    #[test]
    fn input_goes_and_the_commands_after_it_stay() {
        for (command, shown) in [
            ("cat <<< secret", "cat <<< #"),
            ("cat <<<'a\nsecret'\"$(echo secret)\" | wc", "cat <<<# | wc"),
            ("x=$(cat <<< $'a \\' secret')", "x=$(cat <<< #)"),
            ("cat <<< a\\ secret", "cat <<< #"),
            ("sh -c \"cat <<< 'a secret' | wc\"", "sh -c \"cat <<< # | wc\""),
            ("sh -c \"cat <<< \\\"a secret\\\"\"", "sh -c \"cat <<< #\""),
            ("sh -c 'cat <<< secret'", "sh -c 'cat <<< #'"),
            ("sh -c 'cat <<< '\"a secret\"", "sh -c 'cat <<< '#"),
            ("cat <<EOF\nit's secret\n EOF\nEOF2\nEOF", "cat <<EOF"),
            ("cat <<-\t\"END OF-IT\" >f\n\tsecret\nEND\n\tEND OF-IT", "cat <<-\t\"END OF-IT\" >f"),
            ("cat <<A <<\\B\nsecret\nA\nsecret\nB", "cat <<A <<\\B"),
            ("cat <<''\nsecret\n", "cat <<''"),
            ("cat <<E\r\nsecret\r\nE\r", "cat <<E\r"),
            ("cat <<E \\\n | wc # it's\nsecret\nE", "cat <<E \\\n | wc # it's"),
            ("echo $((1<<2)); cat <<E\nsecret\nE", "echo $((1<<2)); cat <<E"),
            ("a \"$(cat <<'E'\n\"secret)\nE\n)\"", "a \"$(cat <<'E'\n)\""),
            ("a $(cat <<E\nsecret\nE)", "a $(cat <<E\n)"),
            ("ssh host 'cat <<eof\nsecret\neof\nls'", "ssh host 'cat <<eof\neof\nls'"),
            ("sh -c \"cat <<\\\"E\\\"\nsecret\nE\"", "sh -c \"cat <<\\\"E\\\"\nE\""),
            ("sh -c 'cat <<'\"'E'\"'\nsecret\nE'", "sh -c 'cat <<'\"'E'\"'\nE'"),
            ("sh -c 'cat <<EOF\nsecret'", "sh -c 'cat <<EOF\n"),
            ("$a = @'\nit's secret\n'@", "$a = @'\n'@"),
        ] {
            let logged = without_input(&format!("{command}\ngit push"));
            assert_eq!(logged.replace(HIDDEN, "#"), format!("{shown}\ngit push"));
        }
        assert_eq!(without_input("cat <<EOF\nsecret\nmore"), "cat <<EOF\n");
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces = ["<<", "<", "E", "\n", "'", "\"", "\\", "$(", "((", ")", " ", "é", "@", "#", "-", "[", "${"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text = String::from_iter((0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]));
            assert!(without_input(&text).matches('\n').count() <= text.matches('\n').count(), "{text:?}");
        }
    }
}
