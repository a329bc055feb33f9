//! Values whose name says that they are secret: `TOKEN=x`, `"password": "x"`, `--api-key x`.

use std::ops::Range;

use super::names::{Strength, strength};
use super::{occurrences, run_length};

/// Names that are not one ASCII word.
const LABELS: &[&str] = &[
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "パスワード",
    "トークン",
    "비밀번호",
    "토큰",
    "key provided",
    "IDENTIFIED BY",
    "identified by",
];
const NOT_VALUES: &[&str] =
    &["true", "false", "null", "none", "nil", "undefined", "yes", "no", "string", "str", "required"];
const AUTHORIZATION_SCHEMES: &[&str] = &["bearer", "basic", "token", "digest", "negotiate", "apikey", "bot"];

const LOOKAHEAD_BYTES: usize = 200;

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    strength(name).is_some() && !value.starts_with(['/', '~']) && !is_not_a_value(value)
}

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    let is_name_byte = |b: u8| b.is_ascii_alphanumeric() || b == b'_' || b == b'-';
    let mut at = 0;
    while at < text.len() {
        if !is_name_byte(text.as_bytes()[at]) {
            at += 1;
            continue;
        }
        let name = at..at + run_length(&text[at..], is_name_byte);
        at = name.end;
        // Only a value that starts like a secret is followed to its end, which keeps the search linear.
        let nearby = &text[..text.ceil_char_boundary(at + LOOKAHEAD_BYTES)];
        if let Some(start) = secret_value(nearby, name.clone()) {
            let value = secret_value(text, name).unwrap_or(start);
            at = value.end;
            ranges.push(value);
        }
    }
    for label in LABELS {
        for after in occurrences(text, label).map(|at| &text[at + label.len()..]) {
            let rest = match link(label, after) {
                Some((Link::Space, rest)) => quoted(rest).map(|_| rest),
                Some((_, rest)) => Some(rest),
                None => {
                    after.strip_prefix(['是', '为', '為', 'は']).map(|rest| rest.trim_start_matches([' ', ':', '：']))
                }
            };
            if let Some(rest) = rest {
                let value = quoted(rest).unwrap_or(0..run_length(rest, |b| b.is_ascii_graphic()));
                let start = text.len() - rest.len();
                ranges.push(start + value.start..start + value.end);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `name=value` or `--name value`: the value is certainly the name's.
    Tight,
    /// `name: value` or `name = value`, which prose and source code have too.
    Loose,
    /// `name value`
    Space,
}

/// What joins a name to its value, and the text from the value on.
fn link<'t>(name: &str, after: &'t str) -> Option<(Link, &'t str)> {
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let spaced = closed.trim_start_matches([' ', '\t']);
    if spaced.starts_with("::") || spaced.starts_with("==") {
        return None;
    }
    if let Some(rest) = value_field(closed).or_else(|| next_line(spaced)) {
        return Some((Link::Loose, rest));
    }
    match ["=>", ":=", "=", ":", "：", "│"].into_iter().find_map(|sign| spaced.strip_prefix(sign)) {
        Some(rest) if after.starts_with('=') && !after.starts_with("=>") => Some((Link::Tight, rest)),
        Some(rest) => Some((Link::Loose, rest.trim_start_matches([' ', '\t']))),
        None if after.starts_with('\t') && name.contains('_') => Some((Link::Loose, spaced)),
        None if after.starts_with(' ') && name.starts_with('-') && name.len() > 4 => Some((Link::Tight, spaced)),
        None if after.starts_with(' ') => Some((Link::Space, spaced.strip_prefix("is ").unwrap_or(spaced))),
        None => after.strip_prefix('>').map(|rest| (Link::Loose, rest)),
    }
}

/// The value of a pair that is written as two fields: `name: DB_PASSWORD, value: x`.
fn value_field(after_name: &str) -> Option<&str> {
    let field = after_name.trim_start_matches([',', '"', ' ', '\n']);
    let rest = field.strip_prefix("value").or_else(|| field.strip_prefix("Value"))?;
    Some(rest.trim_start_matches('"').strip_prefix([':', '='])?.trim_start_matches(' '))
}

/// A value on the line below its name: a YAML block, or a string that was wrapped.
fn next_line(after_name: &str) -> Option<&str> {
    let rest = after_name.strip_prefix(':')?.trim_start_matches(' ');
    let block = rest.strip_prefix(['|', '>']).map(|rest| rest.trim_start_matches('-'));
    let value = block.unwrap_or(rest).strip_prefix("\n ")?.trim_start_matches(' ');
    (block.is_some() || value.starts_with(['"', '\''])).then_some(value)
}

fn secret_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, after, name) = (&text[..name.start], &text[name.end..], &text[name]);
    let strength = strength(name)?;
    let (link, mut rest) = link(name, after)?;
    // `/etc/passwd: Permission denied`
    if link != Link::Tight && before.ends_with('/') {
        return None;
    }
    // A test runner's `PASS: name`
    if name == "PASS" && !after.trim_start().starts_with('=') && !before.trim_end().ends_with(['{', ',']) {
        return None;
    }
    let lowercase_name = name.to_ascii_lowercase();
    // `npm config set _authToken x`, and `login ann password x` in a .netrc
    let is_set = link == Link::Space
        && strength == Strength::Strong
        && matches!(
            before.rsplitn(5, ' ').collect::<Vec<_>>()[..],
            [_, "set", "config" | "configure", ..] | ["", _, "login", _, _]
        );
    // With no word before it, `token` is the name of a field.
    let is_in_sentence =
        link != Link::Tight && before.strip_suffix(' ').is_some_and(|text| text.ends_with(char::is_alphabetic));
    let strength = match lowercase_name.as_str() {
        "token" | "secret"
            if !is_in_sentence && link != Link::Space && (link == Link::Tight || !after.starts_with(" =")) =>
        {
            Strength::Strong
        }
        "pass" | "pwd" if link == Link::Tight && !rest.starts_with(|c: char| c == '/' || c.is_ascii_digit()) => {
            Strength::Strong
        }
        _ => strength,
    };
    let has_scheme = lowercase_name.ends_with("authorization") && link != Link::Space && {
        let unquoted = rest.trim_start_matches(['"', '\'']);
        let word = &unquoted[..run_length(unquoted, |b| b.is_ascii_alphabetic())];
        let credentials = unquoted[word.len()..].strip_prefix(' ');
        let credentials = credentials.filter(|_| AUTHORIZATION_SCHEMES.contains(&word.to_ascii_lowercase().as_str()));
        credentials.inspect(|credentials| rest = credentials).is_some()
    };
    let start = text.len() - rest.len();
    if let Some(inside) = quoted(rest) {
        let value = &rest[inside.clone()];
        let is_secret = match (strength, link) {
            (Strength::Strong, Link::Space) if is_set || lowercase_name.ends_with("password") => true,
            (_, Link::Space) => looks_random(value),
            (Strength::Weak, _) if matches!(lowercase_name.as_str(), "token" | "secret") && after.starts_with(" =") => {
                value.len() >= 6
            }
            (Strength::Strong, _) => true,
            (Strength::Weak, _) => is_hinted(&lowercase_name, value),
        };
        return (is_secret && !is_not_a_value(value)).then_some(start + inside.start..start + inside.end);
    }
    if lowercase_name.ends_with("cookie") && link == Link::Loose {
        let length = run_length(rest, |b| !b"\n\"'".contains(&b));
        return rest[..length].contains('=').then_some(start..start + length);
    }
    let value = bare_value(rest, before.ends_with(['?', '&']));
    let is_variable = !name.bytes().any(|b| b.is_ascii_lowercase());
    let next = &rest[value.len()..];
    let is_prose = value.trim_end_matches(['.', ':']).bytes().all(|b| b.is_ascii_alphabetic() || b == b'\'')
        && next.strip_prefix(' ').is_some_and(|next| next.starts_with(|c: char| c.is_ascii_lowercase()));
    let is_code = value.contains(['(', '<']) && !looks_random(value) && link != Link::Tight;
    let is_secret = match (strength, link) {
        _ if has_scheme => true,
        _ if is_set => !is_prose,
        (_, Link::Space) => {
            looks_random(value) && (strength == Strength::Strong || value.len() >= 16) && lowercase_name != "key"
        }
        (Strength::Strong, Link::Tight) => after.starts_with('=') || !(is_prose && before.ends_with("the ")),
        (Strength::Strong, Link::Loose) => !is_code && (!is_prose || is_variable && !after.starts_with(':')),

        (Strength::Weak, _) => !is_code && is_hinted(&lowercase_name, value),
    };
    let is_flag = value.trim_start_matches('[').starts_with('-') && !after.starts_with('=');
    // `--password=PASSWORD    Log in with this` in a help text
    let is_help = name.starts_with("--")
        && (value == name[2..].to_ascii_uppercase().replace('-', "_") || (is_prose && after.starts_with("  ")));
    (is_secret && !is_flag && !is_help && !is_not_a_value(value)).then_some(start..start + value.len())
}

