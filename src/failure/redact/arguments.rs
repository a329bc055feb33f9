//! Secrets that only their place in a command gives away. They are sought in output too, as `make`, `set -x` and
//! Nushell's diagnostics all echo commands.

use std::ops::Range;

use super::scan::{escaped_word_length, occurrences};
use crate::failure::command_line::{Invocation, Token, calls, tokens, unquote};

/// A flag or a subcommand, the sign after which its value is secret (none: all of it is), and the programs that take it.
const PLACES: &[(&str, &str, &[&str])] = &[
    ("-p", "", &["sshpass", "docker login", "podman login", "helm login", "az login", "oc login", "mongo*", "twine"]),
    ("-p", "", &["http -u", "http --user"]),
    ("-P", "", &["zip", "unzip", "sqlcmd", "mosquitto*"]),
    ("-a", "", &["redis-cli", "valkey-cli"]),
    ("-w", "", &["ldap*"]),
    ("-k", "", &["openssl enc"]),
    ("-b", "", &["curl", "gh secret"]),
    ("--body", "", &["gh secret"]),
    ("--oauth2-bearer", "", &["curl"]),
    ("login", "", &["cargo", "vault"]),
    ("-u", ":", &["curl"]),
    ("--user", ":", &["curl"]),
    ("--proxy-user", ":", &["curl"]),
    ("-a", ":", &["http", "https", "xh"]),
    ("-U", "%", &["smbclient"]),
    ("--from-literal", "=", &["kubectl secret"]),
];
/// Programs whose password is joined to `-p`, and is never the next word.
const JOINED_PASSWORD: &[&str] = &["mysql*", "mariadb*", "7z*", "rar", "unrar"];
/// Signs of a call that reads a secret from its input.
const READS_A_SECRET: &[&str] = &["--password-stdin", "--with-token", "sudo -S", "chpasswd", "gh secret set"];

const MAX_LINE_BYTES: usize = 2000;

/// The command as it was probably meant, if it calls a near miss of one of these programs.
pub fn with_typo_undone(command: &str) -> Option<String> {
    let programs = programs();
    calls(command).iter().filter(|call| !programs.contains(&call.program())).find_map(|call| {
        let meant = programs.iter().find(|name| name.len() > 3 && strsim::osa_distance(name, call.program()) == 1)?;
        Some([&command[..call.head.start], meant, &command[call.head.span().end..]].concat())
    })
}

fn programs() -> Vec<&'static str> {
    let descriptions = PLACES.iter().flat_map(|(.., programs)| *programs).chain(JOINED_PASSWORD);
    let mut programs: Vec<&str> = descriptions.filter_map(|description| description.split([' ', '*']).next()).collect();
    programs.sort_unstable();
    programs.dedup();
    programs
}

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for start in programs().into_iter().flat_map(|program| occurrences(text, program)) {
        let line = text[start..text.floor_char_boundary(start + MAX_LINE_BYTES)].lines().next().unwrap_or_default();
        if text[..start].ends_with(|c: char| c.is_ascii_alphanumeric())
            || !(line.contains(" -") || line.contains(" login "))
        {
            continue;
        }
        let Some(call) = calls(line).into_iter().next() else { continue };
        let mut previous = "";
        for argument in &call.arguments {
            ranges
                .extend(secret_part(&call, previous, argument).and_then(|value| locate(text, start, argument, value)));
            previous = argument.text;
        }
    }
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

fn secret_part<'a>(call: &Invocation, previous: &str, argument: &Token<'a>) -> Option<&'a str> {
    let is_one_of = |programs: &[&str]| programs.iter().any(|program| call.is(program));
    let in_place = PLACES.iter().find_map(|&(flag, sign, programs)| {
        let value = match argument.text.strip_prefix(flag) {
            _ if previous == flag => argument.text,
            Some(joined) if flag.len() == 2 => joined,
            joined => joined?.strip_prefix('=')?,
        };
        // `cargo login` is also mentioned in advice, followed by plain words.
        let is_advice = flag == "login" && !value.contains(|c: char| c.is_ascii_digit());
        let secret = if sign.is_empty() { value } else { unquote(value).split_once(sign)?.1 };
        (!is_advice && is_one_of(programs)).then_some(secret)
    });
    in_place.or_else(|| argument.text.strip_prefix("-p").filter(|_| is_one_of(JOINED_PASSWORD)))
}

/// Where `value` is in `text`, given that it ends `word`, whose line starts at `line_start`.
fn locate(text: &str, line_start: usize, word: &Token, value: &str) -> Option<Range<usize>> {
    let value = Some(unquote(value)).filter(|bare| !value.starts_with(['$', '-']) && !bare.is_empty())?;
    let start = line_start + word.start + word.text.rfind(value)?;
    Some(start..start + value.len().max(escaped_word_length(&text[start..], value)))
}
