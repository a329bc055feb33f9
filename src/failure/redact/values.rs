//! What a value looks like, whatever its name.

use super::names::strength;
use super::scan::run_length;

const NOT_VALUES: &[&str] =
    &["true", "false", "null", "none", "nil", "undefined", "yes", "no", "string", "str", "required"];
/// Words with which programs say what went wrong.
const COMPLAINTS: &str = "absent blank cannot denied empty eof error exception expired failed failure forbidden \
    incorrect invalid malformed mismatch missing must refused rejected required revoked sorry timeout unauthorized \
    unavailable unbound undefined unexpected unknown unset wrong";
/// Words that make a complaint after `not` or `no`.
const DENIALS: &str = "found present set defined provided unicode valid such match allowed";
/// Words with which a check says what a password lacks.
const OF_A_RULE: &str = "are be does field has is may needs no not should too was";

/// Whether it is several plain words that say nothing about a fault.
pub fn is_a_phrase(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_plain = |word: &&str| {
        word.chars().all(char::is_alphanumeric) && !OF_A_RULE.split(' ').any(|known| known.eq_ignore_ascii_case(word))
    };
    words.len() > 1 && words.iter().all(is_plain) && !is_complaint(text)
}

pub fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    value.len() >= 6 && !value.contains(' ') && has(u8::is_ascii_alphabetic) && has(u8::is_ascii_digit)
}

/// A mask, a word such as `null`, the start of a structure, or a blank in a template.
pub fn is_placeholder(value: &str) -> bool {
    let between = |open: &str, close: &str| value.strip_prefix(open)?.strip_suffix(close);
    let is_words =
        |text: &str| !looks_random(text) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_ ".contains(&b));
    value.bytes().all(|b| b"*.=>{[|".contains(&b))
        || NOT_VALUES.iter().any(|word| word.eq_ignore_ascii_case(value))
        || between("<", ">").is_some_and(is_words)
        || between("${", "}").is_some_and(is_variable_name)
        || between("{{", "}}").or(between("${{", "}}")).is_some()
}

/// Whether `text` starts with a variable or a subexpression, in a place where a shell would evaluate one.
pub fn starts_with_a_reference(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    let is_closed_call = |call: &str, close: char| {
        let (head, rest) = call.split_at(run_length(call, |b| b.is_ascii_alphanumeric() || b"_-./^$".contains(&b)));
        !looks_random(head) && (rest.starts_with([' ', '\'', '"']) || rest.starts_with(close)) && rest.contains(close)
    };
    match line.as_bytes() {
        [b'$', b'"' | b'\'', ..] | [b'{' | b'[', b'"' | b'{', ..] | [b'$', b'{', b'{', ..] => true,
        [b'$', b'(', ..] => is_closed_call(&line[2..], ')'),
        [b'(', ..] => is_closed_call(&line[1..], ')') || line.starts_with("($env."),
        [b'$', b'{', ..] => {
            line[2..].split_once('}').is_some_and(|(name, _)| is_variable_name(name.trim_end_matches(['?', ':'])))
        }
        [b'$', ..] => {
            let (path, rest) =
                line[1..].split_at(run_length(&line[1..], |b| b.is_ascii_alphanumeric() || b"_.?".contains(&b)));
            let ends_there =
                rest.is_empty() || rest.starts_with([' ', '"', '\'', ';', ',', ')', '}', ']', '&', '|', '@']);
            ends_there
                && (path.starts_with("env.") || path.trim_end_matches(['?', '.']).split('.').all(is_variable_name))
        }
        _ => false,
    }
}

/// A name as people write them: `DB_PASSWORD`, `token2`, `apiKey`, or `1`.
pub fn is_variable_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let all = |test: fn(&u8) -> bool| stem.bytes().all(|b| test(&b) || b == b'_');
    let is_snake_case =
        name.contains('_') && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
    let is_camel_case = all(u8::is_ascii_alphabetic) && strength(stem).is_some();
    let is_word =
        name.len() - stem.len() <= 1 && (all(u8::is_ascii_uppercase) || all(u8::is_ascii_lowercase) || is_camel_case);
    !name.is_empty() && (is_word || is_snake_case)
}

/// A name in source code, perhaps with dots: `pasword`, `args.token`, `std::env::var`.
pub fn is_identifier(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && value
            .split(['.', ':', '_'])
            .all(|part| !looks_random(part) && part.bytes().all(|b| b.is_ascii_alphanumeric()))
}

/// Whether `text` starts with a call or a lookup, such as `os.environ['APP_TOKEN']` or `get_token()`.
pub fn starts_with_an_expression(text: &str) -> bool {
    let (callee, rest) = text.split_at(run_length(text, |b| b.is_ascii_alphanumeric() || b"_.:".contains(&b)));
    let rest = rest.trim_start_matches('!').lines().next().unwrap_or_default();
    let Some((arguments, _)) = rest.strip_prefix(['(', '[']).and_then(|inside| inside.split_once([')', ']'])) else {
        return false;
    };
    let reads_as_code = callee.contains(['.', ':', '_']) || arguments.is_empty() || arguments.starts_with(['"', '\'']);
    let mut words = arguments.split([',', '"', '\'', ' ', '=']);
    is_identifier(callee) && reads_as_code && !words.any(|word| looks_random(word) && !is_variable_name(word))
}

/// Whether a text says what went wrong: `NotPresent`, `no such file`, `Sorry, try again.`
pub fn is_complaint(text: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split_ascii_whitespace().any(|listed| listed == word);
    let plain = text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let words: Vec<String> = plain.flat_map(super::names::words).collect();
    let is_denial = |pair: &[String]| matches!(pair[0].as_str(), "not" | "no") && is_in(DENIALS, &pair[1]);
    words.iter().any(|word| is_in(COMPLAINTS, word)) || words.windows(2).any(is_denial)
}
