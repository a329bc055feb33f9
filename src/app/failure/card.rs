//! A failure as a card.

use crate::app::Caller;
use crate::failure::Record;
use crate::ui::card::Card;

pub fn card_for<'a>(caller: &dyn Caller, failure: &'a Record) -> Card<'a> {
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
