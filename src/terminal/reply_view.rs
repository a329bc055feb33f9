//! A reply on the terminal, fed with its events.

use std::io::Write;
use std::path::Path;

use super::call_lines::{change_lines, dim_line, ended_line, output_lines};
use super::live::Live;
use super::output::warn;
use super::style::Style;
use crate::abi::{ChangedFile, Event, ToolResult};
use crate::text::{one_line, scrub};

/// How much of a reply the terminal gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    Nothing,
    /// Notices, on standard error, as a background job must keep off the screen.
    Notices,
    /// Also the tool calls and changed files, for the log of a script with no terminal.
    Log,
    /// Also a line for each tool call. The text goes elsewhere, perhaps to this same screen, so nothing is redrawn.
    Calls,
    /// Also a spinner.
    Progress,
    /// Also the text, as Markdown.
    Everything,
}

struct ShownCall {
    id: Option<String>,
    summary: String,
}

pub struct ReplyView {
    agent: String,
    showing: Showing,
    colour: bool,
    /// What is left off the front of a path: the project's root, and a slash.
    root: Option<String>,
    /// `None` unless standard output is ours to draw on.
    live: Option<Live>,
    activity: String,
    /// Takes the secrets out of a text, before it is cut to fit.
    hide: Box<dyn Fn(&str) -> String + Send>,
    open_calls: Vec<ShownCall>,
    /// The last line on the screen is that of the last open call, so its ending can go on it.
    ends_with_call: bool,
}

impl ReplyView {
    pub fn new(agent: &str, showing: Showing, colour: bool) -> Self {
        Self {
            agent: agent.to_owned(),
            showing,
            colour,
            root: None,
            live: matches!(showing, Showing::Progress | Showing::Everything).then(|| Live::new(colour)),
            activity: "waiting".into(),
            hide: Box::new(str::to_owned),
            open_calls: Vec::new(),
            ends_with_call: false,
        }
    }

    /// Has paths shown from this folder.
    pub fn in_project(self, root: &Path) -> Self {
        Self { root: root.parent().map(|_| format!("{}/", root.display())), ..self }
    }

    pub fn hiding(self, hide: impl Fn(&str) -> String + Send + 'static) -> Self {
        Self { hide: Box::new(hide), ..self }
    }

