//! Keys that the user typed while we held the keyboard.

use crate::app::{Caller, Result};
use crate::text::Scrubber;

/// Puts them on the command line. If the user ended them with Enter, the line runs, as it would have.
pub fn give_back(caller: &dyn Caller, keys: &[u8]) -> Result<()> {
    match as_typed(keys) {
        (line, true) => caller.enter_typed_line(&line),
        (text, false) => caller.place_on_line(&text),
    }
}

/// Keys that only the line editor could follow, such as arrows, are dropped, and then the line is not run.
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
