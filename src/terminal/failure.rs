//! What the user sees between a failure and the next prompt.

use super::analysis::{self, Advisor, advisor};
use super::card::{self, Card, CardKey};
use super::{Keyboard, Tty, typed_ahead};
use crate::app::Result;
use crate::app::failure::advisor::{AdviceRequest, no_agent};
use crate::app::failure::after_command::{FinishedLine, record};
use crate::failure::{Disposition, Record};

/// Logs a line that has ended, and shows what the mode asks for. One that succeeded may have a fix too.
pub fn report(shell: &dyn Tty, line: &FinishedLine) {
    // From here on Ctrl-C is a key. As a signal it would stick to the user's next command.
    let keyboard = shell.keyboard();
    let shown = record(shell, line).and_then(|failure| match keyboard.zip(failure) {
        Some((keyboard, failure)) => show(shell, keyboard, failure, &line.command),
        None => Ok(()),
    });
    // The hook takes an error to mean that the plugin does not load.
    shown.unwrap_or_else(|problem| shell.warn(&problem.describe()));
}

/// `typed` is the failed line with its secrets, for Up to recall.
fn show(shell: &dyn Tty, keyboard: Keyboard, failure: Record, typed: &str) -> Result<()> {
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
fn hint(caller: &dyn Tty, failure: &Record, keys_are_free: bool) -> Result<()> {
    let fix = failure.fix.as_deref().filter(|_| shows_fixes(caller));
    let fix = fix.map(|fix| offer_fix(caller, fix, keys_are_free)).transpose()?;
    let line = match (fix, failure.disposition) {
        (Some(fix), Disposition::Hint) => format!("{fix} · why: {}", way_to_analyze(caller)),
        (None, Disposition::Hint) => format!("{} · why: {}", failure.class.title(), way_to_analyze(caller)),
        (Some(fix), _) => fix,
        (None, _) => return Ok(()),
    };
    card::hint(&line, caller.colour());
    Ok(())
}

fn way_to_analyze(caller: &dyn Tty) -> String {
    caller.recall("key").map_or("agent analyze".to_owned(), |key| format!("agent analyze ({key})"))
}

fn analyze(shell: &dyn Tty, mut keyboard: Keyboard, mut failure: Record, may_ask: bool) -> Result<()> {
    let is_unseen = failure.disposition == Disposition::Analyze;
    let fix = failure.fix.clone().filter(|_| !is_unseen || shows_fixes(shell));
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

/// Whether a local fix gets a line where there is no card.
fn shows_fixes(caller: &dyn Tty) -> bool {
    caller.setting("show_fixes").ok().flatten().is_none_or(|setting| setting != "false")
}

/// Lets Right take the fix, if `keys_are_free`, and gives the words that show it. Keys that were typed before the
/// fix could be seen must not take it.
fn offer_fix(caller: &dyn Tty, fix: &str, keys_are_free: bool) -> Result<String> {
    if !keys_are_free || !caller.is_hooked() {
        return Ok(format!("Fix (agent fix): {fix}"));
    }
    caller.offer_on_line(Some(fix), None)?;
    Ok(format!("Fix (Right): {fix}"))
}

pub fn card_for<'a>(caller: &dyn Tty, failure: &'a Record) -> Card<'a> {
    let mut title = failure.class.title().to_owned();
    let mut facts = Vec::new();
    if let Some(place) = failure.place.as_ref().filter(|place| !failure.reason.contains(*place)) {
        facts.push(("At", place.clone()));
    }
    if let Some(tests) = &failure.failing_tests {
        let (noun, label) = if tests.count == 1 { ("test", "Test") } else { ("tests", "Tests") };
        title = format!("{} {noun} failed", tests.count);
        let more = if tests.count > tests.names.len() { ", …" } else { "" };
        if !tests.names.is_empty() {
            facts.push((label, tests.names.join(", ") + more));
        }
    }
    Card { title, cause: &failure.reason, facts, fix: failure.fix.as_deref(), colour: caller.colour() }
}
