//! From a tool's input to an action, by what the tool table declares.

use std::path::{Path, PathBuf};

use saf_rules::secrets::is_credential_path;
use saf_shell::{Act, Reach};
use serde_json::Value;

use super::tools::{self, ToolKind};
use super::{Client, Unreadable};
use crate::action::{Action, Dialect};

/// The fields in which a search names the files to look at.
const FILTERS: [&str; 4] = ["glob", "glob_pattern", "include", "include_pattern"];
/// One credential is enough to refuse a search.
const MAX_NAMED: usize = 64;
const MAX_PATH: usize = 4096;

pub fn action(client: Client, tool: &str, input: &Value) -> Result<Action, Unreadable> {
    let lacks = |what: &str| Unreadable(format!("the call of `{tool}` has no {what}"));
    let needed = |paths: Vec<PathBuf>| if paths.is_empty() { Err(lacks("path")) } else { Ok(paths) };
    Ok(match tools::kind_of(client, tool).unwrap_or(ToolKind::Other) {
        ToolKind::Shell(dialect) => command(input["command"].as_str().ok_or_else(|| lacks("command"))?, dialect),
        ToolKind::Keys(field, dialect) => match input[field].as_str() {
            None | Some("") => Action::Inert,
            Some(keys) => command(&keys.replace("{enter}", "\n"), dialect),
        },
        ToolKind::Read(fields) => Action::Read(needed(paths(input, fields))?),
        ToolKind::Search(fields) => Action::Read(searched(input, fields)),
        ToolKind::List(fields) => Action::List(paths_or_here(input, fields)),
        ToolKind::Editor if input["command"] == "view" => Action::Read(needed(paths(input, &["path"]))?),
        ToolKind::Editor => Action::Write(needed(paths(input, &["path"]))?),
        ToolKind::Write(fields) if !input.is_string() => Action::Write(needed(paths(input, fields))?),
        // Through Claude's hooks, Copilot's patch has the name `Edit`.
        ToolKind::Write(_) | ToolKind::Patch => Action::Write(needed(patched(input))?),
        ToolKind::Fetch(fields) => fetch(&texts(input, fields)).ok_or_else(|| lacks("address"))?,
        ToolKind::WebSearch => Action::Fetch(Vec::new()),
        ToolKind::Inert => Action::Inert,
        ToolKind::Opaque => Action::Unknown(Vec::new()),
        ToolKind::Other => file_writer(tool, input).unwrap_or_else(|| unknown(input)),
    })
}

/// Which of its files a tool replaces or removes whole. An edit keeps the rest of a file, so it is none of these.
pub fn acts(tool: &str, input: &Value, action: &Action) -> Vec<Act> {
    let Action::Write(paths) = action else { return Vec::new() };
    let verb = input["command"].as_str().filter(|command| *command == "create").unwrap_or(tool).to_ascii_lowercase();
    let has = |words: &[&str]| verb.split('_').any(|word| words.contains(&word));
    match paths.iter().cloned() {
        paths if has(&["write", "create"]) => paths.map(Act::Overwrite).collect(),
        paths if has(&["delete", "remove"]) => paths.map(|path| Act::Remove(path, Reach::Named)).collect(),
        _ if input.is_string() || verb.contains("patch") => {
            strings(input).into_iter().flat_map(saf_shell::patch_acts).collect()
        }
        _ => Vec::new(),
    }
}

/// The directory that a shell tool is told to run in.
pub fn own_directory<'a>(client: Client, tool: &str, input: &'a Value) -> Option<&'a str> {
    // Read only the field that this client uses. A model could add another client's, to be checked in the wrong place.
    let field = match client {
        Client::Gemini => "dir_path",
        Client::Cursor => "working_directory",
        _ => return None,
    };
    let is_shell = matches!(tools::kind_of(client, tool), Some(ToolKind::Shell(_)));
    input[field].as_str().filter(|directory| is_shell && !directory.is_empty())
}

/// Whether a shell tool is told to return at once, and leave its command running.
pub fn is_background(tool: &str, input: &Value) -> bool {
    let switches = ["run_in_background", "is_background", "isBackground", "fireAndForget", "detach", "async"];
    tool == "Monitor"
        || switches.iter().any(|switch| input[switch] == true)
        || matches!(input["mode"].as_str(), Some("async" | "detached"))
}

