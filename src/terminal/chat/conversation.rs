use super::editor::{AGENT_TABLES, CHANGE_COMMANDS, ChatEditor, ChatLine, HELP, LazyOffer, SESSION_TABLES};
use crate::abi::extension::{MODE, MODEL, spelled};
use crate::abi::{Name, Scope};
use crate::app::select::{NameKind, SessionRequest, parse_name};
use crate::app::tables::transcript::{Transcript, TranscriptRequest};
use crate::app::turn::{Draft, Reply, Turn};
use crate::app::{Error, Given, Place, Result, error};
use crate::terminal::{Keyboard, ReplyScreen, Style, Tty, Typing, columns, emit, transcript};
use crate::text::{one_line, scrub};

const DEFAULT_LAST: usize = 20;
/// How many turns of a session are shown when it is reopened.
const RECALLED_TURNS: usize = 3;
/// More of an agent's commands would push ours off a screen of 24 lines.
const COMMANDS_IN_HELP: usize = 10;

/// Prints the table of the command `agent <name>` for an agent and a session, with so many of its last rows.
pub type PrintTable<'a> = &'a dyn Fn(&str, &Name, &Name, usize) -> Result<()>;

pub struct ChatStart<'a> {
    pub turn: Turn,
    /// What goes with the first prompt.
    pub attached: Draft,
    /// Held throughout, so that Ctrl-C never reaches Nushell and ends only the turn.
    pub keyboard: Keyboard,
    pub print_table: PrintTable<'a>,
}

struct OpenChat<'a> {
    caller: &'a dyn Tty,
    turn: Turn,
    attached: Draft,
    keyboard: Keyboard,
    print_table: PrintTable<'a>,
    offer: LazyOffer,
    colour: bool,
}

pub fn hold(caller: &dyn Tty, start: ChatStart) -> Result<()> {
    let ChatStart { mut turn, attached, keyboard, print_table } = start;
    // The prompt names the session.
    turn.names_new_session = false;
    let (offer, colour) = (LazyOffer::new(caller, &turn), caller.colour());
    let mut chat = OpenChat { caller, turn, attached, keyboard, print_table, offer: offer.clone(), colour };
    let mut editor = ChatEditor::new(colour, move |typed| offer.completions(typed));
    chat.recall().unwrap_or_else(|error| chat.report(&error));
    chat.hint("/help lists the commands. Ctrl-D leaves.");
    while caller.stop().is_none() {
        let title = format!("{}/{}", chat.turn.agent.name, chat.turn.session);
        let line = editor.read(title, &std::mem::take(&mut chat.keyboard.typed_ahead)).map_err(|problem| {
            error(format!("Can't read the terminal: {problem}"), "needs it", Place::Command, "Use `agent send`.")
        })?;
        let Some(line) = line else { break };
        let outcome = match ChatLine::parse(&line) {
            ChatLine::Empty => Ok(()),
            ChatLine::Prompt(prompt) => chat.send(prompt),
            ChatLine::Slash { command: "exit" | "quit", .. } => break,
            ChatLine::Slash { command, argument } => chat.run_slash(command, argument),
        };
        outcome.unwrap_or_else(|error| chat.report(&error));
    }
    Ok(())
}

