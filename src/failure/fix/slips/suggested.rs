//! What a tool itself suggests: another spelling of an argument, or a command to run.

use crate::failure::command_line::{Invocation, Token, calls};
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::nearest::{mistyping, only};

/// What comes just before another spelling.
const SPELLING_CUES: &[&str] = &[
    "did you mean",
    "most similar command",
    "similar name exists",
    "similar argument exists",
    "similar subcommand exists",
    "similar subcommands exist",
    "similar value exists",
    "maybe you meant",
    "perhaps you meant",
    "possible option",
];
/// A line with one of these words may introduce a command.
const COMMAND_CUES: &[&str] = &["run", "use", "try", "running", "with", "execute", "mean"];
/// Subcommands that prepare for the one that failed.
const PREPARING: &[&str] = &["init", "install", "login", "update", "sync", "migrate", "download", "tidy", "get", "add"];
/// Programs whose commands are taken from the output of any tool.
const INSTALLERS: &[&str] =
    &["apt install", "brew install", "rustup add", "rustup install", "rustup default", "pip install", "npm install"];

pub fn spelling(attempt: &Attempt) -> Option<String> {
    // npm suggests its own commands for a script, and the rules before this one have read Nushell's suggestions.
    if attempt.missing.is_some() || attempt.says(&["missing script", "error: nu::parser", "name_not_found"]) {
        return None;
    }
    let lines: Vec<&str> = attempt.output.lines().collect();
    let words: Vec<&Token> = attempt.calls.iter().flat_map(|call| &call.arguments).collect();
    let suggestions = (0..lines.len()).flat_map(|at| spellings(&lines[at..]));
    let pairs = suggestions
        .filter(|suggestion| words.iter().all(|word| word.text != *suggestion))
        .flat_map(|suggestion| words.iter().map(move |word| (word, suggestion)));
    // Tools suggest their nearest word however far off it is.
    let close = pairs.filter_map(|(word, suggestion)| {
        let typed = if suggestion.contains('=') { word.text } else { word.text.split('=').next()? };
        let (bare, meant) = (typed.trim_start_matches('-'), suggestion.trim_start_matches('-'));
        let kind = mistyping(bare, meant).filter(|_| attempt.output.contains(bare))?;
        // Some tools name a flag without its dashes.
        let start = if suggestion.starts_with('-') { 0 } else { typed.len() - bare.len() };
        Some((kind, attempt.replace(word.start + start..word.start + typed.len(), suggestion)))
    });
    let close: Vec<_> = close.collect();
    let likeliest = close.iter().map(|(kind, _)| *kind).min()?;
    only(close.into_iter().filter(|(kind, _)| *kind == likeliest)).map(|(_, fix)| fix)
}

/// The words after a cue on the first of these lines, and on those that are indented under it.
fn spellings<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let lowercase = lines[0].to_ascii_lowercase();
    let Some(cue_end) = SPELLING_CUES.iter().find_map(|cue| Some(lowercase.find(cue)? + cue.len())) else {
        return Vec::new();
    };
    let following = lines[1..].iter().take(4).copied().take_while(|line| line.starts_with([' ', '\t']));
    let words = std::iter::once(&lines[0][cue_end..]).chain(following).flat_map(|line| line.split([' ', '\t', ',']));
    let words = words.map(|word| word.trim_matches(|c| "'\"`‘’“”?.:()[]".contains(c))).filter(|word| {
        !matches!(*word, "" | "is" | "are" | "this" | "one" | "of" | "these" | "or")
            && word.chars().all(|c| c.is_alphanumeric() || "-_.:=/+".contains(c))
    });
    words.collect()
}

/// Output can say anything, so only a single plain call is taken, of the program that failed or of an installer.
pub fn command(attempt: &Attempt) -> Option<String> {
    let lines: Vec<&str> = attempt.output.lines().collect();
    let suggested = (0..lines.len()).flat_map(|at| suggested_commands(&lines, at)).filter(|text| {
        text.chars().all(|c| c.is_alphanumeric() || " -_./:=@+".contains(c))
            && !text.contains("...")
            && !text.contains("  ")
    });
    only(suggested.filter_map(|text| remedy(attempt, text))).filter(|_| attempt.missing.is_none())
}

fn remedy(attempt: &Attempt, text: &str) -> Option<String> {
    let [suggested] = &calls(text)[..] else { return None };
    let has = |call: &Invocation, word: &Token| call.arguments.iter().any(|own| own.text == word.text);
    let asks_for_help = ["--help", "-h", "help", "--usage", "--list", "--explain"]
        .iter()
        .any(|word| text.split(' ').any(|own| own == *word));
    // Git's advice lists what could be done next, and its states have their own rules.
    let same = attempt.calls.iter().rfind(|call| call.typed_name() == suggested.head.text && call.program() != "git");
    match same {
        _ if asks_for_help => None,
        Some(call) if suggested.arguments.iter().all(|word| has(call, word)) => None,
        Some(call) if !call.arguments.is_empty() && call.arguments.iter().all(|word| has(suggested, word)) => {
            Some(attempt.replace(call.head.start..call.arguments.last()?.span().end, text))
        }
        Some(call) => {
            let prepares =
                suggested.operands().iter().take(2).any(|word| PREPARING.contains(&word.text) && !has(call, word));
            attempt.run_first(text, call).filter(|_| prepares)
        }
        None => {
            let installs = suggested.arguments.len() > 1 && INSTALLERS.iter().any(|installer| suggested.is(installer));
            attempt.run_first(text, attempt.calls.last()?).filter(|_| installs)
        }
    }
}

/// Commands quoted after a cue on this line, or this line if it is indented under a cue.
fn suggested_commands<'a>(lines: &[&'a str], at: usize) -> Vec<&'a str> {
    let has_cue = |text: &str| {
        text.split(|c: char| !c.is_alphabetic())
            .any(|word| COMMAND_CUES.iter().any(|cue| cue.eq_ignore_ascii_case(word)))
    };
    let line = lines[at].trim_start_matches("hint:").trim_start_matches("npm error");
    let mut found = Vec::new();
    for quote in ['`', '\'', '"'] {
        let parts: Vec<&str> = line.split(quote).collect();
        found.extend(parts.windows(3).step_by(2).filter(|parts| has_cue(parts[0])).map(|parts| parts[1]));
    }
    let introduction = lines[..at].iter().rev().take(2).find(|line| !line.trim().is_empty());
    if line.starts_with("  ") || line.starts_with('\t') {
        let is_introduced = introduction.is_some_and(|text| has_cue(text) || text.contains("to add it"));
        found.extend(is_introduced.then(|| line.trim().trim_start_matches("$ ")));
    }
    found
}
