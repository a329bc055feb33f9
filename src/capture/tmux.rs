//! A command's output, from the scrollback of its tmux pane.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const SCROLLBACK_LINES: &str = "-5000";
const PATIENCE: Duration = Duration::from_secs(3);
const PROMPT_SIGNS: [char; 10] = ['>', '❯', '〉', '›', '»', '➜', 'λ', '$', '#', '%'];

/// A pane, as the shell's environment names it.
pub struct Pane {
    /// `TMUX`, which names the server.
    pub server: String,
    /// `TMUX_PANE`.
    pub id: String,
    /// Where to look for the `tmux` program.
    pub search_path: std::ffi::OsString,
}

impl Pane {
    /// The pane's text, unless the pane is another terminal than `terminal`: its variables are inherited freely.
    pub fn text(&self, terminal: &Path) -> Option<String> {
        let mut answer = self.ask()?;
        // tmux may not have read the last of the output yet.
        for _ in 0..4 {
            let again = self.ask()?;
            if again == std::mem::replace(&mut answer, again.clone()) {
                break;
            }
        }
        let (pane_terminal, text) = answer.split_once('\n')?;
        (Path::new(pane_terminal) == terminal).then(|| text.to_owned())
    }

    fn ask(&self) -> Option<String> {
        let mut tmux = Command::new("tmux");
        tmux.env("PATH", &self.search_path).env("TMUX", &self.server);
        tmux.args(["-u", "display-message", "-p", "-t", &self.id, "#{pane_tty}", ";"]);
        tmux.args(["capture-pane", "-p", "-J", "-S", SCROLLBACK_LINES, "-t", &self.id]);
        let mut child = tmux.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (mut stdout, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(stdout.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned()))
        });
        let answer = receiver.recv_timeout(PATIENCE);
        let _ = child.kill();
        let _ = child.wait();
        answer.ok()?.ok()
    }
}

/// What follows the place where `command` was typed. All of the text, if that has scrolled away or was cleared.
pub fn output_of(command: &str, pane_text: &str) -> String {
    let lines: Vec<&str> = pane_text.trim_end().lines().map(str::trim_end).collect();
    let typed: Vec<&str> = command.trim().lines().map(str::trim).collect();
    let first = typed.first().copied().unwrap_or_default();
    let prompts = || (0..lines.len()).rev().filter_map(|row| Some((row, prompt_before(first, lines[row])?)));
    // Output repeats the command too ("Usage: git"), so a line that looks like a prompt is preferred.
    let found = prompts().find(|(_, prompt)| prompt.contains(PROMPT_SIGNS)).or_else(|| prompts().next());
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
