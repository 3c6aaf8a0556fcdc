//! Reads the commands out of the README and the pages under `docs/`.

#![allow(dead_code, reason = "running and parsing each use a part")]

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    pub name: String,
    pub examples: Vec<Example>,
    /// The code in the running text, and the `$ ` lines of transcripts, each after its place.
    pub mentions: Vec<(String, String)>,
}

/// One command of a shell block, or of a `<!-- given: … -->` comment.
pub struct Example {
    /// As `FILE:LINE`.
    pub place: String,
    pub command: String,
    /// Its block follows a `<!-- not run: … -->` comment.
    pub is_marked_not_run: bool,
}

impl Example {
    /// Zero, unless the command's comment starts with `exit N`.
    pub fn status(&self) -> i32 {
        let stated =
            self.command.split_once("# exit ").and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
        stated.map_or(0, |digits| digits.parse().unwrap())
    }
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

pub fn all() -> Vec<Page> {
    let (mut pending, mut pages) = (vec!["docs".to_owned(), "README.md".to_owned()], Vec::new());
    while let Some(name) = pending.pop() {
        let path = checkout().join(&name);
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|entry| format!("{name}/{}", entry.unwrap().file_name().display())));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(Page::parse(&name, &fs::read_to_string(path).unwrap()));
        }
    }
    pages
}

impl Page {
    pub fn parse(name: &str, markdown: &str) -> Self {
        let mut page = Self { name: name.to_owned(), examples: Vec::new(), mentions: Vec::new() };
        let mut lines = markdown.lines().zip(1..).map(|(line, number)| (format!("{name}:{number}"), line));
        let mut is_marked_not_run = false;
        while let Some((place, line)) = lines.next() {
            let text = line.trim();
            if let Some(language) = text.strip_prefix("```") {
                assert!(!language.is_empty(), "{place}: name the block's language, so that no example is missed");
                let indent = line.len() - line.trim_start().len();
                let block = lines.by_ref().take_while(|(_, line)| line.trim() != "```");
                let block = block.map(|(place, line)| (place, line.get(indent..).unwrap_or_default()));
                if ["sh", "bash", "shell"].contains(&language) {
                    page.add_examples(block, std::mem::take(&mut is_marked_not_run));
                } else {
                    page.mentions
                        .extend(block.filter_map(|(place, line)| Some((place, line.strip_prefix("$ ")?.to_owned()))));
                }
            } else if let Some(command) = text.strip_prefix("<!-- given: ").and_then(|rest| rest.strip_suffix(" -->")) {
                page.examples.push(Example { place, command: command.to_owned(), is_marked_not_run: false });
            } else {
                is_marked_not_run |= text.starts_with("<!-- not run: ");
                page.mentions.extend(text.split('`').skip(1).step_by(2).map(|code| (place.clone(), code.to_owned())));
            }
        }
        page
    }

    /// A command is a line, with its continuation lines and its here-document.
    fn add_examples<'t>(&mut self, mut block: impl Iterator<Item = (String, &'t str)>, is_marked_not_run: bool) {
        while let Some((place, line)) = block.next() {
            let mut command = line.to_owned();
            while let Some(start) = command.strip_suffix('\\') {
                command = format!("{start}{}", block.next().unwrap().1);
            }
            if let Some(end) = line.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next()) {
                let end = end.trim_matches(['\'', '"']);
                let body = block.by_ref().map(|(_, line)| line).take_while(|line| *line != end);
                command =
                    Vec::from_iter([command.as_str()].into_iter().chain(Vec::from_iter(body)).chain([end])).join("\n");
            }
            if !command.trim().is_empty() && !command.trim().starts_with('#') {
                self.examples.push(Example { place, command, is_marked_not_run });
            }
        }
    }
}
