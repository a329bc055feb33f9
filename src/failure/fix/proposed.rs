//! The command that an agent's analysis proposes.

use super::attempt::{Attempt, Facts};
use super::{bash, safety};
use crate::failure::command_line::{Alias, calls, own_tokens};

/// The commands in an analysis of `command`, best first, under the same conditions as a local fix.
///
/// Only shell code blocks count. The prompt asks for the fix last, so later blocks come first, and a block marked as
/// Nushell comes before one that is not.
pub fn proposed_fixes(analysis: &str, command: &str, aliases: &[Alias], facts: &dyn Facts) -> Vec<String> {
    let mut blocks: Vec<(u8, String)> = code_blocks(analysis)
        .into_iter()
        .rev()
        .filter_map(|(language, lines)| {
            let rank = match language.to_ascii_lowercase().as_str() {
                "nu" | "nushell" => 0,
                "sh" | "bash" | "shell" | "zsh" | "console" => 1,
                _ => return None,
            };
            Some((rank, one_line(&lines)?))
        })
        .collect();
    blocks.sort_by_key(|&(rank, _)| rank);
    let mut fixes: Vec<String> = Vec::new();
    for (_, line) in blocks {
        if has_blank_to_fill(&line) || safety::skips_a_check(&line, command) {
            continue;
        }
        let attempt = Attempt::unrun(&line, aliases, facts);
        // Models slip into bash whatever the block is marked as.
        let fix = bash::in_nushell(&attempt).filter(|fix| !bash::skips_a_protection(&attempt.with_line(fix), command));
        fixes.extend(fix.filter(|fix| fix != command.trim() && safety::is_showable(fix)));
    }
    fixes
}

/// The language and the lines of each closed block. One that is still open was cut short.
pub fn code_blocks(markdown: &str) -> Vec<(&str, Vec<&str>)> {
    let mut blocks = Vec::new();
    let mut open: Option<(&str, &str, Vec<&str>)> = None;
    for line in markdown.lines().map(str::trim) {
        let info = line.trim_start_matches(['`', '~']);
        let fence = &line[..line.len() - info.len()];
        match &mut open {
            None if fence.len() >= 3 && !info.contains('`') => open = Some((fence, info.trim(), Vec::new())),
            None => {}
            Some((opening, ..)) if info.is_empty() && fence.starts_with(*opening) => {
                blocks.extend(open.take().map(|(_, language, lines)| (language, lines)));
            }
            Some((.., lines)) => lines.push(line),
        }
    }
    blocks
}

/// Up to three whole commands, joined. Anything longer is a script or a file's content.
fn one_line(lines: &[&str]) -> Option<String> {
    let has_prompts = lines.iter().any(|line| line.starts_with("$ "));
    let commands: Vec<&str> = lines
        .iter()
        .filter_map(|line| line.strip_prefix("$ ").or((!has_prompts).then(|| line.trim_start_matches("> "))))
        .filter_map(|line| Some(line[..own_tokens(line).last()?.span().end].trim_end_matches(';')))
        .collect();
    let is_whole = |line: &&str| !line.ends_with(['\\', '|', '{', '(', '[', ',']) && !line.starts_with(['|', '-']);
    ((1..=3).contains(&commands.len()) && commands.iter().all(is_whole)).then(|| commands.join("; "))
}

/// Like `git push <remote>`.
fn has_blank_to_fill(line: &str) -> bool {
    calls(line).iter().flat_map(|call| &call.arguments).any(|word| {
        let text = word.unquoted();
        text.split_once('<').is_some_and(|(_, rest)| rest.starts_with(char::is_alphabetic))
            || text.contains("/path/to/")
    })
}
