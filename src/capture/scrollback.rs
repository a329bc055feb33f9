//! Finds a command's output in the text of a tmux pane, for a pane that has no tap.

use super::interactive::{PROMPT_SIGNS, last_exchange};
use super::keep::Kept;

/// What follows the place where `command` was typed, cut down as a relay would have cut it.
pub fn output_in_scrollback(command: &str, pane_text: &str) -> String {
    let mut kept = Kept::default();
    kept.push(output_of(command, pane_text).as_bytes());
    last_exchange(&String::from_utf8_lossy(&kept.finish())).to_owned()
}

/// All of the text, if the command has scrolled away or was cleared.
fn output_of(command: &str, pane_text: &str) -> String {
    let lines: Vec<&str> = pane_text.trim_end().lines().map(str::trim_end).collect();
    let typed: Vec<&str> = command.trim().lines().map(str::trim).collect();
    let first = typed.first().copied().unwrap_or_default();
    let prompts = || (0..lines.len()).rev().filter_map(|row| Some((row, prompt_before(first, lines[row])?)));
    // Output repeats the command too ("Usage: git"), so a line that looks like a prompt is preferred.
    let found = prompts()
        .find(|(_, prompt)| prompt.contains(PROMPT_SIGNS) || prompt.contains(['›', '»']))
        .or_else(|| prompts().next());
    lines.get(found.map_or(0, |(row, _)| row + typed.len())..).unwrap_or_default().join("\n")
}

/// The text before `command`, if the line could be the one that it was typed on.
fn prompt_before<'a>(command: &str, line: &'a str) -> Option<&'a str> {
    line.match_indices(command).find_map(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + command.len()..]);
        let is_diagnostic = before.trim().strip_suffix(['│', '|']).is_some_and(|row| row.trim().parse::<u32>().is_ok());
        let starts_a_word = before.ends_with(' ') || before.ends_with(PROMPT_SIGNS);
        // A right prompt may follow.
        (!is_diagnostic && starts_a_word && (after.is_empty() || after.starts_with("  "))).then_some(before)
    })
}

#[cfg(test)]
mod tests {
    use super::output_of;

    #[test]
    fn output_starts_below_the_last_run() {
        let pane = "~> make\nold\n~> make          12/25 10:00\nmake: *** No rule\nUsage: make\n\n\n";
        assert_eq!(output_of("make", pane), "make: *** No rule\nUsage: make");
    }

    #[test]
    fn a_diagnostic_that_quotes_the_command_is_output() {
        let output = "Error: nu::shell::external_command\n 1 │ gti status\n   · ─┬─";
        assert_eq!(output_of("gti status", &format!("work: gti status\n{output}\n")), output);
    }

    #[test]
    fn every_line_of_the_command_is_skipped() {
        assert_eq!(output_of("do {\n  false\n}", "❯ do {\n:::   false\n::: }\nbroken"), "broken");
        assert_eq!(output_of("false", "old\n❯ false\n"), "");
    }

    #[test]
    fn everything_counts_once_the_command_has_scrolled_away() {
        assert_eq!(output_of("make", "line 9000\nerror: late\n"), "line 9000\nerror: late");
    }
}
