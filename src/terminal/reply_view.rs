//! A reply on the terminal, fed with its events.

use std::io::Write;
use std::path::Path;

use super::diff_lines::numbered;
use super::live::Live;
use super::output::{Style, columns, warn};
use crate::abi::{ChangedFile, Event, ToolCall, ToolResult};
use crate::app::tables::transcript::context_in_words;
use crate::cost::{Cost, Prices};
use crate::text::{one_line, scrub, width};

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
    /// An edit that the user has not been shown.
    is_unseen_edit: bool,
}

pub struct ReplyView {
    agent: String,
    showing: Showing,
    pub colour: bool,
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
    /// For the line that ends the turn.
    closing_words: Vec<String>,
    prices: Prices,
    cost: Cost,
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
            closing_words: Vec::new(),
            prices: Prices::default(),
            cost: Cost::default(),
        }
    }

    /// Has paths shown from this folder.
    pub fn in_project(self, root: &Path) -> Self {
        Self { root: root.parent().map(|_| format!("{}/", root.display())), ..self }
    }

    pub fn at_prices(self, prices: Prices) -> Self {
        Self { prices, ..self }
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
            Event::ToolCall(call) => self.call_began(call),
            Event::Plan { text } => self.plan(text),
            Event::Todo { text } => self.todo(text),
            Event::Context { used, size } => self.closing_words.push(context_in_words(*used, *size)),
            Event::Usage(spent) => _ = self.cost.add(spent, &self.prices),
            Event::Done { .. } if self.showing == Showing::Everything => {
                self.closing_words.extend(std::mem::take(&mut self.cost).in_words());
                if !self.closing_words.is_empty() {
                    let words = std::mem::take(&mut self.closing_words).join(" · ");
                    self.note(&words);
                }
            }
            Event::Message(message) if message.role() == "user" => self.prompt(&(self.hide)(&message.text())),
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

    /// A question is about to say all that the call's line does, and to show its diff.
    pub fn make_way_for_question(&mut self, id: &str) {
        let is_its_call = |call: &ShownCall| call.id.as_deref().is_some_and(|own| id.split('#').next() == Some(own));
        if let Some(live) =
            self.live.as_mut().filter(|_| self.ends_with_call && self.open_calls.last().is_some_and(is_its_call))
        {
            live.replace_line(None);
        }
        self.open_calls.iter_mut().filter(|call| is_its_call(call)).for_each(|call| call.is_unseen_edit = false);
        self.end_line();
    }

    pub fn plan(&mut self, text: &str) {
        if self.showing == Showing::Everything {
            // That line is of the call which brings the plan.
            if let Some(live) = self.live.as_mut().filter(|_| self.ends_with_call) {
                live.replace_line(None);
            }
            self.note("Its plan:");
            self.text(text);
            self.end_line();
        }
    }

    pub fn todo(&mut self, list: &str) {
        let is_shown = self.showing == Showing::Everything;
        for item in list.lines().filter(|_| is_shown) {
            let (style, mark, text) = match (item.strip_prefix("- [x] "), item.trim_start_matches("- [ ] ")) {
                (Some(done), _) => (Style::DIM, '✓', done),
                (_, open) => open
                    .strip_suffix(" (in progress)")
                    .map_or((Style::PLAIN, '○', open), |begun| (Style::BOLD, '●', begun)),
            };
            self.line(&style.paint(&format!("  {mark} {}", one_line(text, columns().saturating_sub(5))), self.colour));
        }
    }

    /// The first few lines that an edit changed.
    fn short_diff(&mut self, result: &str) {
        let Some(diff) = result.find("--- ").map(|start| &result[start..]).filter(|diff| diff.contains("\n@@")) else {
            return;
        };
        let changed: Vec<_> = numbered(diff, |path| path).into_iter().filter(|line| line.is_change()).collect();
        for line in changed.iter().take(DIFF_LINES) {
            let text = line.text.replace('\t', "    ");
            self.line(&line.style.paint(&text[..text.floor_char_boundary(columns().saturating_sub(1))], self.colour));
        }
        if changed.len() > DIFF_LINES {
            self.line(
                &Style::DIM.paint(&format!("       and {} more: agent diff", changed.len() - DIFF_LINES), self.colour),
            );
        }
    }

    fn call_began(&mut self, call: &ToolCall) {
        let (id, summary) = (call.id.clone(), (self.hide)(&self.shortened(&call.headline())));
        self.note(&format!("▸ {summary}"));
        self.open_calls.push(ShownCall { id, summary, is_unseen_edit: call.name() == Some("edit") });
        (self.activity, self.ends_with_call) = ("working".into(), true);
    }

    pub fn call_ended(&mut self, result: &ToolResult) {
        let is_its_call = |call: &ShownCall| call.id.is_none() || result.call_id.is_none() || call.id == result.call_id;
        let Some(position) = self.open_calls.iter().position(is_its_call) else { return };
        let call = self.open_calls.remove(position);
        let is_last_line = self.ends_with_call && position == self.open_calls.len();
        match self.live.as_mut().filter(|_| is_last_line) {
            Some(live) => live.replace_line(Some(&ended_line("▸ ", &call.summary, result, self.colour))),
            None => self.line(&ended_line("  ", &call.summary, result, self.colour)),
        }
        self.ends_with_call = false;
        if result.failed {
            let result = ToolResult { text: (self.hide)(&result.text), ..result.clone() };
            output_lines(&result, self.colour).iter().for_each(|line| self.line(line));
        } else if call.is_unseen_edit && self.live.is_some() {
            self.short_diff(&result.text);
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
    pub fn spin(&mut self, footer: Option<String>) {
        if let Some(live) = &mut self.live {
            live.spin(&format!("{} {}", self.agent, self.activity), footer);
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

/// How much of a failed call's output is shown.
const LAST_LINES: usize = 5;
/// How much of an edit that was not asked about is shown.
const DIFF_LINES: usize = 6;

pub fn dim_line(text: &str, colour: bool) -> String {
    Style::DIM.paint(&one_line(text, columns().saturating_sub(1)), colour)
}

/// `lead` and the call, cut short so that the ending fits after it.
pub fn ended_line(lead: &str, call: &str, result: &ToolResult, colour: bool) -> String {
    let ending = result.ending();
    let style = if result.denied {
        Style::YELLOW
    } else if ending.starts_with('✗') {
        Style::RED
    } else {
        Style::GREEN
    };
    let call = one_line(call, columns().saturating_sub(width(lead) + width(&ending) + 2));
    format!("{} {}", Style::DIM.paint(&format!("{lead}{call}"), colour), style.paint(&ending, colour))
}

/// The end of what a failed call printed.
pub fn output_lines(result: &ToolResult, colour: bool) -> Vec<String> {
    if !result.failed || result.denied {
        return Vec::new();
    }
    let output = scrub(result.text.as_str());
    // Some agents put a command's output in a code fence.
    let telling = output.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("```"));
    let last: Vec<&str> = telling.rev().take(LAST_LINES).collect();
    let room = columns().saturating_sub(5);
    last.iter().rev().map(|line| Style::DIM.paint(&format!("  │ {}", one_line(line, room)), colour)).collect()
}

/// A line for each file, with its counts.
pub fn change_lines(files: &[&ChangedFile], colour: bool) -> Vec<String> {
    const MOST_FILES: usize = 40;
    let room = columns().saturating_sub(26);
    let paths: Vec<String> = files.iter().take(MOST_FILES).map(|file| one_line(&file.path, room)).collect();
    let widest = paths.iter().map(|path| width(path)).max().unwrap_or(0);
    let line = |(file, path): (&ChangedFile, &String)| {
        let counts = match file.added.zip(file.removed) {
            Some((added, removed)) => format!(
                "{} {}",
                Style::GREEN.paint(&format!("+{added}"), colour),
                Style::RED.paint(&format!("-{removed}"), colour)
            ),
            None => Style::DIM.paint("binary", colour),
        };
        format!(
            "{} {path}{} {counts}",
            Style::DIM.paint(&format!("{:<8}", one_line(&file.status, 8)), colour),
            " ".repeat(widest - width(path))
        )
    };
    let more = (files.len() > MOST_FILES).then(|| dim_line("and more: agent changes", colour));
    files.iter().copied().zip(&paths).map(line).chain(more).collect()
}
