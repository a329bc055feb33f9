//! What a tool itself suggests: another spelling of an argument, or a command to run.

use super::attempt::{Attempt, replace};
use crate::failure::command_line::{Invocation, Token, calls};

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
/// Arguments of a command that only shows help, which fixes nothing.
const HELP_WORDS: &[&str] =
    &["--help", "-h", "help", "--usage", "--list", "--tasks", "--explain", "search", "--abort", "--skip"];
/// Programs whose commands are taken from the output of any tool.
const INSTALLERS: &[&str] =
    &["apt install", "brew install", "rustup add", "rustup install", "rustup default", "pip install", "npm install"];

pub fn fixes(&Attempt { command, ref calls, output, missing, .. }: &Attempt) -> Vec<String> {
    if missing.is_some() {
        return Vec::new();
    }
    let lines: Vec<&str> = output.lines().collect();
    let words: Vec<&Token> = calls.iter().flat_map(|call| &call.arguments).collect();
    let mut fixes: Vec<String> = after_separator(command, &words, output).into_iter().collect();
    for at in 0..lines.len() {
        fixes.extend(respelled(command, &words, &lines[at..], output));
    }
    for at in 0..lines.len() {
        fixes.extend(
            suggested_commands(&lines, at).into_iter().filter(|text| is_remedy(text, calls)).map(str::to_owned),
        );
    }
    fixes
}

/// clap's "to pass '--nocapture' as a value, use '-- --nocapture'", unless it also knows a flag that is really close.
fn after_separator(command: &str, words: &[&Token], output: &str) -> Option<String> {
    let word = words.iter().find(|word| output.contains(&format!("use '-- {}'", word.text)))?;
    let similar = output.lines().find_map(|line| line.split_once("similar argument exists: "));
    let is_typo = similar.is_some_and(|(_, flag)| closeness(word.text, flag.trim_matches('\'')).is_some());
    (!is_typo && command.starts_with("cargo ")).then(|| replace(command, word.start..word.start, "-- "))
}

fn respelled(command: &str, words: &[&Token], lines: &[&str], output: &str) -> Option<String> {
    let lowercase = lines[0].to_ascii_lowercase();
    let cue_end = SPELLING_CUES.iter().find_map(|cue| Some(lowercase.find(cue)? + cue.len()))?;
    let following =
        lines[1..].iter().take(4).copied().take_while(|line| line.starts_with([' ', '\t']) || line.starts_with("npm "));
    let suggestions =
        std::iter::once(&lines[0][cue_end..]).chain(following).flat_map(|line| line.split([' ', '\t', ',']));
    let suggestions = suggestions.map(|word| word.trim_matches(|c| "'\"`‘’“”?.:()[]".contains(c))).filter(|word| {
        !matches!(*word, "" | "is" | "are" | "this" | "one" | "of" | "these" | "or")
            && word.chars().all(|c| c.is_alphanumeric() || "-_.:=/+".contains(c))
    });
    let pairs = suggestions.flat_map(|suggestion| words.iter().map(move |word| (word, suggestion)));
    let (_, word, typed, suggestion) = pairs
        .filter_map(|(word, suggestion)| {
            let typed = if suggestion.contains('=') { word.text } else { word.text.split('=').next()? };
            let is_new = words.iter().all(|word| word.text != suggestion);
            let distance =
                closeness(typed, suggestion).filter(|_| is_new && output.contains(typed.trim_start_matches('-')))?;
            Some((distance, word, typed, suggestion))
        })
        .min_by_key(|&(distance, ..)| distance)?;
    // Some tools name a flag without its dashes.
    let dashes = if suggestion.starts_with('-') { 0 } else { typed.len() - typed.trim_start_matches('-').len() };
    Some(replace(command, word.start + dashes..word.start + typed.len(), suggestion))
}

/// The edit distance, if it is small enough for a slip. Tools suggest their nearest word however far off it is.
fn closeness(typed: &str, suggestion: &str) -> Option<usize> {
    let (bare_typed, bare_suggestion) = (typed.trim_start_matches('-'), suggestion.trim_start_matches('-'));
    let distance = strsim::osa_distance(bare_typed, bare_suggestion);
    let is_prefix = bare_typed.len() >= 3 && bare_suggestion.starts_with(bare_typed);
    (typed != suggestion && (is_prefix || distance <= (bare_typed.len() / 3).max(1))).then_some(distance)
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

/// Output can say anything, so only a single plain call is taken, of the program that failed or of an installer.
fn is_remedy(text: &str, typed: &[Invocation]) -> bool {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || " -_./:=@+".contains(c))
        && !text.contains("...")
        && !text.contains("  ");
    let [call] = &calls(text)[..] else { return false };
    let is_same_program = |typed: &Invocation| typed.head.text.trim_start_matches('^') == call.head.text;
    let is_fragment =
        |typed: &Invocation| call.arguments.iter().all(|word| typed.arguments.iter().any(|own| own.text == word.text));
    is_plain
        && !call.arguments.iter().any(|word| HELP_WORDS.contains(&word.text))
        && !typed.iter().any(is_fragment)
        && (typed.iter().any(is_same_program)
            || INSTALLERS.iter().any(|installer| call.is(installer) && call.arguments.len() > 1))
}