    /// Text that is new to the answer.
    pub fn text(&mut self, text: &str) {
        if let Some(live) = self.live.as_mut().filter(|_| !text.is_empty()) {
            live.text(text);
            self.ends_with_call = false;
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event {
            Event::ToolCall(call) => self.call_began(call.id.clone(), self.shortened(&call.headline())),
            Event::Changes { files, .. } => self.changes(files),
            Event::Retract { .. } if self.showing == Showing::Everything => {
                self.note("That was its reasoning. Its answer:")
            }
            Event::Notice { text } if self.live.is_none() => warn(&(self.hide)(text)),
            Event::Notice { text } => self.notice(text),
            Event::Error(failure) if failure.recoverable => self.notice(&failure.message),
            Event::Progress { text } => text.clone_into(&mut self.activity),
            Event::ReasoningDelta { .. } | Event::Reasoning(_) => "thinking".clone_into(&mut self.activity),
            Event::Delta { .. } => "working".clone_into(&mut self.activity),
            Event::Message(message) => message.tool_results().iter().for_each(|result| self.call_ended(result)),
            _ => {}
        }
    }

    pub fn call_began(&mut self, id: Option<String>, summary: String) {
        let summary = (self.hide)(&summary);
        self.note(&format!("▸ {summary}"));
        self.open_calls.push(ShownCall { id, summary });
        (self.activity, self.ends_with_call) = ("working".into(), true);
    }

    pub fn call_ended(&mut self, result: &ToolResult) {
        let is_its_call = |call: &ShownCall| call.id.is_none() || result.call_id.is_none() || call.id == result.call_id;
        let Some(position) = self.open_calls.iter().position(is_its_call) else { return };
        let call = self.open_calls.remove(position);
        let is_last_line = self.ends_with_call && position == self.open_calls.len();
        match self.live.as_mut().filter(|_| is_last_line) {
            Some(live) => live.replace_line(&ended_line("▸ ", &call.summary, result, self.colour)),
            None => self.line(&ended_line("  ", &call.summary, result, self.colour)),
        }
        self.ends_with_call = false;
        if result.failed {
            let result = ToolResult { text: (self.hide)(&result.text), ..result.clone() };
            output_lines(&result, self.colour).iter().for_each(|line| self.line(line));
        }
    }

    /// A call that has long ended, or never did.
    pub fn past_call(&mut self, summary: &str, result: Option<&ToolResult>, with_output: bool) {
        let summary = self.shortened(summary);
        let Some(result) = result else { return self.note(&format!("▸ {summary}")) };
        self.line(&ended_line("▸ ", &summary, result, self.colour));
        match with_output {
            true => self.aside(&result.text),
            false => output_lines(result, self.colour).iter().for_each(|line| self.line(line)),
        }
    }

    /// What the user typed, as they typed it.
    pub fn prompt(&mut self, text: &str) {
        for line in scrub(text).trim_end().lines() {
            self.line(&Style::BOLD.paint(&format!("> {line}"), self.colour));
        }
    }

    /// Text that is no part of the answer.
    pub fn aside(&mut self, text: &str) {
        for line in scrub(text).trim_end().lines() {
            self.line(&Style::DIM.paint(&format!("  │ {line}"), self.colour));
        }
    }

    pub fn changes(&mut self, files: &[ChangedFile]) {
        let (unknown, own): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.by.as_deref() == Some("unknown"));
        change_lines(&own, self.colour).iter().for_each(|line| self.line(line));
        if !unknown.is_empty() {
            self.note("Changed meanwhile, by an unknown author. An undo leaves these alone:");
            change_lines(&unknown, self.colour).iter().for_each(|line| self.line(line));
        }
    }

    /// One dim line of its own.
    pub fn note(&mut self, text: &str) {
        self.line(&dim_line(text, self.colour));
    }

    /// Call this while waiting.
    pub fn spin(&mut self) {
        if let Some(live) = &mut self.live {
            live.spin(&format!("{} {}", self.agent, self.activity));
        }
    }

    /// Makes way for something else to be written.
    pub fn end_line(&mut self) {
        self.ends_with_call = false;
        if let Some(live) = &mut self.live {
            live.end_line();
        }
    }

    /// A notice is never cut short, since its cure comes last.
    pub fn notice(&mut self, message: &str) {
        self.line(&Style::DIM.paint(&one_line(&format!("! {}", (self.hide)(message)), 2000), self.colour));
    }

    fn shortened(&self, summary: &str) -> String {
        // A title often starts with the tool's name once more.
        let summary = match summary.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [tool, again, rest] if tool != again && tool.eq_ignore_ascii_case(again) => &format!("{tool} {rest}"),
            _ => summary,
        };
        self.root.as_ref().map_or_else(|| summary.to_owned(), |root| from_root(summary, root))
    }

    fn line(&mut self, line: &str) {
        self.ends_with_call = false;
        if let Some(live) = &mut self.live {
            live.line(line);
        } else if self.showing == Showing::Log {
            let _ = writeln!(std::io::stderr(), "{line}");
        } else if self.showing == Showing::Calls {
            // Both standard streams may be redirected.
            let _ = crate::sys::terminal::open()
                .and_then(|mut terminal| terminal.write_all(format!("{line}\n").as_bytes()));
        }
    }
}

/// A word that is the root itself stays as it is.
fn from_root(summary: &str, root: &str) -> String {
    let words = summary.split(' ').map(|word| word.strip_prefix(root).filter(|rest| !rest.is_empty()).unwrap_or(word));
    words.collect::<Vec<_>>().join(" ")
}
