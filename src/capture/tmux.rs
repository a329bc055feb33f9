//! A tmux pane, through the `tmux` program.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use super::interactive::{PROMPT_SIGNS, last_exchange};
use super::keep::Kept;
use super::service::PATIENCE;
use crate::sys::process::{parent_of, program_of, session_of};

const SCROLLBACK_LINES: &str = "-50000";

/// A pane, as the shell's environment names it. Its variables are inherited freely, so it may be another terminal.
pub struct Pane {
    /// `TMUX`: the server's socket, its process and a session.
    server: String,
    id: String,
    search_path: OsString,
}

impl Pane {
    pub fn of(variable: impl Fn(&str) -> Option<String>, search_path: OsString) -> Option<Self> {
        Some(Self { server: variable("TMUX")?, id: variable("TMUX_PANE")?, search_path })
    }

    /// Whether a process's terminal is one of this server's, and not that of an editor inside it. It starts no program.
    pub fn runs(&self, pid: u32) -> bool {
        session_of(pid).and_then(parent_of).is_some_and(|parent| Some(parent) == self.server_process())
    }

    /// The pane's text, if the pane is `terminal`.
    pub fn text(&self, terminal: &Path) -> Option<String> {
        let capture = || self.ask(terminal, &["capture-pane", "-p", "-J", "-S", SCROLLBACK_LINES, "-t", &self.id]);
        let mut text = capture()?;
        // tmux may not have read the last of the output yet.
        for _ in 0..4 {
            let earlier = std::mem::replace(&mut text, capture()?);
            if text == earlier {
                break;
            }
        }
        Some(text)
    }

    /// Whether a program already gets the pane's output, if the pane is `terminal`. There is room for one.
    pub fn is_piped(&self, terminal: &Path) -> Option<bool> {
        Some(self.ask(terminal, &["display-message", "-p", "-t", &self.id, "#{pane_pipe}"])?.trim() != "0")
    }

    /// Has tmux run a command that reads a copy of the pane's output.
    pub fn pipe_to(&self, command: &[&Path]) -> bool {
        let words: Option<Vec<_>> = command.iter().map(|word| word.to_str().map(quoted)).collect();
        words.and_then(|words| self.run(&["pipe-pane", "-t", &self.id, &format!("exec {}", words.join(" "))])).is_some()
    }

    /// Gives the pane these keys as if they were typed, if it is `terminal`.
    pub fn type_keys(&self, terminal: &Path, keys: &[u8]) -> bool {
        let send = ["send-keys", "-H", "-t", &self.id].map(str::to_owned);
        let arguments: Vec<String> = send.into_iter().chain(keys.iter().map(|key| format!("{key:02x}"))).collect();
        self.is_piped(terminal).is_some() && self.run(&arguments).is_some()
    }

    fn ask(&self, terminal: &Path, question: &[&str]) -> Option<String> {
        let answer = self.run(&[&["display-message", "-p", "-t", &self.id, "#{pane_tty}", ";"], question].concat())?;
        let (pane_terminal, answer) = answer.split_once('\n')?;
        (Path::new(pane_terminal) == terminal).then(|| answer.to_owned())
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Option<String> {
        let mut tmux = Command::new(self.program());
        tmux.env("PATH", &self.search_path).env("TMUX", &self.server).arg("-u").args(arguments);
        let mut child = tmux.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (mut stdout, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(stdout.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned()))
        });
        let answer = receiver.recv_timeout(PATIENCE).inspect_err(|_| drop(child.kill()));
        let succeeded = child.wait().is_ok_and(|status| status.success());
        answer.ok()?.ok().filter(|_| succeeded)
    }

    /// The server's own, which is sure to speak its protocol. Else the one on PATH.
    fn program(&self) -> PathBuf {
        let own = self.server_process().and_then(|server| program_of(server).ok());
        own.filter(|path| path.ends_with("tmux") && path.exists()).unwrap_or_else(|| "tmux".into())
    }

    fn server_process(&self) -> Option<u32> {
        self.server.rsplit(',').nth(1)?.parse().ok()
    }
}

/// tmux expands `%` and `#` in the command, and gives the result to `sh`.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('#', "##").replace('%', "%%"))
}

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
