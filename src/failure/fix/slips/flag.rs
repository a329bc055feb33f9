//! Flags that were mistyped or left out.

use crate::failure::command_line::{Invocation, Token};
use crate::failure::fix::attempt;
use crate::failure::fix::attempt::{Attempt, Replacement};
use crate::failure::fix::files::{flags_in_program, long_flags};
use crate::failure::fix::nearest::{mistyping, nearest, nearest_or_longer};

const COMPLAINTS: &[&str] = &[
    "unknown option",
    "unknown flag",
    "unknown switch",
    "unknown shorthand flag",
    "unknown argument",
    "unknown predicate",
    "unrecognized option",
    "unrecognised option",
    "unrecognized argument",
    "unexpected argument",
    "invalid option",
    "illegal option",
    "bad option",
    "no such option",
    "is unknown",
    "with two dashes",
];

/// `sort-by --revrse`
pub fn of_nushell(attempt: &Attempt) -> Option<String> {
    let command = attempt.quoted("The `", "` command doesn't have flag")?;
    let call = attempt
        .calls
        .iter()
        .rfind(|call| attempt.line[call.head.start..].starts_with(command) && flags(call).next().is_some())?;
    if command == "find" && flags(call).any(|(_, flag)| !flag.starts_with("--")) {
        return predicates(attempt, call);
    }
    let own = long_flags(attempt.facts.help(command).as_bytes());
    let is_shadowing = attempt::has("shadowing", command);
    let systems = if is_shadowing { flags_in_program(attempt.facts, command) } else { Vec::new() };
    // A flag that the system's program has is no slip.
    let unknown = flags(call).filter(|(_, flag)| !own.iter().chain(&systems).any(|known| known == flag));
    attempt.replace_all(unknown.filter_map(|(word, flag)| {
        respelled(word, flag, &own).or_else(|| respelled(word, flag, &systems).filter(|_| flag.starts_with("--")))
    }))
}

/// `grep --recursvie`, `python3 -version`
pub fn of_program(attempt: &Attempt) -> Option<String> {
    if !attempt.says(COMPLAINTS) {
        return None;
    }
    attempt
        .calls
        .iter()
        .filter(|call| !attempt.is_internal(call) || attempt.facts.program(call.program()).is_some())
        .find_map(|call| {
            if call.program() == "find" {
                return predicates(attempt, call);
            }
            // A program reads `-version` as letters, and names only one of them.
            let named = flags(call).find(|(_, flag)| attempt.blames(flag.trim_start_matches('-'), COMPLAINTS));
            let (word, flag) =
                named.or_else(|| flags(call).find(|(_, flag)| !flag.starts_with("--") && flag.len() > 4))?;
            let program = call.program().trim_end_matches('3');
            let lists = [
                "flags".to_owned(),
                format!("flags of {program}"),
                format!("flags of {program} {}", call.subcommand()),
            ];
            let mut listed = long_flags(attempt.output.as_bytes());
            listed.extend(lists.iter().flat_map(|list| attempt::words(list)).map(str::to_owned));
            listed.retain(|known| known != flag);
            let in_file = || respelled(word, flag, &flags_in_program(attempt.facts, call.typed_name()));
            attempt.replace_all(respelled(word, flag, &listed).or_else(in_file))
        })
}

/// The words that may be long flags, each with its name: the part before any `=`.
fn flags<'c, 'a>(call: &'c Invocation<'a>) -> impl Iterator<Item = (&'c Token<'a>, &'a str)> {
    let words = call.arguments.iter().take_while(|word| word.text != "--").filter(|word| word.text.starts_with('-'));
    words.filter_map(|word| Some((word, word.text.split('=').next().filter(|flag| flag.len() > 3)?)))
}

fn respelled(word: &Token, flag: &str, known: &[String]) -> Option<Replacement> {
    let names: Vec<&str> = known.iter().filter_map(|known| known.strip_prefix("--")).collect();
    let meant = match flag.strip_prefix("--") {
        Some(name) => nearest_or_longer(name, &names)?,
        None => names.iter().find(|name| **name == &flag[1..])?,
    };
    Some((word.start..word.start + flag.len(), format!("--{meant}")))
}

/// The system's `find` has long flags with one dash.
fn predicates(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let known = attempt::words("flags of find");
    let own = flags(call).take_while(|(_, flag)| !flag.starts_with("-exec"));
    attempt.replace_all(own.filter_map(|(word, flag)| {
        let one_dash = known.iter().copied().find(|known| *known == &flag[1..]);
        Some((word.span(), one_dash.or_else(|| nearest(flag, known.iter().copied()))?.to_owned()))
    }))
}

/// A folder with no `-r`, `tar` with no `f`, and `cargo` with no `--`.
pub fn left_out(attempt: &Attempt) -> Option<String> {
    attempt.calls.iter().find_map(|call| match call.program() {
        "cp" | "scp" | "grep" | "egrep" | "fgrep" => recursive(attempt, call),
        "tar" => archive(attempt, call),
        "cargo" => separator(attempt, call),
        _ => None,
    })
}

fn recursive(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let complaints = ["is a directory", "omitting directory", "resolves to a directory", "not a regular file"];
    let operands = call.operands();
    let sources = if call.program().ends_with("cp") { operands.split_last()?.1 } else { &operands };
    let is_folder = |word: &&Token| {
        word.text.contains('*') || attempt.locate(call, word.unquoted()).is_some_and(|path| path.is_dir())
    };
    let is_recursive = ["* -r", "* -R", "* --recursive"].iter().any(|flag| call.is(flag));
    (attempt.says(&complaints) && !is_recursive && sources.iter().any(is_folder))
        .then(|| attempt.insert(&call.head, "-r"))
}

fn archive(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let [letters, file, ..] = &call.arguments[..] else { return None };
    let is_archive = [".tar", ".tgz"].iter().any(|ending| file.text.contains(ending));
    let lacks_it = letters.text.trim_start_matches('-').chars().all(|c| "cxtvzjJap".contains(c));
    let end = letters.span().end;
    (is_archive && lacks_it && call.arguments.iter().all(|word| word.text != "-f"))
        .then(|| attempt.replace(end..end, "f"))
}

/// clap's "to pass '--nocapture' as a value, use '-- --nocapture'". All that follows goes to the program too.
fn separator(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let at = call.arguments.iter().position(|word| {
        attempt.output.contains(&format!("use '-- {}", word.text.split('=').next().unwrap_or_default()))
            && word.text.starts_with('-')
    })?;
    let own = attempt::words("flags of cargo");
    let is_cargos = |word: &Token| {
        word.text == "--" || own.iter().any(|flag| *flag == word.text || mistyping(word.text, flag).is_some())
    };
    let passes_on = matches!(call.subcommand(), "run" | "r" | "test" | "t" | "bench" | "clippy");
    let start = call.arguments[at].start;
    (passes_on && !call.arguments[at..].iter().any(is_cargos)).then(|| attempt.replace(start..start, "-- "))
}
