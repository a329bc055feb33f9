//! What the user sees between a failure and the next prompt.

use super::analysis::{self, Advisor, advisor};
use super::card::{self, Card, CardKey};
use super::{Keyboard, Tty, typed_ahead};
use crate::app::Result;
use crate::app::failure::advisor::{AdviceRequest, candidates, no_agent};
use crate::app::failure::after_command::{FinishedLine, record};
use crate::failure::{Disposition, Record, misreading, next_step};

const ADD_AN_AGENT: &str = "no agent to ask: agent add";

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
    let has_agent = has_agent(shell);
    if has_moved_on {
        card.show(&format!("{}{}", way_to_analyze(shell), if fix.is_some() { " · agent fix" } else { "" }));
        return Ok(());
    }
    let keys = [has_agent.then_some("Tab analyze"), fix.map(|_| "Right take fix"), Some("Esc skip")];
    let keys = keys.into_iter().chain([(!has_agent).then_some(ADD_AN_AGENT)]).flatten().collect::<Vec<_>>().join(" · ");
    match card.ask(&keyboard, &keys, shell.recall("key").as_deref()) {
        CardKey::Analyze => return analyze(shell, keyboard, failure, true),
        CardKey::TakeFix => return shell.place_on_line(fix.unwrap_or_default()),
        CardKey::Recall => shell.place_on_line(typed)?,
        CardKey::Typed(first) => shell.place_on_line(&first.to_string())?,
        CardKey::Other(key) => typed_ahead::pass_on(shell, &keyboard, &key)?,
        // Written out like this, it can't be taken for the start of another key.
        CardKey::Escape if shell.edits_in_modes() => typed_ahead::pass_on(shell, &keyboard, b"\x1b[27u")?,
        CardKey::Escape | CardKey::Skip => {}
    }
    // The fix is still on the screen.
    fix.map_or(Ok(()), |fix| shell.offer_on_line(Some(fix), None))
}

/// One dim line, or for a silent failure with no fix, nothing.
fn hint(caller: &dyn Tty, failure: &Record, keys_are_free: bool) -> Result<()> {
    let fix = failure.fix.as_deref().filter(|_| shows_fixes(caller));
    let fix = fix.map(|fix| offer_fix(caller, fix, keys_are_free)).transpose()?;
    let is_a_hint = failure.disposition == Disposition::Hint;
    if fix.is_none() && !is_a_hint {
        return Ok(());
    }
    let step = next_step(&failure.command, &failure.excerpt);
    let what = match failure.class.is_failure() {
        false => misreading(&failure.command),
        true => (fix.is_none() && step.is_none()).then(|| failure.class.title().to_owned()),
    };
    let why = is_a_hint.then(|| format!("{}{}", if has_agent(caller) { "why: " } else { "" }, way_to_analyze(caller)));
    card::hint(&[what, fix, step, why].into_iter().flatten().collect::<Vec<_>>().join(" · "), caller.colour());
    Ok(())
}

fn has_agent(caller: &dyn Tty) -> bool {
    // What is wrong with a setting or a root is said when the user asks.
    !candidates(caller, &AdviceRequest::default()).is_ok_and(|agents| agents.is_empty())
}

fn way_to_analyze(caller: &dyn Tty) -> String {
    if !has_agent(caller) {
        return ADD_AN_AGENT.to_owned();
    }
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
    facts.extend(next_step(&failure.command, &failure.excerpt).map(|step| ("Next", step)));
    Card { title, cause: &failure.reason, facts, fix: failure.fix.as_deref(), colour: caller.colour() }
}
