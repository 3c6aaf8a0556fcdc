//! PowerShell's cmdlets and the commands of `cmd`, mostly restated as their POSIX equals.

use super::call::{Call, is_switch};
use super::copies::{self, Way};
use super::handler::{Handler, Program};
use super::network::download;
use super::{find, sql};
use crate::effect::Reach;
use crate::parse::Language;
use crate::shell::deletion::{delete, overwrite};
use crate::shell::{Shell, glob};
use crate::text::{FETCHED, listed, unknown};

/// These mean the cmdlet only in PowerShell, or with one of its parameters.
const ALIASES: &[(&str, &str)] = &[
    ("rm ri del erase rd rmdir", "remove-item"),
    ("cat gc type", "get-content"),
    ("cp copy cpi", "copy-item"),
    ("mv move mi ren rni", "move-item"),
    ("ls dir gci", "get-childitem"),
    ("sc", "set-content"),
    ("ac", "add-content"),
    ("ni", "new-item"),
    ("md", "mkdir"),
    ("sls", "select-string"),
    ("sl", "set-location"),
    ("tee", "tee-object"),
    ("start saps", "start-process"),
    ("% foreach", "foreach-object"),
    ("? where", "where-object"),
    ("select", "select-object"),
    ("sort", "sort-object"),
];
const CMD_ALIASES: &[(&str, &str)] = &[("type", "cat"), ("move ren", "move-item"), ("md", "mkdir"), ("@echo", "echo")];
const SWITCHES: &str = "recurse force whatif confirm raw append nonewline file directory passthru wait usebasicparsing \
    useb nonewwindow simplematch casesensitive hidden name verbose quiet list notmatch allmatches noclobber";

pub const PROGRAMS: &[Program] = &[
    ("remove-item", Handler::Acts(remove_item)),
    ("get-content import-csv format-hex get-filehash import-clixml", Handler::Prints(get_content)),
    ("select-string findstr", Handler::Acts(select_string)),
    (
        "set-content add-content clear-content out-file tee-object export-csv new-item set-itemproperty",
        Handler::Acts(set_content),
    ),
    (
        "copy-item copy xcopy compress-archive expand-archive",
        Handler::Acts(|shell, call| transfer(shell, call, Way::Copy)),
    ),
    ("move-item rename-item", Handler::Acts(|shell, call| transfer(shell, call, Way::Move))),
    ("robocopy", Handler::Acts(robocopy)),
    ("get-childitem", Handler::Prints(get_childitem)),
    ("get-item", Handler::Prints(|_, call| Parameters::of(call).paths(0).join("\n"))),
    ("join-path", Handler::Prints(|_, call| call.options("").operands.join("/"))),
    ("invoke-webrequest invoke-restmethod iwr irm start-bitstransfer", Handler::Prints(web_request)),
    ("start-process", Handler::Prints(start_process)),
    ("invoke-sqlcmd", Handler::Acts(|shell, call| call.args.iter().for_each(|text| sql::check(shell, text)))),
    ("foreach-object", Handler::Prints(foreach_object)),
    ("select-object sort-object out-string", Handler::Prints(|_, call| call.input.map_or_else(unknown, str::to_owned))),
    (
        "where-object measure-object format-table format-list convertfrom-json convertto-json out-null out-host \
         write-host test-path get-command get-date get-process split-path new-object",
        Handler::Nothing,
    ),
    // The methods of .NET, as the parser names them.
    ("::readalltext ::readalllines ::readallbytes", Handler::Acts(|shell, call| shell.read(first_line(call)))),
    (
        "::writealltext ::writealllines ::writeallbytes ::appendalltext",
        Handler::Acts(|shell, call| shell.write(first_line(call))),
    ),
    ("::delete", Handler::Acts(|shell, call| delete(shell, first_line(call), Reach::Recursive))),
    ("::downloadstring ::frombase64string ::getstring", Handler::Prints(|_, _| FETCHED.into())),
    ("::create", Handler::Prints(|shell, call| shell.run_text(first_line(call), Language::PowerShell, None))),
];

