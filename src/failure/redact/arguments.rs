//! Secrets that only their place in a command gives away. They are sought in output too, as `make`, `set -x` and
//! Nushell's diagnostics all echo commands.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::programs::{READS_A_SECRET, SLOTS, Slot};
use super::scan::{escaped_word_length, occurrences};
use super::values::{is_placeholder, looks_random, starts_with_a_reference};
use crate::failure::command_line::{Invocation, Token, calls, tokens, unquote};

const MAX_LINE_BYTES: usize = 2000;

/// The programs' names, or their beginnings, and one search for them all.
static PROGRAMS: LazyLock<(Vec<&str>, AhoCorasick)> = LazyLock::new(|| {
    let descriptions = SLOTS.iter().flat_map(|(.., calls)| calls.split(", "));
    let mut names: Vec<&str> = descriptions.filter_map(|description| description.split([' ', '*']).next()).collect();
    names.sort_unstable();
    names.dedup();
    let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false).build(&names);
    (names, search.expect("the names are constant"))
});

/// The command as it was probably meant, if it calls a near miss of one of these programs.
pub fn with_typo_undone(command: &str) -> Option<String> {
    let programs = &PROGRAMS.0;
    calls(command).iter().filter(|call| !programs.contains(&call.program())).find_map(|call| {
        let meant = programs.iter().find(|name| name.len() > 3 && strsim::osa_distance(name, call.program()) == 1)?;
        Some([&command[..call.head.start], meant, &command[call.head.span().end..]].concat())
    })
}

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for start in PROGRAMS.1.find_overlapping_iter(text).map(|found| found.start()) {
        if text[..start].ends_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        let line = text[start..text.floor_char_boundary(start + MAX_LINE_BYTES)].lines().next().unwrap_or_default();
        let Some((program, _)) = line.split_once(' ') else { continue };
        let is_called = |description: &str| match description.split(' ').next().unwrap_or_default().split_once('*') {
            Some((beginning, _)) => program.starts_with(beginning),
            None => description.split(' ').next() == Some(program.trim_end_matches(['"', '\'', '`'])),
        };
        let mut slots = SLOTS.iter().filter(|(.., calls)| calls.split(", ").any(is_called)).peekable();
        let Some(call) = slots.peek().and_then(|_| calls(line).into_iter().next()) else { continue };
        for &(slot, sign, _) in slots.filter(|(.., calls)| calls.split(", ").any(|description| call.is(description))) {
            for (word, value) in values_in(slot, &call) {
                ranges.extend(after_sign(value, sign).and_then(|secret| locate(text, start, word, secret)));
            }
        }
    }
}

/// `echo secret | docker login --password-stdin`
pub fn find_piped(text: &str, ranges: &mut Vec<Range<usize>>) {
    for at in READS_A_SECRET.iter().flat_map(|sign| occurrences(text, sign)) {
        let line = text[text.ceil_char_boundary(at.saturating_sub(MAX_LINE_BYTES))..at].rsplit('\n').next();
        let Some((feeder, _)) = line.and_then(|line| line.rsplit_once('|')) else { continue };
        let start = at - line.map_or(0, str::len);
        let words = tokens(feeder);
        let is_printed = words.iter().rev().take(3).any(|word| matches!(word.text, "echo" | "printf"));
        let is_string = |word: &Token| {
            word.text != word.unquoted() && !words.iter().any(|word| matches!(word.text, "open" | "cat"))
        };
        let literal = words.last().filter(|word| !word.is_separator && (is_printed || is_string(word)));
        ranges.extend(literal.and_then(|word| locate(text, start, word, word.text)));
    }
}

/// Each word that is in the slot, and the part of it that is.
fn values_in<'c, 'a>(slot: Slot, call: &'c Invocation<'a>) -> Vec<(&'c Token<'a>, &'a str)> {
    let is_redirection =
        |word: &Token| word.text.trim_start_matches(|c: char| "oeutr+12".contains(c)).starts_with(['>', '<']);
    let words = || call.arguments.iter().take_while(|word| !is_redirection(word));
    let plain: Vec<&Token> = words().filter(|word| !word.text.starts_with('-')).collect();
    // Advice mentions commands too: `run cargo login first`.
    let is_advice = |word: &Token| {
        let is_word = word.text.trim_end_matches([',', '.', ':', '`']).bytes().all(|b| b.is_ascii_lowercase());
        is_word
            && (call.is("cargo")
                || call.is("vault")
                || word.text.len() <= 5
                || !word.text.ends_with(char::is_alphabetic))
    };
    let whole = |word: Option<&&'c Token<'a>>| word.filter(|word| !is_advice(word)).map(|word| (*word, word.text));
    match slot {
        Slot::Flag(flag) => {
            let previous = std::iter::once("").chain(words().map(|word| word.text));
            words()
                .zip(previous)
                .filter_map(|(word, previous)| Some((word, flag_value(flag, previous, word.text)?)))
                .collect()
        }
        Slot::Joined(start) => words().filter_map(|word| Some((word, word.text.strip_prefix(start)?))).collect(),
        Slot::After(name, count) => {
            let place = plain.iter().position(|word| word.text == name);
            whole(place.and_then(|place| plain.get(place + count))).into_iter().collect()
        }
        Slot::Last(least) => whole(plain.last().filter(|_| plain.len() >= least)).into_iter().collect(),
    }
}

fn flag_value<'a>(flag: &str, previous: &str, word: &'a str) -> Option<&'a str> {
    // `-su` ends with `-u`.
    let ends_joined_flags = flag.len() == 2
        && previous.len() <= 6
        && previous.strip_prefix('-').is_some_and(|letters| letters.bytes().all(|b| b.is_ascii_alphabetic()))
        && previous.ends_with(&flag[1..]);
    match word.strip_prefix(flag) {
        _ if previous == flag || ends_joined_flags => Some(word).filter(|word| !is_flag(word)),
        Some(joined) if flag.len() == 2 => Some(joined),
        joined => joined?.strip_prefix('='),
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !looks_random(word)
}

/// The password of `user:password`, or of Oracle's `user/password@database`.
fn after_sign<'a>(value: &'a str, sign: &str) -> Option<&'a str> {
    if sign.is_empty() {
        return Some(value);
    }
    let (user, secret) = unquote(value).split_once(sign)?;
    if sign != "/" {
        return Some(secret);
    }
    let is_a_user =
        user.trim_start_matches("userid=").bytes().all(|b| b.is_ascii_alphanumeric() || b"_#$".contains(&b));
    (is_a_user && !user.is_empty()).then(|| secret.rsplit_once('@').map_or(secret, |(password, _)| password))
}

/// Where `value`, which is a slice of `word`, is in `text`. The line of `word` starts at `line_start`.
fn locate(text: &str, line_start: usize, word: &Token, value: &str) -> Option<Range<usize>> {
    let value = unquote(value);
    let start = line_start + (value.as_ptr() as usize - word.text.as_ptr() as usize) + word.start;
    let is_literal = text[line_start + word.start..start].contains('\'') && !word.text.starts_with('$');
    if is_placeholder(value) || (!is_literal && starts_with_a_reference(&text[start..])) {
        return None;
    }
    Some(start..start + value.len().max(escaped_word_length(&text[start..], value)))
}
