//! What the user sees between a failure and the next prompt.

use super::advisor::{AdviceRequest, Advisor, advisor, no_agent};
use super::card::card_for;
use super::{analysis, offer, typed_ahead};
use crate::app::fixes::Interpreter;
use crate::app::{Caller, Result};
use crate::failure::{Disposition, Record};
use crate::ui::Keyboard;
use crate::ui::card::{self, CardKey};

/// `typed` is the failed line with its secrets, for Up to recall.
pub fn show(shell: &dyn Interpreter, keyboard: Keyboard, failure: Record, typed: &str) -> Result<()> {
    if matches!(failure.disposition, Disposition::Silent | Disposition::Hint) {
        return hint(shell, &failure, !card::has_typed_ahead(&keyboard));
    }
    let Some((keyboard, has_moved_on)) = typed_ahead::look_for(shell, keyboard)? else { return Ok(()) };
    if failure.disposition == Disposition::Analyze {
        return analyze(shell, keyboard, failure, !has_moved_on);
    }
    let card = card_for(shell, &failure);
    let fix = failure.fix.as_deref();
    if has_moved_on {
        card.show(&format!("{}{}", way_to_analyze(shell), if fix.is_some() { " · agent fix" } else { "" }));
        return Ok(());
    }
    let keys = if fix.is_some() { "Tab analyze · Right take fix · Esc skip" } else { "Tab analyze · Esc skip" };
    match card.ask(&keyboard, keys, shell.recall("key").as_deref()) {
        CardKey::Analyze => return analyze(shell, keyboard, failure, true),
        CardKey::TakeFix => return shell.place_on_line(fix.unwrap_or_default()),
        CardKey::Recall => shell.place_on_line(typed)?,
        CardKey::Typed(first) => shell.place_on_line(&first.to_string())?,
        CardKey::Other(key) => typed_ahead::pass_on(shell, &keyboard, &key)?,
        CardKey::Skip => {}
    }
    // The fix is still on the screen.
    fix.map_or(Ok(()), |fix| shell.offer_on_line(Some(fix), None))
}

/// One dim line, or for a silent failure with no fix, nothing.
fn hint(caller: &dyn Caller, failure: &Record, keys_are_free: bool) -> Result<()> {
    let fix = failure.fix.as_deref().filter(|_| offer::shows_fixes(caller));
    let fix = fix.map(|fix| offer::fix(caller, fix, keys_are_free)).transpose()?;
    let line = match (fix, failure.disposition) {
        (Some(fix), Disposition::Hint) => format!("{fix} · why: {}", way_to_analyze(caller)),
        (None, Disposition::Hint) => format!("{} · why: {}", failure.class.title(), way_to_analyze(caller)),
        (Some(fix), _) => fix,
        (None, _) => return Ok(()),
    };
    card::hint(&line, caller.colour());
    Ok(())
}

fn way_to_analyze(caller: &dyn Caller) -> String {
    caller.recall("key").map_or("agent analyze".to_owned(), |key| format!("agent analyze ({key})"))
}

fn analyze(shell: &dyn Interpreter, mut keyboard: Keyboard, mut failure: Record, may_ask: bool) -> Result<()> {
    let is_unseen = failure.disposition == Disposition::Analyze;
    let fix = failure.fix.clone().filter(|_| !is_unseen || offer::shows_fixes(shell));
    // If no analysis comes of this, the local fix still stands.
    if may_ask {
        shell.offer_on_line(fix.as_deref(), None)?;
    }
    let advisor = advisor(shell, &AdviceRequest::default(), Some(&failure.cwd), || may_ask.then_some(&keyboard));
    if let Some(fix) = fix.filter(|_| is_unseen && !matches!(advisor, Ok(Advisor::NoAgent))) {
        card::hint(&format!("Fix: {fix}"), shell.colour());
    }
    let result = advisor.and_then(|advisor| match advisor {
        Advisor::Ready(turn) => {
            // A pasted line must not pass for one that was typed and entered.
            card::begin_bracketed_paste();
            let shown = analysis::show(shell, &turn, &mut failure, Some(&mut keyboard));
            card::end_bracketed_paste();
            shown
        }
        Advisor::NoAgent => {
            if is_unseen {
                let way = if may_ask { "Right take fix" } else { "agent fix" };
                card_for(shell, &failure).show(if failure.fix.is_some() { way } else { "" });
            }
            card::hint(&no_agent(shell), shell.colour());
            Ok(())
        }
        Advisor::Declined => Ok(()),
    });
    if !keyboard.typed_ahead.is_empty() {
        shell.offer_on_line(None, None)?;
        typed_ahead::pass_on(shell, &keyboard, &keyboard.typed_ahead)?;
    }
    match result {
        Err(problem) if problem.is_interrupt => {
            card::hint(&problem.describe(), shell.colour());
            Ok(())
        }
        result => result,
    }
}
