//! The line editor of `agent chat`.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use reedline::{
    ColumnarMenu, Completer, CompletionResult, DefaultPrompt, DefaultPromptSegment, EditCommand, Emacs, Highlighter,
    KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal, Span, StyledText, Suggestion,
    default_emacs_keybindings,
};

use crate::abi::extension::{AgentOption, MODE, MODEL, Offer, spelled};
use crate::app::turn::Turn;
use crate::app::{Result, manage, tables};
use crate::terminal::Tty;
use crate::text::scrub;

const MENU: &str = "completions";

pub struct ChatEditor(Reedline);

impl ChatEditor {
    /// `complete` is as [`LazyOffer::completions`].
    pub fn new(colour: bool, complete: impl Fn(&str) -> Vec<String> + Send + 'static) -> Self {
        let mut keys = default_emacs_keybindings();
        let open_or_move =
            ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext]);
        keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, open_or_move);
        let editor = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(colour)
            .with_highlighter(Box::new(Unstyled))
            .with_edit_mode(Box::new(Emacs::new(keys)))
            .with_completer(Box::new(LineCompleter(complete)))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU))))
            .with_quick_completions(true)
            .with_partial_completions(true);
        Self(editor)
    }

    /// Reads a line that begins with what was typed ahead. Ctrl-C gives an empty one, and Ctrl-D none.
    pub fn read(&mut self, title: String, typed_ahead: &[u8]) -> io::Result<Option<String>> {
        let typed = scrub(String::from_utf8_lossy(typed_ahead)).replace(char::REPLACEMENT_CHARACTER, "");
        self.0.run_edit_commands(&[EditCommand::InsertString(typed.trim_end_matches('\n').to_owned())]);
        let prompt = DefaultPrompt::new(DefaultPromptSegment::Basic(title), DefaultPromptSegment::Empty);
        Ok(match self.0.read_line(&prompt)? {
            Signal::Success(line) => Some(line),
            Signal::CtrlD => None,
            _ => Some(String::new()),
        })
    }
}

struct LineCompleter<F>(F);

impl<F: Fn(&str) -> Vec<String> + Send> Completer for LineCompleter<F> {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let word = last_word(line.get(..cursor).unwrap_or(line));
        let suggest = |line: String| Suggestion {
            value: scrub(line).into_owned(),
            span: Span::new(if word.starts_with('@') { cursor - word.len() } else { 0 }, cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(self.0(line.get(..cursor).unwrap_or(line)).into_iter().map(suggest).collect::<Vec<_>>())
    }
}

/// Reedline's default highlighter is an example that paints every line.
struct Unstyled;

impl Highlighter for Unstyled {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}

pub const HELP: &str = "\
/messages [n]  /events [n]   the session's last n, or 20
/children  /runs  /calls     more of its tables
/latest  /pack               its last answer, and its context
/status  /sessions  /tools   the agent's tables
/session <name>              switch to a session
/new  /fork                  switch to a fresh one, or to a copy of this one
/diff  /undo  /redo          see its last changes, or take them back
/model [name]  /mode [name]  list them, or use one from here on
/exit                        leave, as Ctrl-D does
//text                       send a prompt that starts with a slash
Tab completes a command, or a path after @. Alt-Enter adds a line.
During a turn, Enter sends what you type into it, and Esc ends it.
";
pub const AGENT_TABLES: [&str; 4] = ["list", "status", "sessions", "tools"];
pub const SESSION_TABLES: [&str; 8] = ["messages", "history", "events", "children", "runs", "calls", "latest", "pack"];
pub const CHANGE_COMMANDS: [&str; 3] = ["diff", "undo", "redo"];
const OTHER_COMMANDS: [&str; 8] = ["help", "session", "new", "fork", "model", "mode", "exit", "quit"];

pub fn own_commands() -> impl Iterator<Item = &'static str> {
    OTHER_COMMANDS.into_iter().chain(SESSION_TABLES).chain(AGENT_TABLES).chain(CHANGE_COMMANDS)
}

