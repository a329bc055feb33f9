//! What the user sees between a failure and the next prompt.

use nu_protocol::Config;

use super::{analysis, command_line, state};
use crate::app::{Caller, Error, Result};
use crate::failure::{Disposition, Record};
use crate::plugin::shell::Shell;
use crate::ui::Keyboard;
use crate::ui::card::{self, Answer, Card};

/// `typed` is the failed line with its secrets, for Up to recall.
pub fn show(shell: &Shell, config: &Config, mut keyboard: Keyboard, failure: Record, typed: &str) -> Result<()> {
    let key = state::text(shell, "key");
    match failure.disposition {
        Disposition::Silent => return Ok(()),
        Disposition::Hint => {
            let fix = failure.fix.as_ref().map(|fix| format!(": {fix}")).unwrap_or_default();
            let hint = format!("{} · why: {}{fix}", failure.class.title(), later(&failure, key.as_deref()));
            card::hint(&hint, shell.colour());
            return Ok(());
        }
        Disposition::Card | Disposition::Analyze => {}
    }
    let mut has_moved_on = card::has_typed_ahead(&keyboard);
    // When `input listen` times out, it leaves that protocol switched on.
    if !has_moved_on && !config.use_kitty_protocol {
        drop(keyboard);
        let waiting = command_line::take_key_from_editor(shell);
        has_moved_on = waiting.is_some();
        command_line::place(shell, &waiting.unwrap_or_default())?;
        let Some(again) = shell.keyboard() else { return Ok(()) };
        keyboard = again;
    }
    let card = card_for(shell, &failure);
    if failure.disposition == Disposition::Analyze {
        return analyze(shell, keyboard, failure, !has_moved_on);
    }
    if has_moved_on {
        card.show(&later(&failure, key.as_deref()));
        return Ok(());
    }
    let keys =
        if failure.fix.is_some() { "Tab analyze · Right take fix · Esc skip" } else { "Tab analyze · Esc skip" };
    match card.ask(&keyboard, keys, key.as_deref()) {
        Answer::Analyze => analyze(shell, keyboard, failure, true),
        Answer::TakeFix => command_line::place(shell, failure.fix.as_deref().unwrap_or_default()),
        Answer::Recall => command_line::place(shell, typed),
        Answer::Typed(first) => command_line::place(shell, &first.to_string()),
        Answer::Skip => Ok(()),
    }
}

pub fn card_for<'a>(shell: &Shell, failure: &'a Record) -> Card<'a> {
    Card { title: failure.class.as_str(), cause: &failure.reason, fix: failure.fix.as_deref(), colour: shell.colour() }
}

pub fn describe(problem: &Error) -> String {
    format!("{}. {}", problem.what.trim_end_matches('.'), problem.next_step.as_str())
}

/// The commands that can still be used once the prompt is back.
fn later(failure: &Record, key: Option<&str>) -> String {
    let key = key.map(|key| format!(" ({key})")).unwrap_or_default();
    format!("agent analyze{key}{}", if failure.fix.is_some() { " · agent fix" } else { "" })
}

fn analyze(shell: &Shell, mut keyboard: Keyboard, mut failure: Record, may_ask: bool) -> Result<()> {
    let result = analysis::turn(shell, &failure, || may_ask.then_some(&keyboard)).and_then(|choice| {
        match choice {
            analysis::Choice::Turn(turn) => {
                // A pasted line must not pass for one that was typed and entered.
                card::begin_bracketed_paste();
                let shown = analysis::show(shell, &turn, &mut failure, Some(&mut keyboard));
                card::end_bracketed_paste();
                shown?;
            }
            analysis::Choice::NoAgent => {
                if failure.disposition == Disposition::Analyze {
                    card_for(shell, &failure).show(if failure.fix.is_some() { "agent fix" } else { "" });
                }
                card::hint(analysis::ADD_AN_AGENT, shell.colour());
            }
            analysis::Choice::Declined => {}
        }
        Ok(())
    });
    command_line::give_back(shell, &keyboard.typed_ahead)?;
    match result {
        Err(problem) if problem.is_interrupt => {
            card::hint(&describe(&problem), shell.colour());
            Ok(())
        }
        result => result,
    }
}
