//! Advice on the terminal: who gives it, an analysis as it comes, and the fix or line that it offers.

use std::borrow::Borrow;

use super::card::{Card, CardKey};
use super::failure::card_for;
use super::typed_ahead::{pass_on, word};
use super::{Keyboard, ReplyScreen, Style, Tty, Typing, card, columns, emit, typed_ahead};
use crate::abi::Scope;
use crate::app::failure::advisor::{AdviceRequest, advice_turn, candidates, collect, keep, no_agent};
use crate::app::failure::state;
use crate::app::turn::Turn;
use crate::app::{Place, Result, error};
use crate::failure::{Record, prompt};
use crate::history::Agent;
use crate::suggestion::Candidate;
use crate::text::{one_line, scrub};

/// Each has a digit.
const MOST_CHOICES: usize = 9;

pub enum Advisor {
    Ready(Box<Turn>),
    NoAgent,
    /// The user was asked to choose an agent, and did not.
    Declined,
}

/// If the turn could go to several agents, the user is asked on `keyboard`.
pub fn advisor<K: Borrow<Keyboard>>(
    shell: &dyn Tty,
    request: &AdviceRequest,
    folder: Option<&str>,
    keyboard: impl FnOnce() -> Option<K>,
) -> Result<Advisor> {
    let chosen = match candidates(shell, request)? {
        agents if agents.is_empty() => return Ok(Advisor::NoAgent),
        mut agents if agents.len() == 1 => agents.pop(),
        agents => choose(shell, agents, keyboard().as_ref().map(K::borrow))?,
    };
    chosen.map_or(Ok(Advisor::Declined), |agent| Ok(Advisor::Ready(advice_turn(shell, agent, request, folder)?.into())))
}

fn choose(caller: &dyn Tty, agents: Vec<Agent>, keyboard: Option<&Keyboard>) -> Result<Option<Agent>> {
    let names = agents.iter().take(MOST_CHOICES).map(|agent| agent.name.as_str());
    let Some(keyboard) = keyboard.filter(|keyboard| !card::has_typed_ahead(keyboard)) else {
        let what = format!("Which agent? There are {}", names.collect::<Vec<_>>().join(", "));
        let next_step = "Name one with --agent, or set $env.config.plugins.agent.analysis_agent.";
        return Err(error(what, "no agent is named", Place::Command, next_step));
    };
    let choices: Vec<_> = names.zip(1..).map(|(name, digit)| format!("[{digit}] {name}")).collect();
    let card = Card {
        title: "Which agent?".into(),
        cause: &choices.join(" "),
        facts: Vec::new(),
        fix: None,
        colour: caller.colour(),
    };
    let keys = format!("1-{} choose · Esc skip · set analysis_agent to always use one", choices.len());
    let key = match card.ask(keyboard, &keys, None) {
        CardKey::Typed(key) => key,
        CardKey::Other(key) => return pass_on(caller, keyboard, &key).map(|()| None),
        _ => return Ok(None),
    };
    let chosen = agents.into_iter().zip('1'..='9').find_map(|(agent, digit)| (digit == key).then_some(agent));
    if chosen.is_none() {
        caller.place_on_line(&key.to_string())?;
    }
    Ok(chosen)
}

/// Gives the analysis, unless it was displayed. With no agent, the local diagnosis stands in for it.
pub fn analyze(shell: &dyn Tty, request: &AdviceRequest, mut failure: Record) -> Result<Option<String>> {
    let advisor = advisor(shell, request, Some(&failure.cwd), || shell.keyboard())?;
    match (advisor, shell.is_displayed()) {
        (Advisor::Ready(turn), true) => show(shell, &turn, &mut failure, None)?,
        (Advisor::Ready(turn), false) => return collect(shell, &turn, &mut failure).map(Some),
        (Advisor::NoAgent, true) => {
            let has_key = failure.fix.is_some() && shell.is_hooked();
            card_for(shell, &failure).show(if has_key { "Right take fix" } else { "" });
            shell.offer_on_line(failure.fix.as_deref().filter(|_| has_key), None)?;
            card::hint(&no_agent(shell), shell.colour());
        }
        (Advisor::NoAgent, false) => {
            let fix = failure.fix.map(|fix| format!("Fix: {fix}\n")).unwrap_or_default();
            let diagnosis = format!("{}: {}\n{fix}{}", failure.class.as_str(), failure.reason, no_agent(shell));
            return Ok(Some(scrub(diagnosis).into_owned()));
        }
        (Advisor::Declined, _) => {}
    }
    Ok(None)
}

