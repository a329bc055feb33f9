//! What was typed at a program's question, where the terminal echoed it: `Password for bob: x`.

use std::ops::Range;

use super::names::{ABOUT_A_SECRET, KEY_KINDS};
use super::scan::lines;
use super::values::{is_complaint, is_placeholder};

const LONGEST_QUESTION: usize = 200;
const ASKING: &[&str] =
    &["enter", "paste", "type", "provide", "input", "confirm", "retype", "repeat", "reenter", "verify", "what"];
const SECRETS: &[&str] = &["password", "passphrase", "passcode", "pin", "otp", "apikey"];
/// These are secrets only when they are asked for, or when the word before says so.
const PERHAPS_SECRETS: &[&str] = &["key", "token", "secret"];
const TOKEN_KINDS: &[&str] = &["bearer", "refresh", "session", "root", "unseal", "recovery", "personal", "your"];
/// What may follow the secret's name in a question.
const QUALIFIERS: &[&str] = &["for", "of", "here", "again", "is", "below", "to", "from", "and", "or"];

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut above: Option<Range<usize>> = None;
    for (start, line) in lines(text) {
        // A password that was typed before the question was echoed just above it.
        let is_a_question =
            || line.trim_end().split_once(':').is_some_and(|(question, _)| asks_for_a_password(question));
        ranges.extend(above.take().filter(|_| is_a_question()));
        let word = line.trim_end();
        let is_a_lone_word = !word.is_empty() && !word.contains(' ') && !word.ends_with(':') && !word.ends_with("...");
        above = (is_a_lone_word && !is_placeholder(word) && word != "[typed]").then(|| start..start + word.len());
        let Some((question, answer)) = split(line.trim_end()) else { continue };
        let is_an_answer = !(is_placeholder(answer) || is_complaint(answer) && reads_as_words(answer));
        if asks_for_a_secret(question) && is_an_answer {
            let end = start + line.trim_end().len();
            ranges.push(end - answer.len()..end);
        }
    }
}

fn asks_for_a_password(question: &str) -> bool {
    let has_the_word = ["assword", "assphrase", "PIN"].iter().any(|word| question.contains(word));
    has_the_word && question.len() <= LONGEST_QUESTION && asks_for_a_secret(question)
}

fn reads_as_words(answer: &str) -> bool {
    answer.contains(' ') || answer.trim_end_matches(['.', '!']).bytes().all(|b| b.is_ascii_alphabetic())
}

/// At the first sign that ends a question, outside of brackets.
fn split(line: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    let (at, sign) = line.char_indices().take(LONGEST_QUESTION).find(|&(at, c)| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && at > 0 && matches!(c, ':' | '?' | '›' | '»' | '…') && line[at + c.len_utf8()..].starts_with(' ')
    })?;
    let answer = line[at + sign.len_utf8()..].trim_start();
    let question = &line[..at];
    // Most lines leave here.
    let lowercase = question.to_ascii_lowercase();
    let has_a_secret = SECRETS.iter().chain(PERHAPS_SECRETS).any(|word| lowercase.contains(word));
    has_a_secret.then_some((question, answer.strip_prefix("› ").unwrap_or(answer)))
}

fn asks_for_a_secret(question: &str) -> bool {
    let lowercase = question.to_ascii_lowercase().replace("re-", "re");
    let words = words_outside_brackets(&lowercase);
    let is_asked = words.iter().take(3).any(|word| ASKING.contains(word));
    let names_a_secret = |at: &usize| {
        let kind = at.checked_sub(1).map_or("", |before| words[before]);
        let is_of_a_kind = KEY_KINDS.contains(&kind) || TOKEN_KINDS.contains(&kind);
        let could_be_one = PERHAPS_SECRETS.contains(&words[*at]) && !matches!(kind, "public" | "any" | "the" | "a");
        let ends_the_name = words.get(at + 1).is_none_or(|next| QUALIFIERS.contains(next));
        ends_the_name && (SECRETS.contains(&words[*at]) || (could_be_one && (is_asked || is_of_a_kind)))
    };
    let Some(at) = (0..words.len()).find(names_a_secret) else { return false };
    // A name that stands alone is a field, and other rules judge its value.
    let is_a_field = question.split_whitespace().count() == 1
        && !matches!(question.trim(), "Password" | "Passphrase" | "PIN" | "OTP");
    let is_code =
        question.contains(['{', '=', '"', '|', '│']) || question.starts_with([' ', '\t', '-', '>']) && !is_asked;
    let is_about_one = words[..at].iter().any(|word| ABOUT_A_SECRET.contains(word) && !ASKING.contains(word));
    let is_a_message =
        is_complaint(&words.join(" ")) || words.iter().any(|word| matches!(*word, "not" | "no" | "unable"));
    (is_asked || at <= 3) && !is_a_field && !is_code && !is_about_one && !is_a_message
}

fn words_outside_brackets(question: &str) -> Vec<&str> {
    let outside = question.split(['(', '[']).enumerate().map(|(index, part)| match index {
        0 => part,
        _ => part.split_once([')', ']']).map_or("", |(_, after)| after),
    });
    outside.flat_map(str::split_whitespace).filter(|word| word.contains(char::is_alphanumeric)).collect()
}
