//! Reads a name that may be a secret's, and its value: `TOKEN=x`, `"password": "x"`, `--api-key x`.

use std::ops::Range;

use super::names::{Strength, strength};
use super::scan::{bare_value, quoted, run_length, stray_brackets};
use super::values::looks_random;

const AUTHORIZATION_SCHEMES: &[&str] = &["bearer", "basic", "token", "digest", "negotiate", "apikey", "bot"];
const LOOKAHEAD_BYTES: usize = 200;

pub struct NamedValue<'t> {
    pub before: &'t str,
    pub name: &'t str,
    pub lowercase_name: String,
    strength: Strength,
    /// The text from the end of the name on.
    pub after_name: &'t str,
    pub joint: Joint,
    /// `Bearer` or its like stands before the value.
    pub has_scheme: bool,
    pub is_quoted: bool,
    /// It is in quotes within which no shell evaluates anything.
    pub is_literal: bool,
    pub value: &'t str,
    /// The text from the start of the value on, inside any quotes.
    pub from_value: &'t str,
    pub after_value: &'t str,
    range: Range<usize>,
}

pub fn find(text: &str, is_secret: impl Fn(&NamedValue) -> bool, ranges: &mut Vec<Range<usize>>) {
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
        if let Some(start) = NamedValue::read(nearby, name.clone()).filter(&is_secret) {
            let value = NamedValue::read(text, name).unwrap_or(start).range;
            at = value.end;
            ranges.push(value);
        }
    }
}

impl<'t> NamedValue<'t> {
    fn read(text: &'t str, name: Range<usize>) -> Option<Self> {
        let (before, after_name, name) = (&text[..name.start], &text[name.end..], &text[name]);
        let strength = strength(name)?;
        let (joint, rest) = joint(name, after_name)?;
        let lowercase_name = name.to_ascii_lowercase();
        let credentials =
            after_scheme(rest).filter(|_| lowercase_name.ends_with("authorization") && joint != Joint::Space);
        let rest = credentials.unwrap_or(rest);
        let inside_quotes = quoted(rest);
        let inside = match &inside_quotes {
            Some(inside) => inside.clone(),
            None if lowercase_name.ends_with("cookie") && joint == Joint::Loose => {
                0..run_length(rest, |b| !b"\n\"'".contains(&b))
            }
            None => 0..unquoted_length(before, rest),
        };
        let start = text.len() - rest.len();
        Some(Self {
            before,
            name,
            lowercase_name,
            strength,
            after_name,
            joint,
            has_scheme: credentials.is_some(),
            is_quoted: inside_quotes.is_some(),
            is_literal: rest.starts_with('\'') || rest.starts_with("r#'"),
            from_value: &rest[inside.start..],
            after_value: &rest[inside.end..],
            range: start + inside.start..start + inside.end,
            value: &rest[inside],
        })
    }

    /// Whether the name, where it stands, can only be a secret's.
    pub fn is_strong(&self) -> bool {
        let is_field = match self.joint {
            Joint::Tight => true,
            Joint::Loose => !self.is_in_a_sentence() && !self.after_name.starts_with(" ="),
            Joint::Space => false,
        };
        let is_count_or_folder = self.value.starts_with(|c: char| c == '/' || c.is_ascii_digit());
        match self.lowercase_name.as_str() {
            _ if self.strength == Strength::Strong => true,
            "token" | "secret" => is_field,
            "pass" | "pwd" => self.joint == Joint::Tight && (self.is_quoted || !is_count_or_folder),
            _ => false,
        }
    }

    pub fn is_in_a_sentence(&self) -> bool {
        self.before.strip_suffix(' ').is_some_and(|text| text.ends_with(char::is_alphabetic))
    }

