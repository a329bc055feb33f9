//! Asks whether an agent may make a tool call.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::consent::{Consent, KeyJudge};
use super::keyboard::Keyboard;
use super::style::Style;
use crate::abi::Approval;
use crate::text::reveal;

const TICK: Duration = Duration::from_millis(25);

/// When the last question ended.
static LAST_ANSWER: Mutex<Option<Instant>> = Mutex::new(None);

/// Shows the whole request, and waits for a key for as long as `is_open` holds.
pub fn ask(
    keyboard: &mut Keyboard,
    agent: &str,
    approval: &Approval,
    colour: bool,
    mut is_open: impl FnMut() -> bool,
) -> Consent {
    if keyboard.interrupted() {
        return Consent::Interrupt;
    }
    let mut last_answer = LAST_ANSWER.lock().unwrap_or_else(PoisonError::into_inner);
    keyboard.write(&question(agent, approval, colour));
    let mut judge = KeyJudge::new(Instant::now(), *last_answer);
    let consent = loop {
        let Ok(keys) = keyboard.read(TICK) else { break Consent::Deny };
        if let Some(consent) = judge.hear(&keys, Instant::now(), &mut keyboard.typed_ahead) {
            break consent;
        }
        if !is_open() {
            break Consent::Expired;
        }
    };
    *last_answer = Some(Instant::now());
    keyboard.write(match consent {
        Consent::Allow => "allowed\n",
        Consent::Deny | Consent::Interrupt => "denied\n",
        Consent::Expired => "denied: the agent stopped waiting\n",
    });
    consent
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
