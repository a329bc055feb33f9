//! How a request to use a tool is put to the user.

use std::path::Path;

use super::style::Style;
use crate::abi::Approval;
use crate::app::sink::ApprovalQuestion;
use crate::text::{reveal, width};

/// Past this many rows, the top of a request may have left the screen.
const TALL: usize = 12;

pub struct QuestionText<'a>(pub &'a ApprovalQuestion<'a>);

impl<'a> std::ops::Deref for QuestionText<'a> {
    type Target = ApprovalQuestion<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl QuestionText<'_> {
    pub fn text(&self, columns: usize, colour: bool) -> String {
        let heading = Style::BOLD | Style::YELLOW;
        let title = format!("{} asks to use {}", self.agent, reveal(&self.approval.name).escape_debug());
        let mut lines = vec![(heading, title.clone())];
        lines.extend(reveal(&self.subject()).lines().map(|line| (Style::PLAIN, format!("  {line}"))));
        lines.extend(self.diff_lines());
        let rows: usize = lines.iter().map(|(_, line)| width(line).div_ceil(columns.max(1)).max(1)).sum();
        if rows > TALL {
            lines.push((heading, format!("{title}{}", self.reminder())));
        }
        lines.push((Style::DIM, format!("  in {}", on_one_line(self.cwd))));
        if self.approval.lasting {
            lines.push((Style::YELLOW, "  The agent offers only to allow this from now on.".to_owned()));
        }
        let message_key = if self.takes_message { " · m deny with a message" } else { "" };
        lines.push((Style::DIM, format!("  a allow {} for this session{message_key}", self.again)));
        let lines = lines.iter().map(|(style, line)| style.paint(line, colour) + "\n");
        lines.chain([Style::BOLD.paint("Allow? [y/N] ", colour)]).collect()
    }

    /// A command is shown exactly, and a path from the project's root.
    fn subject(&self) -> String {
        let Approval { args, paths, command, .. } = self.approval;
        if let Some(command) = command {
            return command.clone();
        }
        let unlisted_paths = paths.iter().filter(|path| !args.contains(path));
        let shorten =
            |word: &'_ String| if paths.contains(word) { self.in_project(word).to_owned() } else { word.clone() };
        let mut words: Vec<String> = args.iter().chain(unlisted_paths).map(shorten).collect();
        words.dedup_by(|word, earlier| word == earlier && !paths.is_empty());
        // An argument is quoted only where the reader could not otherwise tell where it ends.
        let is_ambiguous = |word: &str| words.len() > 1 && (word.is_empty() || word.contains(char::is_whitespace));
        let quoted = words.iter().map(|word| if is_ambiguous(word) { format!("{word:?}") } else { word.clone() });
        quoted.collect::<Vec<_>>().join(" ")
    }

    fn diff_lines(&self) -> Vec<(Style, String)> {
        let paint = |line: &str| match line.split_at_checked(4) {
            Some((marker @ ("--- " | "+++ "), path)) => (Style::DIM, format!("  {marker}{}", self.in_project(path))),
            _ if line.starts_with('@') => (Style::DIM, format!("  {line}")),
            _ if line.starts_with('+') => (Style::GREEN, format!("  {line}")),
            _ if line.starts_with('-') => (Style::RED, format!("  {line}")),
            _ => (Style::PLAIN, format!("  {line}")),
        };
        let diff = self.approval.diff.as_deref().unwrap_or_default().replace("\r\n", "\n");
        reveal(&diff).lines().map(paint).collect()
    }

    /// The files, again, for below a long diff.
    fn reminder(&self) -> String {
        let in_diff =
            self.approval.diff.iter().flat_map(|diff| diff.lines()).filter_map(|line| line.strip_prefix("+++ "));
        let files: Vec<&str> = match self.approval.paths.as_slice() {
            [] => in_diff.collect(),
            paths => paths.iter().map(String::as_str).collect(),
        };
        let files: Vec<String> = files.iter().map(|path| on_one_line(self.in_project(path))).collect();
        if files.is_empty() { ", as shown above".to_owned() } else { format!(" on {}", files.join(", ")) }
    }

    fn in_project<'p>(&self, path: &'p str) -> &'p str {
        let inside = Path::new(path).strip_prefix(self.project).ok().and_then(Path::to_str);
        inside.filter(|rest| !rest.is_empty() && self.project.parent().is_some()).unwrap_or(path)
    }
}

fn on_one_line(text: &str) -> String {
    reveal(text).replace('\n', "\\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(approval: &Approval) -> String {
        let project = Path::new("/work/app");
        let (again, takes_message) = ("this", true);
        QuestionText(&ApprovalQuestion {
            agent: "coder",
            approval,
            cwd: "/work/app/src",
            project,
            again,
            takes_message,
        })
        .text(80, false)
    }

    fn edit(path: &str, added: usize) -> Approval {
        let diff = Some(format!("--- {path}\n+++ {path}\n@@ -40,0 +40,{added} @@\n{}", "+new\n".repeat(added)));
        Approval { name: "edit".into(), args: vec![path.into()], paths: vec![path.into()], diff, ..Approval::default() }
    }

    #[test]
    fn paths_are_shown_from_the_root_only_inside_the_project() {
        let inside = shown(&edit("/work/app/src/a.rs", 1));
        assert!(inside.contains("\n  src/a.rs\n  --- src/a.rs\n") && inside.contains("in /work/app/src\n"), "{inside}");
        assert!(shown(&edit("/work/apple/a.rs", 1)).contains("\n  /work/apple/a.rs\n"));
    }

    #[test]
    fn a_long_diff_ends_with_its_file() {
        let text = shown(&edit("/work/app/src/a.rs", 200));
        assert_eq!(text.lines().nth_back(3), Some("coder asks to use edit on src/a.rs"));
    }

    #[test]
    fn a_command_is_shown_exactly() {
        let command = Some("rm /work/app/a\u{202e}".to_owned());
        let text = shown(&Approval { command, paths: vec!["/work/app/a".into()], ..Approval::default() });
        assert!(text.contains("\n  rm /work/app/a\\u{202e}\n"), "{text}");
    }
}