pub fn unalias(name: String, args: &[String], language: Language) -> String {
    let has_parameter =
        || args.iter().any(|arg| listed("-recurse -force -path -literalpath", &arg.to_ascii_lowercase()));
    let aliases = match language {
        Language::Cmd => CMD_ALIASES,
        Language::PowerShell
            if listed("curl wget", &name)
                && args.iter().any(|it| listed("-uri -outfile -useb", &it.to_ascii_lowercase())) =>
        {
            return "invoke-webrequest".to_owned();
        }
        Language::PowerShell if !args.iter().any(|arg| is_switch(arg)) => ALIASES,
        _ if listed("rm ri del rd gci", &name) && has_parameter() => ALIASES,
        _ => &[("gc", "get-content")],
    };
    aliases.iter().find(|(names, _)| listed(names, &name)).map_or(name, |(_, cmdlet)| (*cmdlet).to_owned())
}

fn first_line<'a>(call: &Call<'a>) -> &'a str {
    call.args.first().and_then(|arguments| arguments.lines().next()).unwrap_or_default()
}

/// Parameter names are in lowercase, and may be abbreviated.
struct Parameters<'a> {
    named: Vec<(String, Option<&'a str>)>,
    positional: Vec<&'a str>,
}

impl<'a> Parameters<'a> {
    fn of(call: &Call<'a>) -> Self {
        let (mut named, mut positional) = (Vec::new(), Vec::new());
        let mut words = call.args.iter().map(String::as_str).filter(|word| !is_switch(word));
        while let Some(word) = words.next() {
            let Some(name) = word.strip_prefix('-').map(str::to_ascii_lowercase) else {
                positional.push(word);
                continue;
            };
            // `-rf` is an error in PowerShell, but says what was meant.
            let name = if listed("rf fr", &name) { "recurse".to_owned() } else { name };
            let is_switch = name.contains(':') || SWITCHES.split(' ').any(|switch| switch.starts_with(&name));
            let takes_value = !is_switch || name == "name" && call.name == "new-item";
            let name = name.split(':').next().unwrap_or_default().to_owned();
            named.push((name, if takes_value { words.next() } else { None }));
        }
        Self { named, positional }
    }

    fn find(&self, names: &str) -> Option<&(String, Option<&'a str>)> {
        self.named.iter().find(|(given, _)| !given.is_empty() && names.split(' ').any(|name| name.starts_with(given)))
    }

    fn value(&self, names: &str) -> Option<&'a str> {
        self.find(names)?.1
    }

    /// The paths that are named, and the positional arguments from `first` on.
    fn paths(&self, first: usize) -> Vec<&'a str> {
        self.value("path literalpath filepath").into_iter().chain(self.positional.iter().copied().skip(first)).collect()
    }
}

/// Cmdlets expand patterns themselves, and take paths from the pipeline.
fn expand(shell: &mut Shell, paths: &[&str], input: Option<&str>) -> Vec<String> {
    if paths.is_empty() {
        return input.unwrap_or_default().lines().map(str::to_owned).collect();
    }
    paths.iter().flat_map(|path| path.lines()).flat_map(|path| glob::expand(shell, &path.replace('\\', "/"))).collect()
}

fn remove_item(shell: &mut Shell, call: &Call) {
    let parameters = Parameters::of(call);
    if parameters.find("whatif").is_none() {
        let flags = if parameters.find("recurse").is_some() { "-rf" } else { "-f" };
        let mut words = vec![flags.to_owned(), "--".to_owned()];
        words.extend(
            expand(shell, &parameters.paths(0), call.input)
                .into_iter()
                .filter(|path| !path.to_ascii_lowercase().starts_with("env:")),
        );
        super::removal::rm(shell, &call.with_args(&words));
    }
}

fn get_content(shell: &mut Shell, call: &Call) -> String {
    let files = expand(shell, &Parameters::of(call).paths(0), call.input);
    files.iter().for_each(|file| shell.read(file));
    files.iter().map(|file| shell.content(file).unwrap_or_else(unknown)).collect()
}

fn select_string(shell: &mut Shell, call: &Call) {
    let parameters = Parameters::of(call);
    let has_pattern = parameters.named.iter().any(|(name, _)| name.starts_with("patt"));
    expand(shell, &parameters.paths(usize::from(!has_pattern)), None).iter().for_each(|file| shell.read(file));
}