/// Streams the analysis to the terminal, and offers its fix and a follow-up.
pub fn show(shell: &dyn Tty, turn: &Turn, failure: &mut Record, mut keyboard: Option<&mut Keyboard>) -> Result<()> {
    let subject = one_line(&failure.command, 32);
    card::hint(&format!("Asking {} about `{subject}` (Ctrl-C cancels)", turn.agent.name), shell.colour());
    let mut reply = turn.send(shell, &prompt(failure))?;
    reply.read_into(&mut ReplyScreen::live(shell, turn, Typing::Ahead, keyboard.as_deref_mut()))?;
    keep(shell, failure, reply.text())?;
    let has_typed = |keyboard: &Keyboard| !keyboard.typed_ahead.is_empty() || card::has_typed_ahead(keyboard);
    let has_moved_on = match keyboard {
        Some(keyboard) => has_typed(keyboard),
        None => shell.keyboard().is_none_or(|keyboard| has_typed(&keyboard)),
    };
    after_analysis(shell, turn, failure, !has_moved_on)
}

fn after_analysis(caller: &dyn Tty, turn: &Turn, failure: &Record, keys_are_free: bool) -> Result<()> {
    let is_last = state::last(caller).is_some_and(|last| last.time == failure.time);
    let id = match failure.id {
        0 if is_last => Some("last".to_owned()),
        0 => None,
        id => Some(id.to_string()),
    };
    let has_keys = keys_are_free && caller.is_hooked();
    if let Some(fix) = &failure.fix {
        let way = match &id {
            _ if has_keys => " (Right)".to_owned(),
            _ if is_last => " (agent fix)".to_owned(),
            Some(id) => format!(" (agent fix {id})"),
            None => String::new(),
        };
        card::hint(&format!("Fix{way}: {fix}"), caller.colour());
    }
    let follow_up = id.map(|id| follow_up(turn, &id));
    if let Some(line) = &follow_up {
        card::hint(&format!("Follow up{}: {line}", if has_keys { " (Tab)" } else { "" }), caller.colour());
    }
    if has_keys { caller.offer_on_line(failure.fix.as_deref(), follow_up.as_deref()) } else { Ok(()) }
}

fn follow_up(turn: &Turn, failure: &str) -> String {
    let session =
        if turn.scope == Scope::Temp { String::new() } else { format!(" --session {}", word(turn.session.as_str())) };
    format!("agent send {}{session} --failure {failure} \"\"", word(turn.agent.name.as_str()))
}

/// Puts the line on the command line, with its explanation above it.
pub fn offer_line(caller: &dyn Tty, candidate: &Candidate, source: Option<&str>) -> Result<()> {
    if !candidate.explanation.is_empty() {
        card::hint(&one_line(&candidate.explanation, columns().saturating_sub(1)), caller.colour());
    }
    candidate
        .warning()
        .iter()
        .for_each(|warning| emit(&format!("{}\n", Style::YELLOW.paint(warning, caller.colour()))));
    let line = source.map_or(candidate.line.clone(), |source| format!("{source} | {}", candidate.line));
    typed_ahead::place_unseen(caller, &line)
}

/// The same, in the place of the line that was being typed. Keys that came meanwhile were meant for that one.
pub fn replace_line(caller: &dyn Tty, candidate: &Candidate) -> Result<()> {
    typed_ahead::take_all(caller);
    offer_line(caller, candidate, None)
}
