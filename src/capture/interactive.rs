//! A subshell or a REPL is one command to Nushell. Only its end says why it failed, and the rest is private.

use crate::text::scrub;

/// The last one is Powerline's arrow.
pub const PROMPT_SIGNS: [char; 9] = ['>', '❯', '〉', '➜', 'λ', '$', '#', '%', '\u{e0b0}'];
const PARTING_WORDS: [&str; 9] =
    ["exit", "quit", "logout", "sys.exit", "os._exit", "process.exit", ".exit", "\\q", "raise SystemExit"];
/// The lines that a parting word may be followed by, Nushell's report of a signal among them.
const LAST_LINES: usize = 12;

/// Whether a line editor was asking for a command, and not for an answer such as `Press <Enter>`.
pub fn is_a_command_prompt(shown: &str) -> bool {
    scrub(shown)
        .lines()
        .any(|line| split_prompt(line).is_some() || is_parting(line.rsplit(": ").next().unwrap_or(line)))
}

/// The output from the last prompt on, if it is that of a session that the user ended.
pub fn last_exchange(output: &str) -> &str {
    let is_python = output.contains("Type \"help\", \"copyright\"");
    let (mut start, mut next) = (output.len(), String::new());
    for line in output.split_inclusive('\n').rev().take(LAST_LINES) {
        start -= line.len();
        let line = scrub(line).split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((prompt, typed)) = split_prompt(&line) {
            let is_ctrl_d = typed.is_empty() && is_parting(&next);
            let is_repeated = prompt.chars().next_back().is_some_and(|sign| output[..start].contains(sign));
            if is_repeated && (is_ctrl_d || typed.split("; ").any(is_parting) || (is_python && prompt == ">>>")) {
                return &output[start..];
            }
        }
        next = line;
    }
    output
}

/// The prompt's last word, and what was typed after it.
fn split_prompt(line: &str) -> Option<(&str, &str)> {
    let is_a_prompt = |word: &&str| {
        let is_a_share = word.strip_suffix('%').is_some_and(|number| number.parse::<f32>().is_ok());
        let is_numbered = word.starts_with('[') && word.ends_with("]:") && line.starts_with("In ");
        is_numbered || (word.ends_with(PROMPT_SIGNS) && !is_a_share && !word.contains('<') && !word.ends_with("->"))
    };
    let prompt = line.split(' ').find(is_a_prompt)?;
    Some((prompt, line.split_once(prompt)?.1.trim()))
}

pub fn is_parting(typed: &str) -> bool {
    let is_only_a_code = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || " -();$?".contains(c));
    PARTING_WORDS.iter().filter_map(|word| typed.trim().strip_prefix(word)).any(is_only_a_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_gives_only_its_end() {
        for (earlier, end) in [
            (">>> x = 'private'\r\n", ">>> exit(2)\r\n"),
            (">>> x = 'private'\r\n", ">>> import sys; sys.exit(2)\r\n"),
            ("Type \"help\", \"copyright\" for more.\n>>> x = 1\n", ">>> crash()\nSegmentation fault\n"),
            ("$ cat notes\nprivate\n", "$ exit 3\n"),
            ("\x1b[1mann@box:~$\x1b[0m cat notes\r\nprivate\r\n", "ann@box:/tmp$ \r\nexit\r\n"),
            ("> key = 'private'\n", "> process.exit(1)\n"),
        ] {
            assert_eq!(last_exchange(&format!("{earlier}{end}")), end);
        }
    }

    #[test]
    fn output_that_only_looks_like_a_session_is_whole() {
        for output in [
            "ld.lld: error: undefined symbol: f\n>>> referenced by a.c\n>>> a.o:(main)\n",
            "> app@1.0.0 test\n> echo no tests && exit 1\n\nno tests\n",
            "$ make\nerror: no rule\n$ exit handler ran\n",
            "error: no rule\n+ exit 1\n",
        ] {
            assert_eq!(last_exchange(output), output);
        }
    }

    #[test]
    fn a_question_is_not_a_command_prompt() {
        for shown in ["$ ls", "\x1b[32m➜\x1b[0m  src ls", "box% ", "In [3]: x", "work: exit"] {
            assert!(is_a_command_prompt(shown), "{shown}");
        }
        for shown in ["Press Enter", "Press <Enter> to go on", "100% done. Retry? [y/N] n", "Name: ann"] {
            assert!(!is_a_command_prompt(shown), "{shown}");
        }
    }
}
