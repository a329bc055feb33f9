//! Asks an agent about a failure.

use std::borrow::Borrow;
use std::path::Path;

use nu_protocol::{Spanned, Value};

use super::{command_line, state};
use crate::abi::Scope;
use crate::app::{Caller, Result, error};
use crate::failure::{Record, prompt};
use crate::history::Agent;
use crate::plugin::commands::failure;
use crate::plugin::commands::turn::Approvals;
use crate::plugin::commands::turn::Turn;
use crate::plugin::legacy::parse_name;
use crate::plugin::shell::Shell;
use crate::ui::card::{self, Answer, Card};
use crate::ui::{self, Keyboard};

pub const ADD_AN_AGENT: &str = "No agent to ask. Add one with `agent add`: see `help agent add`.";
/// Each has a digit.
const MOST_CHOICES: usize = 9;

pub enum Choice {
    Turn(Box<Turn>),
    NoAgent,
    Declined,
}

/// The turn that analyses a failure. If it could go to several agents, the user is asked on `keyboard`.
pub fn turn<K: Borrow<Keyboard>>(
    shell: &Shell,
    failure: &Record,
    keyboard: impl FnOnce() -> Option<K>,
) -> Result<Choice> {
    let (tree, span) = (shell.tree()?, shell.args.span_of("agent"));
    let name = match shell.setting("analysis_agent")? {
        Some(item) if shell.arg::<String>("agent")?.is_none() => Some(parse_name("agent", &Spanned { item, span })?),
        _ => shell.default_agent_name(&tree)?,
    };
    let agent = match name {
        Some(name) => shell.existing_agent(&tree, name, span)?,
        None => match tree.agents().map_err(|problem| shell.tree_error(problem))? {
            agents if agents.is_empty() => return Ok(Choice::NoAgent),
            agents => match choose(shell, agents, keyboard().as_ref().map(K::borrow))? {
                Some(agent) => agent,
                None => return Ok(Choice::Declined),
            },
        },
    };
    let session = shell.arg::<Value>("session")?.map(|session| session.item);
    let scope = if session.is_some() { Scope::Private } else { Scope::Temp };
    let mut arguments = vec![session.map_or(("new", Value::bool(true, span)), |session| ("session", session))];
    arguments.extend(shell.arg::<Value>("timeout")?.map(|timeout| ("timeout", timeout.item)));
    // An agent that can read files should look where the command failed.
    if agent.control("cwd").is_none() && Path::new(&failure.cwd).is_dir() {
        arguments.push(("cwd", Value::string(&failure.cwd, shell.head)));
    }
    let turn = Turn::from_flags(&shell.with_arguments(arguments), tree, agent)?;
    Ok(Choice::Turn(Box::new(Turn { span, scope, approvals: Approvals::default(), ..turn })))
}

fn choose(shell: &Shell, agents: Vec<Agent>, keyboard: Option<&Keyboard>) -> Result<Option<Agent>> {
    let names = agents.iter().take(MOST_CHOICES).map(|agent| agent.name.as_str());
    let Some(keyboard) = keyboard.filter(|keyboard| !card::has_typed_ahead(keyboard)) else {
        let what = format!("Which agent? There are {}", names.collect::<Vec<_>>().join(", "));
        let next_step = "Use `agent analyze --agent`, or set $env.config.plugins.agent.analysis_agent.";
        return Err(error(what, "no agent is named", shell.head, next_step));
    };
    let choices: Vec<_> = names.zip(1..).map(|(name, digit)| format!("[{digit}] {name}")).collect();
    let card = Card { title: "Which agent?", cause: &choices.join(" "), fix: None, colour: shell.colour() };
    let keys = format!("1-{} choose · Esc skip · set analysis_agent to always use one", choices.len());
    let Answer::Typed(key) = card.ask(keyboard, &keys, None) else { return Ok(None) };
    let chosen = agents.into_iter().zip('1'..='9').find_map(|(agent, digit)| (digit == key).then_some(agent));
    if chosen.is_none() {
        command_line::place(shell, &key.to_string())?;
    }
    Ok(chosen)
}

/// Streams the analysis to the terminal.
pub fn show(shell: &Shell, turn: &Turn, failure: &mut Record, keyboard: Option<&mut Keyboard>) -> Result<()> {
    let subject = crate::text::one_line(&failure.command, 32);
    card::hint(&format!("Asking {} about `{subject}` (Ctrl-C cancels)", turn.agent.name), shell.colour());
    let mut reply = turn.send(shell, &prompt(failure))?;
    reply.show(keyboard)?;
    keep(shell, failure, reply.text())?;
    if let Some(fix) = &failure.fix {
        let is_last = state::last(shell).is_some_and(|last| last.time == failure.time);
        let command = if is_last { "agent fix".to_owned() } else { format!("agent fix {}", failure.id) };
        if is_last || failure.id != 0 {
            card::hint(&format!("`{command}` puts this on the command line: {fix}"), shell.colour());
        }
    }
    Ok(())
}

pub fn collect(shell: &Shell, turn: &Turn, failure: &mut Record) -> Result<String> {
    let text = turn.send(shell, &prompt(failure))?.collect()?.to_owned();
    keep(shell, failure, &text).map(|()| text)
}

/// Stores the analysis, and the command that it proposes as the fix.
fn keep(shell: &Shell, failure: &mut Record, analysis: &str) -> Result<()> {
    let proposed = failure::proposed_fix(shell, failure, analysis);
    if failure.id != 0
        && let Err(problem) = failure::log(shell)?.set_analysis(failure.id, analysis, proposed.as_deref())
    {
        ui::warn(&problem.to_string());
    }
    failure.fix = proposed.or(failure.fix.take());
    match state::last(shell).filter(|last| last.time == failure.time) {
        Some(last) => state::remember(shell, &Record { fix: failure.fix.clone(), ..last }),
        None => Ok(()),
    }
}
