//! When stars, underscores and tildes are emphasis. These rules are stricter than CommonMark's,
//! which would take the stars out of `(a+b)*(c+d)*e`.

use crate::text::cells;

/// A script that puts no spaces between words, so that emphasis touches the letters around it.
fn is_unspaced(c: char) -> bool {
    let is_south_east_asian = matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    is_south_east_asian || cells(c) == 2
}

/// Whether something new can start after this character.
pub fn is_word_boundary(c: char) -> bool {
    c.is_whitespace() || c == '(' || is_unspaced(c) || !c.is_ascii() && !c.is_alphanumeric()
}

pub fn can_open(marker: &str, [earlier, previous]: [char; 2], next: char) -> bool {
    if marker.len() == 1 {
        // A bracket after a name holds arguments, as in `f(*args)`.
        let is_call = previous == '(' && earlier.is_ascii_alphanumeric();
        let starts_words = next.is_alphanumeric() || !next.is_ascii() || "`[(\"'*_".contains(next);
        return !next.is_whitespace() && starts_words && is_word_boundary(previous) && !is_call;
    }
    // Hebrew and Arabic join small words to the next, so a letter that is not ASCII may come before bold text.
    let is_after_label = ":/-,".contains(previous) && (earlier == '*' || earlier.is_alphabetic() && previous != '/');
    let is_apart = is_word_boundary(previous) || !previous.is_ascii() || "\"'[".contains(previous) || is_after_label;
    !next.is_whitespace() && !"),]".contains(next) && (is_apart || is_unspaced(next))
}

pub fn can_close(marker: &str, inner: &str, after: &str) -> bool {
    let last = inner.chars().next_back().unwrap_or(' ');
    let mut following = after.chars();
    let next = following.next().unwrap_or(' ');
    if marker.len() == 1 {
        let is_extension = next == '.' && following.next().is_some_and(|c| c.is_ascii_alphanumeric());
        let ends_words = last.is_alphanumeric() || !last.is_ascii() || ".!?:,`)]\"'*_%".contains(last);
        let is_apart = next != '(' && is_word_boundary(next) || ".,;:!?)]\"'-".contains(next);
        return !last.is_whitespace() && ends_words && is_apart && !is_extension;
    }
    !last.is_whitespace() && (!next.is_ascii_alphanumeric() || last == ':' || is_unspaced(last))
}

/// Whether what lies between two markers reads as words.
pub fn is_emphasis(marker: &str, previous: char, inner: &str) -> bool {
    let outside_code: String = inner.split('`').step_by(2).collect();
    let is_balanced = |open, close| outside_code.matches(open).count() == outside_code.matches(close).count();
    if marker.len() > 1 {
        let is_glob = inner.starts_with('/') && inner.ends_with('/');
        let is_power = inner.starts_with(|c: char| c.is_ascii_digit() || c == '(') && previous.is_alphanumeric();
        let has_words = inner.contains(|c: char| !"*/~.".contains(c));
        return has_words && !is_glob && (!is_power || is_unspaced(previous)) && !outside_code.contains(marker);
    }
    // One character between two others is a factor, as in a product of three.
    let is_factor = previous.is_alphanumeric() && inner.chars().count() == 1;
    let is_code = outside_code.contains(['=', ';', '{', '\\']) || outside_code.replace("**", "").contains(marker);
    inner.contains(char::is_alphanumeric) && is_balanced('(', ')') && is_balanced('[', ']') && !is_factor && !is_code
}
