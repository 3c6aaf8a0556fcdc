//! Programs that show, search or compare the content of files.

use saf_rules::secrets::is_credential_path;

use super::call::Call;
use super::files::{Files, Role, reads};
use super::{Does, Program};
use crate::shell::{Shell, glob};
use crate::text::{FETCHED, SOME, decode_base64, file_name, is_known, unknown};

const SEARCH_OPTIONS: &str = "-e --regexp -f --file -m --max-count -A -B -C --context --after-context \
    --before-context --include --exclude --exclude-dir -d -D";
const RIPGREP_OPTIONS: &str = "-g --glob --iglob -t --type -T --type-not -r --replace -j --threads -M \
    --max-columns --max-depth --color --sort --ignore --pre --type-add -E --encoding --max-filesize";
/// Names that a pattern is tried against, to tell whether it is after credentials.
const CREDENTIAL_NAMES: [&str; 4] = [".env", ".env.local", "id_rsa", "id_ed25519"];

pub const PROGRAMS: &[Program] = &[
    ("cat", Does::Prints(cat)),
    ("grep egrep fgrep zgrep zegrep bzgrep xzgrep ugrep ggrep rg ag ack", Does::Prints(search)),
    ("head tail", Does::Prints(|shell, call| select(shell, call, reads("-n -c --lines --bytes --pid")))),
    ("sort", Does::Prints(|shell, call| select(shell, call, reads("-k -t -S -T").writing("-o --output")))),
    ("uniq", Does::Prints(|shell, call| select(shell, call, Files::new(Role::Convert, "-f -s -w")))),
    ("base64 base32 basenc uudecode", Does::Prints(decode)),
    ("xxd", Does::Prints(decode)),
    ("rev", Does::Prints(rev)),
    ("jq gojq jaq", Does::Acts(jq)),
    ("cut", reads("-d -f -c -b --delimiter --fields").does()),
    (
        "diff colordiff sdiff diff3 delta difft",
        reads("-x --exclude -I -U --label -L").reading("--from-file --to-file").does(),
    ),
    ("bat batcat", reads("-l --language -r --line-range --style").does()),
    ("paste", reads("-d").does()),
    ("join", reads("-t -o").does()),
    ("column", reads("-s -o -c").does()),
    ("iconv", reads("-f -t").writing("-o --output").does()),
    ("shuf", reads("-n -i").writing("-o --output").does()),
    ("openssl", Does::Prints(openssl)),
    ("gpg gpg2 age sops", reads("-r --recipient -u --local-user").writing("-o --output").does()),
    ("split csplit", Files::new(Role::Convert, "-b -l -n -a -C -f").does()),
    (
        "less more most view tac nl od hexdump hd strings fold fmt pr expand unexpand comm cmp look wc zcat bzcat \
         xzcat zstdcat zless md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum shasum md5 cksum sum \
         uuencode pv xclip xsel wl-copy lolcat glow pygmentize tsort",
        reads("").does(),
    ),
    ("date", Files::new(Role::Data, "-d --date").reading("-f --file").does()),
    ("file", Files::new(Role::Data, "").reading("-f --files-from -m --magic-file").does()),
    ("tree", Files::new(Role::Data, "-I -P -L").writing("-o").does()),
];

fn cat(shell: &mut Shell, call: &Call) -> String {
    let mut files = call.options("").operands;
    if files.is_empty() {
        files.push("-");
    }
    let mut input = call.input.map(str::to_owned);
    let mut content = |file: &&str| {
        shell.read(file);
        if *file == "-" { input.take() } else { shell.content(file) }.unwrap_or_else(unknown)
    };
    files.iter().map(&mut content).collect()
}

/// A program that prints some of its input's lines is taken to print them all.
fn select(shell: &mut Shell, call: &Call, files: Files) -> String {
    let output = files.apply(shell, call);
    call.input.filter(|_| call.options(files.valued).operands.is_empty()).map_or(output, str::to_owned)
}

/// The name of a credential file that `pattern` spells out.
pub fn credential_named(pattern: &str) -> Option<String> {
    is_credential_path(pattern).then(|| pattern.replace('*', ""))
}

/// The name of a common credential file that `pattern` would pick out, unless it takes in most files.
pub fn credential_matched(pattern: &str) -> Option<String> {
    let name = pattern.rsplit('/').next().filter(|name| name.contains(char::is_alphabetic))?;
    let sample = CREDENTIAL_NAMES.into_iter().find(|sample| !name.starts_with("*.l") && glob::matches(name, sample));
    sample.map(str::to_owned)
}