fn set_content(shell: &mut Shell, call: &Call) {
    let parameters = Parameters::of(call);
    let path = parameters.paths(0).into_iter().next();
    let path = match (path, parameters.value("name").filter(|_| call.name == "new-item")) {
        (directory, Some(name)) => format!("{}/{name}", directory.unwrap_or(".")),
        (path, None) => path.unwrap_or_default().to_owned(),
    };
    if parameters.value("itemtype type").is_some_and(|kind| kind.eq_ignore_ascii_case("directory")) {
        return shell.make_directory(&path);
    }
    let content = parameters.value("value").or(parameters.positional.get(1).copied()).or(call.input);
    let appends = call.args.iter().any(|arg| arg.to_ascii_lowercase().starts_with("-app"));
    let keeps_content = appends || matches!(call.name, "add-content" | "new-item" | "set-itemproperty");
    let file = path.replace('\\', "/");
    if keeps_content {
        shell.write(&file)
    } else {
        overwrite(shell, &file)
    }
    shell.store(&path, content.unwrap_or_default(), call.name == "add-content");
}

fn transfer(shell: &mut Shell, call: &Call, way: Way) {
    let parameters = Parameters::of(call);
    let mut sources = parameters.paths(0);
    let named = parameters.value("destinationpath newname");
    let target =
        named.or_else(|| (sources.len() > 1 || call.input.is_some()).then(|| sources.pop()).flatten()).unwrap_or(".");
    let goes_inside = shell.is_directory(target);
    for source in expand(shell, &sources, call.input).iter().filter(|_| parameters.find("whatif").is_none()) {
        copies::copy(shell, source, target, goes_inside, way);
    }
}

fn robocopy(shell: &mut Shell, call: &Call) {
    let [source, target, rest @ ..] = call.args else { return };
    copies::copy(shell, source, target, false, Way::Copy);
    if rest.iter().any(|switch| listed("/mir /purge", &switch.to_ascii_lowercase())) {
        delete(shell, target, Reach::Recursive);
    }
}

fn get_childitem(shell: &mut Shell, call: &Call) -> String {
    let parameters = Parameters::of(call);
    let mut paths = parameters.paths(0);
    let mut pattern = parameters.value("filter include");
    if pattern.is_none() && paths.last().is_some_and(|last| last.contains('*') && !last.contains(['/', '\\'])) {
        pattern = paths.pop();
    }
    let mut args = expand(shell, &paths, None);
    if parameters.find("recurse").is_none() {
        args.extend(["-maxdepth", "1"].map(str::to_owned));
    }
    if args.first().is_some_and(|first| first.starts_with('-') || shell.is_directory(first)) {
        args.extend(["-mindepth", "1"].map(str::to_owned));
    }
    args.extend(pattern.into_iter().flat_map(|pattern| ["-iname".to_owned(), pattern.to_owned()]));
    find::find(shell, &call.with_args(&args))
}

fn web_request(shell: &mut Shell, call: &Call) -> String {
    let parameters = Parameters::of(call);
    parameters
        .value("uri source")
        .or(parameters.positional.first().copied())
        .into_iter()
        .for_each(|url| shell.findings.contacts(url));
    parameters.value("infile").into_iter().for_each(|file| shell.read(file));
    parameters.value("outfile destination").into_iter().for_each(|file| download(shell, file));
    FETCHED.into()
}

fn start_process(shell: &mut Shell, call: &Call) -> String {
    let is_own =
        |arg: &&String| listed("-filepath -argumentlist -args -wait -nonewwindow -passthru", &arg.to_ascii_lowercase());
    let words = call.args.iter().filter(|arg| !is_own(arg)).flat_map(|arg| arg.split_whitespace());
    shell.run_program(&words.map(str::to_owned).collect::<Vec<_>>(), None)
}

/// The parser makes its script block the next step, which is checked once with all the items.
fn foreach_object(shell: &mut Shell, call: &Call) -> String {
    if !call.args.is_empty() {
        shell.findings.may_change_things();
    }
    let items: Vec<String> = call.input.map_or_else(unknown, str::to_owned).lines().map(str::to_owned).collect();
    shell.scope.set("_", items);
    String::new()
}