    /// Whether its line is known to be source code: that of a traceback, a member's assignment or a declaration.
    pub fn is_in_source_code(&self) -> bool {
        let nearby =
            &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(LOOKAHEAD_BYTES * 2))..];
        let mut lines = nearby.rsplit('\n');
        let (line, previous) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let is_quoted_by_python = previous.trim_start().starts_with("File \"") || line.starts_with(">   ");
        let is_a_member = ["self.", "this.", "cls.", "this->"].iter().any(|owner| line.ends_with(owner));
        let is_declared = ["const ", "var ", "val "].iter().any(|keyword| line.ends_with(keyword));
        let is_a_statement = line.contains(['|', '│'])
            && self.after_name.starts_with(" =")
            && self.after_value.lines().next() == Some(";");
        is_quoted_by_python || is_a_member || is_declared || is_a_statement
    }

    /// Whether the name is in capitals, as an environment variable's is.
    pub fn is_variable(&self) -> bool {
        !self.name.bytes().any(|b| b.is_ascii_lowercase())
    }

    /// Whether the value is a plain word that others follow.
    pub fn is_prose(&self) -> bool {
        let is_word = self.value.trim_end_matches(['.', ':']).bytes().all(|b| b.is_ascii_alphabetic() || b == b'\'');
        let next = self.after_value.strip_prefix(' ');
        is_word && next.is_some_and(|next| next.starts_with(|c: char| c.is_ascii_lowercase()))
    }

    /// Whether the value settles the doubt about a weak name.
    pub fn is_hinted(&self) -> bool {
        let value = self.value;
        let is_path = value.starts_with(['/', '~', '.']) || value.contains("::");
        let could_be_a_key = value.len() >= 20 && !value.contains(['/', '.']);
        !is_path && looks_random(value) && (could_be_a_key || !self.lowercase_name.ends_with("key"))
    }
}

fn unquoted_length(before: &str, value: &str) -> usize {
    let length = bare_value(value, before.ends_with(['?', '&'])).len();
    let line = value[..value.floor_char_boundary(LOOKAHEAD_BYTES)].lines().next().unwrap_or_default();
    // Any argument of a call may be the secret.
    let is_a_call = ["('", "(\""].iter().any(|opening| value[..length].contains(opening));
    match line.find(')').filter(|close| is_a_call && *close >= length) {
        Some(close) => close + 1,
        None if length == 0 => 0,
        None => length + stray_brackets(before, &value[length..]),
    }
}

/// The credentials in the value of an `Authorization` header.
fn after_scheme(value: &str) -> Option<&str> {
    let value = value.trim_start_matches(['"', '\'']);
    let (scheme, rest) = value.split_at(run_length(value, |b| b.is_ascii_alphabetic()));
    rest.strip_prefix(' ').filter(|_| AUTHORIZATION_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    /// `name=value` or `--name value`: the value is certainly the name's.
    Tight,
    /// `name: value` or `name = value`, which prose and source code have too.
    Loose,
    /// `name value`
    Space,
}

/// What joins a name to its value, and the text from the value on.
pub fn joint<'t>(name: &str, after: &'t str) -> Option<(Joint, &'t str)> {
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let spaced = closed.trim_start_matches([' ', '\t']);
    if spaced.starts_with("::") || spaced.starts_with("==") {
        return None;
    }
    if let Some(rest) = value_field(closed).or_else(|| next_line(spaced)) {
        return Some((Joint::Loose, rest));
    }
    match ["=>", ":=", "=", ":", "：", "│"].into_iter().find_map(|sign| spaced.strip_prefix(sign)) {
        Some(rest) if after.starts_with('=') && !after.starts_with("=>") => Some((Joint::Tight, rest)),
        Some(rest) => Some((Joint::Loose, rest.trim_start_matches([' ', '\t']))),
        None if after.starts_with('\t') && name.contains('_') => Some((Joint::Loose, spaced)),
        None if after.starts_with(' ') && name.starts_with('-') && name.len() > 4 => Some((Joint::Tight, spaced)),
        None if after.starts_with(' ') => Some((Joint::Space, spaced.strip_prefix("is ").unwrap_or(spaced))),
        None => after.strip_prefix('>').map(|rest| (Joint::Loose, rest)),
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
