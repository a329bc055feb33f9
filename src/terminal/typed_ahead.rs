//! Keys that are meant for the next command line, and that reach us first.

use super::Tty;
use crate::app::Result;
use crate::app::failure::capture;
use crate::terminal::{Keyboard, card};
use crate::text::{Scrubber, scrub};

/// Whether the user has begun the next line. It gives the keyboard back, unless that can no longer be had.
pub fn look_for(caller: &dyn Tty, keyboard: Keyboard) -> Result<Option<(Keyboard, bool)>> {
    if card::has_typed_ahead(&keyboard) {
        return Ok(Some((keyboard, true)));
    }
    drop(keyboard);
    let Some(mut keys) = caller.take_key_from_editor() else {
        return Ok(caller.keyboard().map(|keyboard| (keyboard, false)));
    };
    if !keys.starts_with(char::is_control) {
        caller.place_on_line(&keys)?;
        return Ok(caller.keyboard().map(|keyboard| (keyboard, true)));
    }
    // This key can only go back behind the others, so they are all taken.
    keys.extend(std::iter::from_fn(|| caller.take_key_from_editor()));
    let Some(keyboard) = caller.keyboard() else { return Ok(None) };
    pass_on(caller, &keyboard, keys.as_bytes())?;
    Ok(Some((keyboard, true)))
}

/// Puts a line on the command line for the user to read. Keys that were typed before it could be seen must neither
/// run it nor add to it: an impatient Enter is dropped, and a next command keeps the command line.
pub fn place_unseen(caller: &dyn Tty, line: &str) -> Result<()> {
    let keys = take_all(caller);
    match caller.keyboard().filter(|_| !keys.trim_ascii().is_empty()) {
        Some(keyboard) => {
            card::hint(&format!("You had typed ahead, so the line is only shown: {line}"), caller.colour());
            pass_on(caller, &keyboard, &keys)
        }
        None => caller.place_on_line(line),
    }
}

/// Takes every key that is waiting, inside the line editor or in the terminal.
pub fn take_all(caller: &dyn Tty) -> Vec<u8> {
    let mut keys = std::iter::from_fn(|| caller.take_key_from_editor()).collect::<String>().into_bytes();
    keys.extend(caller.keyboard().iter().flat_map(card::take_waiting_keys));
    keys
}

/// Gives keys that we have read to the line editor. If the user ended a line with Enter, it runs, as it would have.
pub fn pass_on(caller: &dyn Tty, keyboard: &Keyboard, keys: &[u8]) -> Result<()> {
    // Before the editor's question to the terminal, a last Escape would spoil the answer.
    let keys = keys.strip_suffix(b"\x1b").unwrap_or(keys);
    let is_text = !keys.iter().any(|key| key.is_ascii_control() && *key != b'\n');
    // Keys that came later must stay behind these.
    let keys = if is_text { keys.to_vec() } else { [keys, &card::take_waiting_keys(keyboard)].concat() };
    if !is_text && capture::type_keys(caller, &keys) {
        card::await_keys(keyboard, keys.len());
        return Ok(());
    }
    match as_typed(&keys) {
        (line, true) => caller.enter_typed_line(&line),
        (text, false) => caller.place_on_line(&text),
    }
}

/// The same in the middle of a line of commands, where whatever reads the terminal next should get them.
pub fn give_back(caller: &dyn Tty, keyboard: &mut Keyboard) {
    if keyboard.typed_ahead.is_empty() {
        return;
    }
    let keys = [std::mem::take(&mut keyboard.typed_ahead), card::take_waiting_keys(keyboard)].concat();
    if capture::type_keys(caller, &keys) {
        return card::await_keys(keyboard, keys.len());
    }
    let _ = match (caller.line_so_far(), as_typed(&keys)) {
        (earlier, (line, true)) if earlier.is_empty() => caller.enter_typed_line(&line),
        (earlier, (line, _)) => caller.place_on_line(format!("{earlier}\n{line}").trim_start()),
    };
}

/// Leaves a message that the agent never got on the command line, with the cursor at its end.
pub fn offer_unsent(caller: &dyn Tty, keyboard: &Keyboard, command: &str, message: &str) {
    super::emit(&format!("{}\n", super::Style::DIM.paint(&scrub(format!("Not sent: {message}")), caller.colour())));
    if keyboard.typed_ahead.is_empty() && caller.line_so_far().is_empty() {
        let hashes = "#".repeat(message.matches('#').count() + 1);
        // A raw string can't begin with a hash.
        let start =
            format!("{command} r{hashes}'{}{}", if message.starts_with('#') { " " } else { "" }, scrub(message));
        let _ = caller.place_on_line(&format!("{start}'{hashes}"));
        caller.place_cursor(start.chars().count());
    }
}

/// A name as an argument that Nushell takes as that text.
pub fn word(name: &str) -> String {
    let is_plain =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && !matches!(name, "true" | "false" | "null") { name.to_owned() } else { format!("r#'{name}'#") }
}

/// The line that the keys make, and whether it was entered. Keys that only the line editor could follow, such as
/// arrows, are dropped, and then the line is not run.
fn as_typed(keys: &[u8]) -> (String, bool) {
    let (mut text, mut scrubber, mut is_exact) = (String::new(), Scrubber::default(), true);
    for key in String::from_utf8_lossy(keys).chars() {
        match (key, scrubber.push(key)) {
            ('\x7f' | '\x08', _) => _ = text.pop(),
            ('\x17', _) => text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            ('\x15', _) => text.truncate(text.rfind('\n').map_or(0, |end| end + 1)),
            (_, None | Some(char::REPLACEMENT_CHARACTER | '\t')) => is_exact = false,
            (_, Some(shown)) => text.push(shown),
        }
    }
    (text.trim_matches('\n').to_owned(), is_exact && text.ends_with('\n'))
}

#[cfg(test)]
mod tests {
    use super::as_typed;

    #[test]
    fn a_line_runs_only_as_it_was_typed() {
        assert_eq!(as_typed(b"ls -k\x7fl\n"), ("ls -l".to_owned(), true));
        assert_eq!(as_typed(b"\nwrong\x15ls"), ("ls".to_owned(), false));
        assert_eq!(as_typed(b"rm a\x1b[Db\n"), ("rm ab".to_owned(), false));
        assert_eq!(as_typed(b"echo a b\x17c\n"), ("echo a c".to_owned(), true));
        assert_eq!(as_typed(b"\x1b[200~touch x\n\x1b[201~"), ("touch x".to_owned(), false));
        assert_eq!(as_typed(b"rm fi\t\n"), ("rm fi".to_owned(), false));
    }
}