/// The action of a tool from an MCP server whose name says that it changes a file, such as `mcp__fs__write_file`.
fn file_writer(tool: &str, input: &Value) -> Option<Action> {
    let name = tool.to_ascii_lowercase();
    let verbs =
        ["write", "edit", "create", "update", "append", "patch", "replace", "move", "rename", "delete", "remove"];
    let changes_file =
        name.contains("file") && name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| verbs.contains(&word));
    let named = paths(input, &["path", "file_path", "source", "destination"]);
    (changes_file && !named.is_empty()).then_some(Action::Write(named))
}

/// The action of a tool that is not in the table.
fn unknown(input: &Value) -> Action {
    let may_be_path = |text: &&str| text.len() <= MAX_PATH && !text.contains(['\n', '\0']);
    let named = strings(input).into_iter().filter(may_be_path).map(|text| text.strip_prefix("file://").unwrap_or(text));
    let is_path = |text: &&str| match text.contains(char::is_whitespace) {
        true => Path::new(text).is_absolute() || ["~/", "./", "../"].iter().any(|start| text.starts_with(start)),
        false => text.contains(['/', '\\', '.']) || is_credential_path(text),
    };
    Action::Unknown(named.filter(|text| !text.contains("://")).filter(is_path).map(PathBuf::from).collect())
}

fn command(text: &str, dialect: Dialect) -> Action {
    Action::Command { text: text.to_owned(), dialect }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// The text of all these fields, so that a harmless one cannot stand in for the one that the tool uses.
fn texts<'a>(input: &'a Value, fields: &[&str]) -> Vec<&'a str> {
    let values = fields.iter().map(|field| &input[field]);
    values.filter(|value| !value.is_object()).flat_map(strings).collect()
}

fn paths(input: &Value, fields: &[&str]) -> Vec<PathBuf> {
    // A tool that makes many edits may name a file in each.
    let edits = input["edits"].as_array().into_iter().flatten();
    let mut named: Vec<_> = [input].into_iter().chain(edits).flat_map(|part| texts(part, fields)).collect();
    named.dedup();
    named.into_iter().map(PathBuf::from).collect()
}

fn paths_or_here(input: &Value, fields: &[&str]) -> Vec<PathBuf> {
    Some(paths(input, fields)).filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![".".into()])
}

/// Where a search looks, and the credentials that its filter singles out, as `**/.env*` does.
fn searched(input: &Value, fields: &[&str]) -> Vec<PathBuf> {
    let mut places = paths_or_here(input, fields);
    let filters = texts(input, &FILTERS).into_iter().flat_map(|list| list.split(' ')).flat_map(alternatives);
    let wanted = filters.filter(|filter| !filter.starts_with('!'));
    let examples = wanted.map(|filter| filter.replace("**/", "").trim_end_matches(['*', '.']).replace('*', "any"));
    places.extend(examples.filter(|example| is_credential_path(example)).take(MAX_NAMED).map(PathBuf::from));
    places
}

/// `*.{pem,key}` is `*.pem` and `*.key`; a plain list is split at its commas.
fn alternatives(filter: &str) -> impl Iterator<Item = String> {
    let braced = filter.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let (before, (list, after)) = braced.unwrap_or(("", (filter, "")));
    // No path is that long, and each item would repeat it.
    let [before, after] = [before, after].map(|text| if text.len() > MAX_PATH { "" } else { text });
    list.split(',').map(move |item| format!("{before}{item}{after}"))
}

fn patched(input: &Value) -> Vec<PathBuf> {
    strings(input).into_iter().flat_map(saf_shell::patch_paths).map(PathBuf::from).collect()
}

/// Gemini gives its addresses inside a prompt, so each word is tried.
fn fetch(texts: &[&str]) -> Option<Action> {
    let words = texts.iter().flat_map(|text| text.split_whitespace());
    let addresses = words.filter(|word| word.contains("://") || texts.contains(word));
    let bare = addresses.map(|word| word.trim_matches(['(', ')', '<', '>', '"', '\'', '`', ',', '.', ';']));
    let (files, remote): (Vec<_>, Vec<_>) = bare.partition(|address| address.starts_with("file://"));
    if remote.is_empty() && !files.is_empty() {
        return Some(Action::Read(files.iter().map(|file| file.trim_start_matches("file://").into()).collect()));
    }
    let host = |address: &str| match address.contains("://") {
        true => saf_shell::host_of(address),
        false => saf_shell::host_of(&format!("https://{address}")),
    };
    let hosts: Option<Vec<_>> = remote.into_iter().map(host).collect();
    hosts.filter(|hosts| !hosts.is_empty() && files.is_empty()).map(Action::Fetch)
}
