//! Asks whether an agent may make a tool call.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{CTRL_C, Keyboard, Style};
use crate::abi::Approval;
use crate::text::reveal;

/// Keys in the first moment after the question were meant for something else.
const SETTLE: Duration = Duration::from_millis(150);
const ENTER_LAG: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Allow,
    Deny,
    Interrupt,
    /// The agent stopped waiting.
    Expired,
}

/// Shows the whole request, and waits for a key for as long as `is_open` holds.
pub fn ask(
    keyboard: &mut Keyboard,
    agent: &str,
    approval: &Approval,
    colour: bool,
    mut is_open: impl FnMut() -> bool,
) -> Choice {
    if keyboard.interrupted() {
        return Choice::Interrupt;
    }
    keyboard.write(&question(agent, approval, colour));
    let mut typing_until = Instant::now() + SETTLE;
    let mut held = None;
    // Those who type `y` and then Enter must not deny the next request unread.
    let enter_is_stale = last_answer().is_some_and(|time| time.elapsed() < ENTER_LAG);
    let asked = Instant::now();
    let choice = loop {
        let Ok(keys) = keyboard.read(TICK) else { break Choice::Deny };
        let choice = match keys.as_slice() {
            keys if keys.contains(&CTRL_C) => break Choice::Interrupt,
            [b'\r' | b'\n'] if enter_is_stale && asked.elapsed() < ENTER_LAG => continue,
            [b'y' | b'Y'] | [b'y' | b'Y', b'\r' | b'\n'] => Some(Choice::Allow),
            [b'n' | b'N' | b'\r' | b'\n' | 0x1b | 0x04] | [b'n' | b'N', b'\r' | b'\n'] => Some(Choice::Deny),
            _ => None,
        };
        // A key in the midst of other typing answers nothing. A lone early one counts once a pause follows.
        if !keys.is_empty() {
            let is_calm = Instant::now() >= typing_until;
            if is_calm && let Some(choice) = choice {
                break choice;
            }
            let confirms = held.is_some() && matches!(keys.as_slice(), b"\r" | b"\n");
            held = if confirms { held } else { choice.filter(|_| keyboard.typed_ahead.is_empty()) };
            if held.is_none() {
                keyboard.typed_ahead.extend(keys);
            }
            typing_until = Instant::now() + SETTLE;
        } else if let Some(choice) = held.filter(|_| Instant::now() >= typing_until) {
            break choice;
        }
        if !is_open() {
            break Choice::Expired;
        }
    };
    *last_answer() = Some(Instant::now());
    keyboard.write(match choice {
        Choice::Allow => "allowed\n",
        Choice::Deny | Choice::Interrupt => "denied\n",
        Choice::Expired => "denied: the agent stopped waiting\n",
    });
    choice
}

fn last_answer() -> MutexGuard<'static, Option<Instant>> {
    static LAST_ANSWER: Mutex<Option<Instant>> = Mutex::new(None);
    LAST_ANSWER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn question(agent: &str, approval: &Approval, colour: bool) -> String {
    let title = format!("{agent} asks to use {}", reveal(&approval.name).escape_debug());
    let mut text = (Style::BOLD | Style::YELLOW).paint(&title, colour) + "\n";
    for line in reveal(&command_line(&approval.args)).lines() {
        text += &format!("  {line}\n");
    }
    for line in reveal(approval.diff.as_deref().unwrap_or_default()).lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => Style::DIM,
            [b'+', ..] => Style::GREEN,
            [b'-', ..] => Style::RED,
            _ => Style::PLAIN,
        };
        text += &format!("  {}\n", style.paint(line, colour));
    }
    text + &Style::BOLD.paint("Allow? [y/N] ", colour)
}

/// Quotes an argument only where the reader could not otherwise tell where it ends.
fn command_line(args: &[String]) -> String {
    let quote = |arg: &String| {
        let is_ambiguous = args.len() > 1 && (arg.is_empty() || arg.contains(char::is_whitespace));
        if is_ambiguous { format!("{arg:?}") } else { arg.clone() }
    };
    args.iter().map(quote).collect::<Vec<_>>().join(" ")
}
