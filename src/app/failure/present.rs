//! What the user sees between a failure and the next prompt.

use super::advisor::{ADD_AN_AGENT, AdviceRequest, Advisor, advisor};
use super::analysis::{self, card_for};
use super::typed_ahead;
use crate::app::Result;
use crate::app::fixes::Interpreter;
use crate::failure::{Disposition, Record};
use crate::ui::Keyboard;
use crate::ui::card::{self, CardKey};

/// `typed` is the failed line with its secrets, for Up to recall.
pub fn show(shell: &dyn Interpreter, mut keyboard: Keyboard, failure: Record, typed: &str) -> Result<()> {
    let key = shell.recall("key");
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
    if !has_moved_on {
        drop(keyboard);
        let waiting = shell.take_key_from_editor();
        has_moved_on = waiting.is_some();
        shell.place_on_line(&waiting.unwrap_or_default())?;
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
        CardKey::Analyze => analyze(shell, keyboard, failure, true),
        CardKey::TakeFix => shell.place_on_line(failure.fix.as_deref().unwrap_or_default()),
        CardKey::Recall => shell.place_on_line(typed),
        CardKey::Typed(first) => shell.place_on_line(&first.to_string()),
        CardKey::Skip => Ok(()),
    }
}

/// The commands that can still be used once the prompt is back.
fn later(failure: &Record, key: Option<&str>) -> String {
    let key = key.map(|key| format!(" ({key})")).unwrap_or_default();
    format!("agent analyze{key}{}", if failure.fix.is_some() { " · agent fix" } else { "" })
}

fn analyze(shell: &dyn Interpreter, mut keyboard: Keyboard, mut failure: Record, may_ask: bool) -> Result<()> {
    let advisor = advisor(shell, &AdviceRequest::default(), Some(&failure.cwd), || may_ask.then_some(&keyboard));
    let result = advisor.and_then(|advisor| {
        match advisor {
            Advisor::Ready(turn) => {
                // A pasted line must not pass for one that was typed and entered.
                card::begin_bracketed_paste();
                let shown = analysis::show(shell, &turn, &mut failure, Some(&mut keyboard));
                card::end_bracketed_paste();
                shown?;
            }
            Advisor::NoAgent => {
                if failure.disposition == Disposition::Analyze {
                    card_for(shell, &failure).show(if failure.fix.is_some() { "agent fix" } else { "" });
                }
                card::hint(ADD_AN_AGENT, shell.colour());
            }
            Advisor::Declined => {}
        }
        Ok(())
    });
    typed_ahead::give_back(shell, &keyboard.typed_ahead)?;
    match result {
        Err(problem) if problem.is_interrupt => {
            card::hint(&problem.describe(), shell.colour());
            Ok(())
        }
        result => result,
    }
}
