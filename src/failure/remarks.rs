//! What is said beside a cause or a fix. Both are made from redacted text, whenever they are shown.

use super::command_line::{calls, tokens};
use super::pattern::{Haystack, Phrases};

const OTHER_SHELLS_FILES: &[&str] = &[".bashrc", ".bash_profile", ".bash_aliases", ".zshrc", ".zprofile", ".profile"];

/// The one well-known thing to do about a failure.
pub fn next_step(command: &str, output: &str) -> Option<String> {
    let lines: Vec<&str> = output.lines().collect();
    let (text, calls) = (Haystack::new(lines.iter().copied()), calls(command));
    let mut entries = include_str!("next_steps.txt").split("\n\n").skip(1).filter_map(|entry| entry.split_once('\n'));
    let known = entries.find_map(|(step, mut patterns)| {
        if let Some((after, rest)) = patterns.strip_prefix("after ").and_then(|rest| rest.split_once('\n')) {
            after.split(", ").find(|wanted| calls.iter().any(|call| call.is(wanted)))?;
            patterns = rest;
        }
        let line = lines[text.find(Phrases(patterns)).pop()?];
        Some(step.replace("{}", line.split('\'').nth(1).unwrap_or_default()))
    });
    known.or_else(|| unread_file(command))
}

fn unread_file(command: &str) -> Option<String> {
    let (_, target) = command.rsplit_once('>').or_else(|| command.rsplit_once("tee "))?;
    let name = OTHER_SHELLS_FILES.iter().find(|name| target.trim_end_matches(['"', '\'', ' ']).ends_with(*name))?;
    Some(format!("Nushell does not read {name}: `config nu` opens its own file"))
}

/// What Nushell made of the bash in a line that succeeded.
pub fn misreading(command: &str) -> Option<String> {
    let words = tokens(command);
    match Vec::from_iter(words.iter().map(|word| word.text))[..] {
        [text, ">", ..] if text.ends_with(['"', '\'']) => return Some("> compared two texts".to_owned()),
        ["for", _, "in", "{", ..] => return Some("the braces made no list".to_owned()),
        _ => {}
    }
    let as_text =
        words.iter().filter(|word| !word.text.starts_with('\'') && !word.text.starts_with("$\"")).find_map(|word| {
            let (text, rest) = (word.text, &command[word.start..]);
            let is_operator = text == "&" || text.trim_start_matches(['1', '2', '&']).starts_with(['<', '>']);
            let is_compared = || calls(&command[..word.start]).last().is_some_and(|call| call.program() == "where");
            let between = |open: char, close: char| {
                let start = text.find(open)?;
                Some(&rest[start..=start + 1 + rest[start + 1..].find(close)?])
            };
            match text.split_once('$') {
                _ if is_operator => (!is_compared()).then_some(text),
                Some((before, _)) if rest[before.len()..].starts_with("$(") => between('$', ')'),
                Some((_, after)) if after.starts_with('{') => between('$', '}'),
                Some((before, after)) if !before.is_empty() => {
                    let start = if after.starts_with("env.") { 4 } else { 0 };
                    let name = after[start..].split(|c: char| !c.is_alphanumeric() && !"_?".contains(c)).next()?;
                    Some(&text[before.len()..=before.len() + start + name.len()])
                }
                _ => between('{', '}').filter(|list| list.contains([',', '.'])).or_else(|| between('`', '`')),
            }
        });
    let has = |names: &[&str]| words.iter().find(|word| names.contains(&word.text)).map(|word| word.text);
    let asks_for_help = || words.iter().find(|word| word.text.starts_with('-') && word.text.contains('h'));
    (as_text.map(|text| format!("{text} was passed as text")))
        .or_else(|| command.contains('\\').then(|| "a backslash was not read as in bash".to_owned()))
        .or_else(|| has(&["wc", "head", "tail", "awk", "cut", "xargs"]).map(|name| format!("{name} got a drawn table")))
        .or_else(|| asks_for_help().map(|flag| format!("{} asks Nushell for help", flag.text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_cause_has_its_step() {
        for (command, output, step) in [
            ("ssh box", "Permissions 0644 for 'keys/id' are too open.", Some("chmod 600 keys/id")),
            ("./go.sh", "/usr/bin/env: ‘bash\\r’: No such file or directory", Some("Windows line ends")),
            ("./go.sh", "env: bash\\r: not found", Some("Windows line ends")),
            ("npm run dev", "> vite\nsh: 1: vite: not found", Some("npm install")),
            ("make", "sh: 1: vite: not found", None),
            ("npm start", "Error: Cannot find module '/app/index.js'", None),
            ("echo 'export X=1' >> ~/.bashrc", "", Some("does not read .bashrc")),
            ("cat ~/.bashrc > copy", "", None),
        ] {
            let found = next_step(command, output);
            assert_eq!(
                found.as_ref().zip(step).map(|(found, step)| found.contains(step)),
                step.map(|_| true),
                "{found:?}"
            );
            assert_eq!(found.is_some(), step.is_some(), "{command}");
        }
    }

    #[test]
    fn the_misread_part_is_named() {
        for (command, part) in [
            ("mkdir \"$HOME/.tool\"", "$HOME was"),
            ("git commit -m \"release $(cat VERSION)\"", "$(cat VERSION) was"),
            ("./run.sh -j$(nproc)", "$(nproc) was"),
            ("print \"${HOME} é\"", "${HOME} was"),
            ("print \"$env.HOME/é\"", "$env.HOME was"),
            ("mkdir src/{a,b}", "{a,b} was"),
            ("./run.sh < data.txt", "< was"),
            ("ls | where size > 1kb | wc -l", "wc got"),
            ("du -h", "-h asks"),
            ("'2.0' > v.txt", "> compared"),
            ("for i in {1..3} { print $i }", "the braces"),
        ] {
            assert!(misreading(command).unwrap().starts_with(part), "{:?}", misreading(command));
        }
    }
}
