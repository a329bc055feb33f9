//! Which names are the names of secrets.

use std::ops::Range;

use super::scan::{lines, occurrences};
use super::values::{is_a_phrase, is_placeholder};

/// A name that ends in one of these, as `PGPASSWORD` and `authToken` do, names a secret.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passwort",
    "secret",
    "token",
    "apikey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];
/// The same, but only as a word of their own: `DB_PASS`, not `bypass`.
const SECRET_WORDS: &[&str] =
    &["pass", "pwd", "pw", "auth", "pat", "sig", "signature", "passin", "passout", "storepass", "keypass"];
/// The words before `key` that make it a secret, in a name that is not a variable's.
pub const KEY_KINDS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "account",
    "signing",
    "encryption",
    "master",
    "license",
    "client",
    "app",
];
/// `PASSWORD_FILE` says where a secret is, and is not one.
pub const ABOUT_A_SECRET: &[&str] = &[
    "file", "path", "dir", "name", "url", "uri", "id", "type", "length", "stdin", "env", "count", "limit", "ttl",
    "expiry", "endpoint", "helper", "command", "store", "enabled", "required", "policy", "prompt", "error", "usage",
    "budget",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    /// Also a word of ordinary messages: `unexpected token: x`, `pass: 3`.
    Weak,
    Strong,
}

pub fn strength(name: &str) -> Option<Strength> {
    const STEMS: [&[u8]; 11] =
        [b"pas", b"pw", b"sec", b"sess", b"tok", b"key", b"cred", b"auth", b"cook", b"pat", b"sig"];
    let bytes = name.as_bytes();
    let has_stem_at = |at: usize| {
        matches!(bytes[at] | 0x20, b'p' | b's' | b't' | b'k' | b'c' | b'a')
            && STEMS
                .iter()
                .any(|stem| bytes.get(at..at + stem.len()).is_some_and(|part| part.eq_ignore_ascii_case(stem)))
    };
    if name.len() > 100 || !(0..bytes.len()).any(has_stem_at) {
        return None;
    }
    let words = words(name);
    let is_variable = !name.bytes().any(|b| b.is_ascii_lowercase());
    let (last, earlier) = words.split_last()?;
    let last = last.as_str();
    let has_ending = |word: &str| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let is_alone = earlier.is_empty() && !name.starts_with(['-', '_']);
    if has_ending(last) {
        let is_common = matches!(last, "token" | "secret" | "cookie" | "credential" | "credentials");
        Some(if is_common && is_alone && !is_variable { Strength::Weak } else { Strength::Strong })
    } else if SECRET_WORDS.contains(&last) {
        let is_certain = (is_variable && name != "PWD") || (last.contains("pass") && !is_alone);
        Some(if is_certain { Strength::Strong } else { Strength::Weak })
    } else if last == "key" {
        match earlier.last().map(String::as_str) {
            Some("public" | "primary" | "foreign" | "sort" | "cache" | "partition" | "analyze") => None,
            Some(kind) if is_variable || KEY_KINDS.contains(&kind) => Some(Strength::Strong),
            _ => Some(Strength::Weak),
        }
    } else if is_variable && name.ends_with("SESSION_ID") && !name.starts_with("XDG_")
        || last.ends_with("sessid")
        || last.ends_with("sessionid")
    {
        Some(Strength::Weak)
    } else if matches!(last, "base" | "data") && earlier.last().is_some_and(|word| word == "key") {
        Some(Strength::Strong)
    } else if !ABOUT_A_SECRET.contains(&last) && earlier.iter().any(|word| has_ending(word)) {
        Some(if is_variable { Strength::Strong } else { Strength::Weak })
    } else {
        None
    }
}

/// The lower-cased words of a snake, kebab or camel case name.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for c in name.chars() {
        if after_lowercase && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        after_lowercase = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    match strength(name) {
        Some(Strength::Strong) => !is_path(value) && !is_placeholder(value),
        Some(Strength::Weak) => !value.starts_with(['/', '~']) && !is_placeholder(value),
        None => false,
    }
}

/// Such a variable may name the file that holds the secret. But Base64 can start with a slash too.
fn is_path(value: &str) -> bool {
    let is_plain = |name: &str| name.len() >= 3 && name.bytes().all(|b| b.is_ascii_lowercase() || b"-_.".contains(&b));
    match value.strip_prefix('/').map(|rest| rest.split_once('/')) {
        Some(Some((top, _))) => is_plain(top) || matches!(top, "Users" | "Volumes" | "Library"),
        Some(None) => value.contains('.') && is_plain(&value[1..]),
        None => value.starts_with("~/") || value.starts_with("./"),
    }
}

/// A line of a settings file, in which a password of several words needs no quotes.
pub fn find_phrases(text: &str, ranges: &mut Vec<Range<usize>>) {
    for (start, line) in lines(text) {
        let Some((key, value)) = line.split_once(": ").or_else(|| line.split_once(" = ")) else { continue };
        let is_a_key = !key.trim_start_matches([' ', '-']).contains([' ', '/']);
        if is_a_key && (key.ends_with("password") || key.ends_with("passphrase")) && is_a_phrase(value) {
            ranges.push(start + line.len() - value.len()..start + line.trim_end().len());
        }
    }
}

/// When `A=1 prog | cat` dies by a signal, Nushell's diagnostic quotes whichever variables come first.
pub fn find_in_a_dump(text: &str, ranges: &mut Vec<Range<usize>>) {
    let Some(header) = occurrences(text, "Host Environment Variables").next() else { return };
    for (start, line) in lines(text).filter(|&(start, _)| start > header) {
        if let Some(equals) = line.find("\"=\"") {
            ranges.push(start + equals + 3..start + line.strip_suffix('"').unwrap_or(line).len());
        }
    }
}