/// Whether a value settles the doubt about a weak name.
fn is_hinted(name: &str, value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) || value.contains("::");
    !is_path && looks_random(value) && (!name.ends_with("key") || value.len() >= 20 && !value.contains(['/', '.']))
}

fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    value.len() >= 6 && !value.contains(' ') && has(u8::is_ascii_alphabetic) && has(u8::is_ascii_digit)
}

/// A flag, a mask, or a reference to where the secret is kept.
fn is_not_a_value(value: &str) -> bool {
    let is_reference = match value.as_bytes() {
        [b'&', b's', b't', b'r']
        | [b'(', ..]
        | [b'$', b'(' | b'{' | b'"', ..]
        | [b'<', .., b'>']
        | [b'{' | b'[', b'"' | b'{', ..] => true,
        [b'$', name @ ..] => value.starts_with("$env.") || name.iter().all(|&b| b.is_ascii_alphabetic() || b == b'_'),
        _ => false,
    };
    is_reference
        || value.bytes().all(|b| b"*.=>{[|".contains(&b))
        || NOT_VALUES.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// The inside of the string that `text` starts with. One that is not closed runs to the end of the line.
fn quoted(text: &str) -> Option<Range<usize>> {
    let quotes = [("r#'", "'#"), ("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("`", "`"), ("‘", "’"), ("“", "”")];
    let (open, close) = quotes.into_iter().find(|(open, _)| text.starts_with(open))?;
    let bytes = text.as_bytes();
    let mut at = open.len();
    while at < bytes.len() && bytes[at] != b'\n' && !bytes[at..].starts_with(close.as_bytes()) {
        at += if bytes[at] == b'\\' && matches!(bytes.get(at + 1), Some(b'"' | b'\'' | b'\\')) { 2 } else { 1 };
    }
    Some(open.len()..at)
}

/// Up to the next space that is not escaped, less the punctuation of whatever surrounds it.
fn bare_value(text: &str, in_url: bool) -> &str {
    let bytes = text.as_bytes();
    let ends_word = |at: usize| bytes.get(at).is_none_or(|b| !b.is_ascii_alphanumeric());
    let mut at = 0;
    while at < bytes.len() {
        match bytes[at] {
            b'\\' if bytes.get(at + 1) == Some(&b' ') => at += 1,
            b'"' | b'\'' | b'`' if ends_word(at + 1) => break,
            b'&' if in_url => break,
            b'<' if bytes.get(at + 1) == Some(&b'/') => break,
            byte if byte.is_ascii_whitespace() => break,
            _ => {}
        }
        at += 1;
    }
    text[..at].trim_end_matches([',', ';', ')', '}', ']'])
}

/// The length of the value that starts `text`, if a backslash carries it on past `first_part`.
pub fn escaped_word_length(text: &str, first_part: &str) -> usize {
    if first_part.ends_with('\\') { bare_value(text, false).len() } else { 0 }
}