impl OpenChat<'_> {
    fn send(&mut self, words: &str) -> Result<()> {
        let (turn, prompt) = self.turn.clone().with_draft(self.caller, self.attached.clone().lead_with(words))?;
        let reply = turn.send(self.caller, &prompt)?;
        self.attached = self.attached.emptied();
        self.show(reply)
    }

    fn show(&mut self, mut reply: Reply) -> Result<()> {
        let shown =
            reply.read_into(&mut ReplyScreen::live(self.caller, &self.turn, Typing::Steers, Some(&mut self.keyboard)));
        if reply.has_approved_a_plan() {
            self.turn.options.choices.shift_remove(MODE);
        }
        shown
    }

    fn run_slash(&mut self, command: &str, argument: &str) -> Result<()> {
        match command {
            "help" | "" => self.help(argument == "all"),
            "new" => self.turn.switch_session(self.caller, Name::fresh_session())?,
            "session" if argument.is_empty() => emit(&format!("{}\n", self.turn.session)),
            "session" => {
                let session = parse_name(NameKind::Session, &Given::unplaced(argument.to_owned()))?;
                self.turn.switch_session(self.caller, session.item)?;
                self.recall()?;
            }
            MODEL | MODE => self.choose(command, argument)?,
            "fork" => {
                let original = self.turn.session.clone();
                self.turn.fork(self.caller, Place::Command)?;
                self.hint(&format!("This is a copy. /session {original} goes back."));
            }
            _ if CHANGE_COMMANDS.contains(&command) => {
                // An undo may have a question of its own.
                self.keyboard.release();
                let printed = (self.print_table)(command, &self.turn.agent.name, &self.turn.session, 0);
                self.keyboard.go_on_with(self.caller.keyboard());
                printed?;
            }
            _ if SESSION_TABLES.contains(&command) && !self.turn.has_history() => {
                emit("This session has nothing in it yet.\n")
            }
            _ if SESSION_TABLES.contains(&command) || AGENT_TABLES.contains(&command) => {
                (self.print_table)(command, &self.turn.agent.name, &self.turn.session, count(argument)?)?;
            }
            _ if self.offer.has_command(command)? => {
                let line = format!("/{command} {argument}");
                self.show(self.turn.send(self.caller, line.trim_end())?)?;
            }
            _ => {
                let next_step = format!("/help lists the commands, and //{command} begins a prompt.");
                return Err(error(format!("Unknown command /{command}"), "", Place::Command, next_step));
            }
        }
        Ok(())
    }

    fn help(&self, wants_all: bool) {
        emit(HELP);
        let commands = self.offer.get().map(|offer| offer.commands.as_slice()).unwrap_or_default();
        if commands.len() > COMMANDS_IN_HELP && !wants_all {
            let (agent, count) = (&self.turn.agent.name, commands.len());
            return self.hint(&format!("{agent} has {count} commands of its own, which /help all lists."));
        }
        if !commands.is_empty() {
            self.hint(&format!(
                "{}'s own commands. For one that has a name from above, type two slashes.",
                self.turn.agent.name
            ));
        }
        for command in commands {
            let name = format!("/{:<27} ", one_line(&command.name, 40));
            emit(&format!("{name}{}\n", one_line(&command.description, columns().saturating_sub(name.len() + 1))));
        }
    }

    /// Lists the models or the modes, or chooses one.
    fn choose(&mut self, option: &str, asked: &str) -> Result<()> {
        self.turn.runtime.require_extension(&format!("a {option}"), Place::Command)?;
        // A server that lists no models may still take one.
        let is_open = option == MODEL && !asked.is_empty();
        let offered = if is_open { self.offer.option(option).ok().flatten() } else { self.offer.option(option)? };
        let choices: Vec<String> = offered.iter().flat_map(|offered| &offered.choices).map(spelled).collect();
        if choices.is_empty() && !is_open {
            self.hint(&format!("{} lists no {option}s.", self.turn.agent.name));
        } else if asked.is_empty() {
            let in_use = self.turn.options.choices.get(option).or(offered.map(|offered| &offered.value)).map(spelled);
            for choice in choices {
                emit(&format!("{} {}\n", if Some(&choice) == in_use.as_ref() { '*' } else { ' ' }, scrub(&choice)));
            }
        } else if choices.is_empty() || choices.iter().any(|choice| choice == asked) {
            self.turn.options.choices.insert(option.to_owned(), asked.into());
            self.hint(&format!("This chat now uses {asked}."));
        } else {
            let next_step = format!("The {option}s are: {}.", choices.join(", "));
            return Err(error(format!("The {option} `{asked}` is not offered"), "", Place::Command, next_step));
        }
        Ok(())
    }

    /// Shows the last turns of a session that has some.
    fn recall(&self) -> Result<()> {
        if self.turn.scope == Scope::Temp || !self.turn.has_history() {
            return Ok(());
        }
        let [agent, session] =
            [&self.turn.agent.name, &self.turn.session].map(|name| Some(Given::unplaced(name.clone())));
        let sessions = SessionRequest { agent, session, ..SessionRequest::default() };
        let request = TranscriptRequest { sessions, last: Some(RECALLED_TURNS), ..TranscriptRequest::default() };
        transcript::show(&Transcript::select(self.caller, request)?, self.caller)
    }

    fn hint(&self, text: &str) {
        emit(&format!("{}\n", Style::DIM.paint(&scrub(text), self.colour)));
    }

    fn report(&self, error: &Error) {
        let style = if error.is_interrupt { Style::DIM } else { Style::RED };
        let next_step = Style::DIM.paint(&error.next_step, self.colour);
        emit(&format!("{} {next_step}\n", style.paint(&format!("{}.", error.what), self.colour)));
    }
}

fn count(argument: &str) -> Result<usize> {
    let count = if argument.is_empty() { Ok(DEFAULT_LAST) } else { argument.parse() };
    count.map_err(|_| error(format!("`{argument}` is not a count"), "", Place::Command, "Try /messages 5."))
}
