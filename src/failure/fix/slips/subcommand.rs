//! Mistyped subcommands.

use crate::failure::command_line::Invocation;
use crate::failure::fix::attempt;
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::nearest::{nearest_or_longer, undo_slips};

const COMPLAINTS: &[&str] = &[
    "command",
    "invalid choice",
    "unexpected token",
    "invalid operation",
    "unknown operation",
    "unknown action",
    "unknown verb",
];
/// A complaint also has one of these.
const DENIALS: &[&str] =
    &["unknown", "not a", "no such", "unrecognized", "invalid", "unexpected", "not found", "not defined"];

/// `str lenght`, `sort by size`
pub fn of_nushell(attempt: &Attempt) -> Option<String> {
    let group = attempt
        .quoted("Usage: ", "\n")
        .or_else(|| Some(attempt.output.rsplit_once("Usage: ")?.1))?
        .split(' ')
        .next()?;
    let calls = attempt
        .calls
        .iter()
        .enumerate()
        .filter(|(_, call)| call.head.text == group && attempt.says(&["nu::parser::extra_positional"]));
    let replacements = calls.filter_map(|(at, call)| {
        let word = call.arguments.iter().find(|word| !word.text.starts_with('-'))?;
        let exists = |name: &str| attempt.facts.declares(&format!("{group} {name}"));
        if exists(word.text) {
            return None;
        }
        if attempt.facts.declares(&format!("{group}-{}", word.text)) {
            return Some((call.head.start..word.span().end, format!("{group}-{}", word.text)));
        }
        // Nushell's `sort` takes no column, and the system's takes a file.
        if matches!(group, "sort" | "uniq") && at > 0 && attempt.is_internal(&attempt.calls[at - 1]) {
            return word
                .text
                .chars()
                .all(|c| c.is_alphabetic() || c == '_')
                .then(|| (call.head.span(), format!("{group}-by")));
        }
        let listed = nearest_or_longer(word.text, &attempt::words(&format!("nushell {group}"))).map(str::to_owned);
        Some((word.span(), listed.into_iter().chain(undo_slips(word.text)).find(|name| exists(name))?))
    });
    attempt.replace_all(replacements)
}

/// `git comit`, `git stash pip`
pub fn of_program(attempt: &Attempt) -> Option<String> {
    attempt.calls.iter().filter(|_| attempt.missing.is_none()).find_map(|call| in_call(attempt, call))
}

fn in_call(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let operands = call.operands();
    let is_refused = |word: &str| {
        attempt.lines_saying(COMPLAINTS).any(|line| {
            let line = line.to_lowercase();
            DENIALS.iter().any(|denial| line.contains(denial))
                && !line.ends_with(": command not found")
                && line.split(|c: char| !c.is_alphanumeric() && c != '-').any(|named| named.eq_ignore_ascii_case(word))
        })
    };
    // A complaint about `docker compose upp` may repeat `compose`.
    let program = call.program().trim_end_matches('3');
    let at = (0..operands.len().min(2))
        .find(|&at| is_refused(operands[at].text) && (at > 0 || !attempt::has(program, operands[0].text)))?;
    let word = operands[at];
    if word.text == program {
        return Some(attempt.replace(call.head.span().end..word.span().end, ""))
            .filter(|_| call.arguments.first() == Some(word) && operands.len() > 1);
    }
    let list = if at == 0 { program.to_owned() } else { format!("{program} {}", operands[0].text) };
    let mut names = attempt::words(&list);
    if names.is_empty() || nearest_or_longer(word.text, &names).is_none() {
        names.extend(offered(attempt.output).filter(|name| *name != word.text));
    }
    let meant =
        attempt::meaning(&format!("short for {list}"), word.text).or_else(|| nearest_or_longer(word.text, &names))?;
    Some(attempt.replace(word.span(), meant))
}

/// The words that a program lists after its complaint, or quotes in it.
fn offered(output: &str) -> impl Iterator<Item = &str> {
    let listed =
        output.lines().filter(|line| line.starts_with([' ', '\t'])).filter_map(|line| line.split_whitespace().next());
    let quoted = output.split(['\'', '"', '`', '{', '}', ',']).map(str::trim);
    listed.chain(quoted).filter(|name| {
        name.starts_with(char::is_lowercase) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}