#[derive(Debug, PartialEq)]
pub enum ChatLine<'a> {
    Empty,
    Prompt(&'a str),
    Slash { command: &'a str, argument: &'a str },
}

impl<'a> ChatLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let Some(rest) = line.trim().strip_prefix('/') else {
            return if line.trim().is_empty() { Self::Empty } else { Self::Prompt(line) };
        };
        let (command, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        if rest.starts_with('/') {
            Self::Prompt(rest)
        } else if command.chars().all(|c| c.is_ascii_alphanumeric() || "-_:$".contains(c)) {
            Self::Slash { command, argument: argument.trim() }
        } else {
            Self::Prompt(line)
        }
    }
}

/// Asked for when first needed, since that may start the agent.
#[derive(Clone)]
pub struct LazyOffer {
    caller: Arc<dyn Tty>,
    turn: Turn,
    known: Arc<OnceLock<Offer>>,
}

impl LazyOffer {
    pub fn new(caller: &dyn Tty, turn: &Turn) -> Self {
        Self { caller: caller.share_tty(), turn: turn.clone(), known: Arc::default() }
    }

    pub fn get(&self) -> Result<&Offer> {
        if let Some(offer) = self.known.get() {
            return Ok(offer);
        }
        let offer = match self.turn.runtime.has_extension() {
            true => manage::offer(&*self.caller, &self.turn.agent, &self.turn.cwd)?,
            false => Offer::default(),
        };
        Ok(self.known.get_or_init(|| offer))
    }

    pub fn option(&self, name: &str) -> Result<Option<&AgentOption>> {
        Ok(self.get()?.options.iter().find(|option| option.option == name))
    }

    pub fn has_command(&self, name: &str) -> Result<bool> {
        Ok(self.get()?.commands.iter().any(|command| command.name == name))
    }

    /// The paths that a last word with `@` may become, or else the whole lines.
    pub fn completions(&self, typed: &str) -> Vec<String> {
        if let Some(path) = last_word(typed).strip_prefix('@') {
            return paths(Path::new(&self.turn.cwd), path);
        }
        let Some(rest) = typed.strip_prefix('/') else { return Vec::new() };
        let mut lines: Vec<String> = match rest.split_once(' ') {
            None => {
                let agents =
                    self.get().into_iter().flat_map(|offer| &offer.commands).map(|command| command.name.as_str());
                own_commands()
                    .map(str::to_owned)
                    .chain(agents.map(str::to_owned))
                    .map(|name| format!("/{name}"))
                    .collect()
            }
            Some((option @ (MODEL | MODE), _)) => {
                let choices = self.option(option).ok().flatten().into_iter().flat_map(|offered| &offered.choices);
                choices.map(|choice| format!("/{option} {}", spelled(choice))).collect()
            }
            Some(("session", start)) => {
                let sessions = tables::session_completions(&*self.caller, &[&self.turn.agent.name], start);
                sessions.unwrap_or_default().iter().map(|(name, _)| format!("/session {name}")).collect()
            }
            Some(_) => Vec::new(),
        };
        lines.retain(|line| line.starts_with(typed));
        lines.sort();
        lines.dedup();
        lines
    }
}

fn last_word(typed: &str) -> &str {
    typed.rsplit(char::is_whitespace).next().unwrap_or_default()
}

fn paths(cwd: &Path, typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let path = |entry: std::fs::DirEntry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| name.starts_with(start) && name.starts_with('.') == start.starts_with('.'))?;
        Some(format!("@{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<String> =
        std::fs::read_dir(cwd.join(folder)).into_iter().flatten().flatten().filter_map(path).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_prompt_and_a_word_is_a_command() {
        assert_eq!(ChatLine::parse("/usr/bin/env fails"), ChatLine::Prompt("/usr/bin/env fails"));
        assert_eq!(ChatLine::parse("//new idea"), ChatLine::Prompt("/new idea"));
        assert_eq!(ChatLine::parse(" /pr-comments  5 "), ChatLine::Slash { command: "pr-comments", argument: "5" });
        assert_eq!(ChatLine::parse("  "), ChatLine::Empty);
    }
}
