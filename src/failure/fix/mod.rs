//! Corrected command lines. They are only ever text for the user to review.

mod bash;
mod builtin;
mod proposed;
mod safety;
mod suggested;
mod typo;

use std::ops::Range;

use super::classify::missing_command;
use super::command_line::{Call, calls, unquote};
use super::{Diagnosis, Execution};

pub use proposed::proposed_fixes;

/// Longer lines are scripts, which a one-line fix does not suit.
const MAX_FIX_BYTES: usize = 2000;

/// What the rules need to know about the user's shell. Nothing is asked for until a rule needs it.
pub trait Facts {
    /// The names of the files in the folders on PATH.
    fn names_on_path(&self) -> &[String];
    /// Whether Nushell has a command or an alias of this name, or PATH a program.
    fn is_command(&self, name: &str) -> bool;
    /// A path as typed: relative to the shell's directory, or starting with `~`.
    fn file_kind(&self, path: &str) -> FileKind;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Executable,
    /// A file that starts like a script or a binary, and has no execute bit.
    Program,
    Data,
    /// Not a file, or not there.
    Other,
}

/// Corrections of the line as typed, best first. Each is one line that skips no safety check which the user had not
/// skipped already. It may hold the user's secrets, and it may not parse.
pub fn local_fixes(run: &Execution, diagnosis: &Diagnosis, facts: &dyn Facts) -> Vec<String> {
    let (command, output) = (run.command.trim(), diagnosis.excerpt.as_str());
    if !diagnosis.class.is_failure() || command.len() > MAX_FIX_BYTES {
        return Vec::new();
    }
    let calls = calls(command);
    let missing = missing_command(output).or(run.not_found);
    let mut fixes = if missing.is_none() { suggested::fixes(command, &calls, output) } else { Vec::new() };
    // `ssh host $HOME` may fail for any reason, but a line that Nushell did not run failed for its syntax.
    let was_not_run = run.exit_code == 1 && (missing.is_some() || output.is_empty() || output.contains("nu::parser::"));
    // Nushell hands `>` to the program as an argument, and the program complains of it.
    let got_a_redirection = [">", "&>", "<"].iter().any(|sign| {
        command.contains(&format!(" {sign}"))
            && ["'", "‘", "\"", ": "].iter().any(|quote| output.contains(&format!("{quote}{sign}")))
    });
    if was_not_run || got_a_redirection {
        // A translation that still calls the missing command mends nothing.
        let is_mended =
            |line: &String| !super::command_line::calls(line).iter().any(|call| Some(typed_name(call)) == missing);
        fixes.extend(bash::translate(command).filter(is_mended));
    }
    fixes.extend(builtin::fixes(command, &calls, output, facts));
    fixes.extend(execute_bit(command, &calls, missing, output, facts));
    fixes.extend(missing.into_iter().flat_map(|name| typo::correct(command, &calls, name, output, facts)));
    safety::offerable(fixes, command)
}

/// Nushell reports a file without the bit as not found, and other shells as permission denied.
fn execute_bit(
    command: &str,
    calls: &[Call],
    missing: Option<&str>,
    output: &str,
    facts: &dyn Facts,
) -> Option<String> {
    let denied = output.lines().filter_map(|line| line.strip_suffix(": Permission denied")?.rsplit(": ").next());
    let is_typed = |path: &str| calls.iter().any(|call| typed_name(call) == path);
    let path = missing.into_iter().chain(denied).filter(|path| path.contains('/')).find(|path| {
        match facts.file_kind(path) {
            FileKind::Program => true,
            FileKind::Data => is_typed(path) && path.ends_with(".sh"),
            _ => false,
        }
    })?;
    Some(format!("chmod +x {}; {command}", quote(path)?))
}

fn typed_name<'a>(call: &Call<'a>) -> &'a str {
    unquote(call.head.text.trim_start_matches('^'))
}

/// A path as one Nushell argument.
fn quote(path: &str) -> Option<String> {
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+~".contains(c));
    match is_plain {
        _ if path.starts_with('-') => None,
        true => Some(path.to_owned()),
        false => (!path.contains('\'')).then(|| format!("'{path}'")),
    }
}

fn replace(command: &str, span: Range<usize>, with: &str) -> String {
    [&command[..span.start], with, &command[span.end..]].concat()
}