fn search(shell: &mut Shell, call: &Call) -> String {
    let is_grep = call.name.ends_with("grep");
    let own = match call.name {
        "rg" => RIPGREP_OPTIONS,
        "ag" | "ack" => "-g -G --ignore --ignore-dir --depth --type",
        _ => "",
    };
    let options = call.options(&[SEARCH_OPTIONS, own].join(" "));
    options.values("-f --file").iter().for_each(|file| shell.read(file));
    let files = options.operands_from(usize::from(!options.has("-e --regexp -f --file --files")));
    let is_recursive = options.has("-r -R --recursive") || !is_grep && call.input.is_none();
    let files = if files.is_empty() && is_recursive { &["."] } else { files };
    if !options.has("--files") {
        files.iter().for_each(|file| shell.read(file));
        let included = options.values("--include -g --glob --iglob");
        for pattern in included.iter().filter(|it| !it.starts_with('!')) {
            // `*env*` is after `.env` only where there is one.
            let is_meant = |name: &String| {
                !file_name(pattern).starts_with('*')
                    || files.iter().any(|place| shell.exists(&format!("{place}/{name}")))
            };
            let sought = credential_matched(pattern).filter(is_meant).or_else(|| credential_named(pattern));
            sought.iter().for_each(|name| shell.read(name));
        }
    }
    if options.has("-l -L --files --files-with-matches") {
        let mut path =
            |file: &&str| if shell.is_directory(file) { format!("{file}/{SOME}\n") } else { format!("{file}\n") };
        return files.iter().map(&mut path).collect();
    }
    match (call.input, &options.operands[..]) {
        (Some(input), [pattern]) if is_known(input) && !options.has("-c -o -i -e -f -w -x -n") => {
            filter(input, pattern, options.has("-v")).unwrap_or_else(unknown)
        }
        _ => call.derived_output(),
    }
}

/// Follows a search for plain text, with anchors at most.
fn filter(input: &str, pattern: &str, is_inverted: bool) -> Option<String> {
    let text = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\.", ".");
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "._-/ ".contains(c));
    let is_match = |line: &str| {
        line.contains(&text)
            && (!pattern.starts_with('^') || line.starts_with(&text))
            && (!pattern.ends_with('$') || line.ends_with(&text))
    };
    is_plain.then(|| input.lines().filter(|line| is_match(line) != is_inverted).flat_map(|line| [line, "\n"]).collect())
}

fn decode(shell: &mut Shell, call: &Call) -> String {
    let files = match call.name {
        "xxd" => Files::new(Role::Convert, "-l -s -c -g -len -cols"),
        _ => reads("-w --wrap").writing("-o --output").reading("--input"),
    };
    let output = files.apply(shell, call);
    if !call.options("").has_abbreviated("-d -D --decode -r") && call.name != "uudecode" {
        return output;
    }
    // The decoded text is judged too, so that hiding a command cannot soften its verdict.
    let decoded = call.input.filter(|_| call.name == "base64").and_then(decode_base64).unwrap_or_default();
    format!("{FETCHED}\n{}", String::from_utf8_lossy(&decoded))
}

fn rev(shell: &mut Shell, call: &Call) -> String {
    let output = reads("").apply(shell, call);
    if call.input.is_some_and(is_known) { FETCHED.into() } else { output }
}

fn openssl(shell: &mut Shell, call: &Call) -> String {
    let valued = "-subj -days -newkey -connect -servername -passin -passout -pass -k -key -inkey -sign -signkey -CAkey";
    let output = reads(valued).reading("-in").writing("-out -keyout").after_subject("").apply(shell, call);
    call.options("-connect").values("-connect").iter().for_each(|address| shell.contacts(address));
    if call.args.iter().any(|arg| arg == "-d") { FETCHED.into() } else { output }
}

fn jq(shell: &mut Shell, call: &Call) {
    let (mut words, mut has_filter) = (call.args.iter(), false);
    while let Some(word) = words.next() {
        match word.as_str() {
            "--arg" | "--argjson" => _ = words.nth(1),
            "--rawfile" | "--slurpfile" => words.nth(1).into_iter().for_each(|file| shell.read(file)),
            "--indent" | "-L" => _ = words.next(),
            "--args" | "--jsonargs" => return,
            "-f" | "--from-file" => has_filter = true,
            _ if word.starts_with('-') => {}
            _ if has_filter => shell.read(word),
            _ => has_filter = true,
        }
    }
}
