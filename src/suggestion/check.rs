//! What is wrong with a line, as far as can be told without running it.

use super::columns::{self, PipedShape};
use super::language::{CommandInfo, Language, Piece};

/// Nushell would hand these to a program as plain arguments.
const BASH_OPERATORS: [&str; 7] = [">", ">>", "<", "2>", "&>", "&", "2>/dev/null"];

/// Each problem is a sentence for the model, or for the user. `input` is what is piped into the line.
pub fn problems(language: &dyn Language, line: &str, input: Option<&PipedShape>) -> Vec<String> {
    if let Some(error) = language.parse_error(line) {
        return vec![format!("It does not parse: {error}")];
    }
    let pieces = language.pieces(line);
    let mut problems: Vec<String> =
        (0..pieces.len()).filter_map(|at| problem_at(language, line, &pieces[at..], &pieces[..at])).collect();
    let first =
        pieces.first().filter(|first| first.shape == "internalcall").and_then(|first| language.command(&first.text));
    if let Some(first) = first.filter(|first| input.is_some() && !first.takes_input && !line.contains("$in")) {
        problems
            .push(format!("`{}` ignores the data that is piped in. Give only the stages that follow it.", first.name));
    }
    problems.extend(columns::problems(language, line, &pieces, input));
    problems.dedup();
    problems
}

fn problem_at(language: &dyn Language, line: &str, pieces: &[Piece], before: &[Piece]) -> Option<String> {
    let (piece, after) = pieces.split_first()?;
    let written = line.get(piece.place.clone()).unwrap_or_default();
    match piece.shape.as_str() {
        "internalcall" => stale_call(language, language.command(&piece.text)?, after),
        "external" if !piece.text.contains(['$', '(']) && !language.can_run(&piece.text) => {
            Some(format!("`{}` is no command of this Nushell, and no program on PATH.", piece.text))
        }
        "externalarg" | "string" if BASH_OPERATORS.contains(&written) || written.starts_with(">/") => {
            let call = before.iter().rfind(|earlier| matches!(earlier.shape.as_str(), "external" | "internalcall"))?;
            (call.shape == "external" || call.text == "echo").then(|| {
                format!("`{written}` is bash, and only an argument in Nushell. Use `o>`, `e>`, `save` or `job spawn`.")
            })
        }
        "variable" if piece.text == "$nu" => {
            let member = after.first().filter(|member| member.place.start == piece.place.end + 1)?;
            let is_plain = member.text.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            // A constant is worked out while it is parsed.
            let is_missing = is_plain && language.parse_error(&format!("const found = $nu.{}", member.text)).is_some();
            is_missing.then(|| format!("`$nu` has no `{}` in this version.", member.text))
        }
        _ => None,
    }
}

fn stale_call(language: &dyn Language, command: &CommandInfo, after: &[Piece]) -> Option<String> {
    let name = &command.name;
    if command.is_removed && !command.is_added {
        return Some(format!("`{name}` has been removed. {}", command.description));
    }
    if after.first().is_none_or(|next| next.shape != "flag") && language.is_heading(name) {
        return Some(format!("`{name}` only lists its subcommands. Use one of them."));
    }
    let own = after.iter().take_while(|piece| !matches!(piece.shape.as_str(), "pipe" | "internalcall" | "external"));
    let flags: Vec<&Piece> = own.filter(|piece| piece.shape == "flag").collect();
    command.deprecations.iter().find_map(|deprecation| match &deprecation.flag {
        None => Some(format!("`{name}` is deprecated. {}", deprecation.advice)),
        Some(flag) => flags
            .iter()
            .any(|given| command.is_flag(&given.text, flag))
            .then(|| format!("`{name} --{flag}` is deprecated. {}", deprecation.advice)),
    })
}
