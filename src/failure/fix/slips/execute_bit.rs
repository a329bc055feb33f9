//! A script that may not be executed yet.

use std::path::Path;

use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::{files, literal};
use crate::sys::file::is_executable;

const INTERPRETERS: &[(&str, &str)] = &[(".py", "python3"), (".js", "node"), (".rb", "ruby"), (".nu", "nu")];

/// Nushell reports a file without the bit as not found, and other shells as permission denied.
pub fn missing(attempt: &Attempt) -> Option<String> {
    typed(attempt).or_else(|| called_by_a_script(attempt))
}

fn typed(attempt: &Attempt) -> Option<String> {
    let denied = || denied_paths(attempt).find(|path| attempt.calls.iter().any(|call| call.typed_name() == *path));
    let name = attempt.missing.or_else(denied)?;
    let call = attempt.calls.iter().find(|call| call.typed_name() == name)?;
    let file = attempt.locate(call, name).filter(|file| file.is_file() && !is_executable(file))?;
    if is_program(&file) || name.ends_with(".sh") {
        // A program in this folder also needs its `./`.
        let path = if name.contains('/') { name.to_owned() } else { format!("./{name}") };
        let line = attempt.replace(call.head.span(), &call.head.text.replacen(name, &path, 1));
        return attempt.with_line(&line).run_first(&format!("chmod +x {}", literal::path(&path)?), call);
    }
    let (_, interpreter) = INTERPRETERS.iter().find(|(ending, _)| name.ends_with(ending))?;
    attempt.facts.program(interpreter)?;
    Some(attempt.replace(call.head.span(), &format!("{interpreter} {}", literal::path(name)?)))
}

fn called_by_a_script(attempt: &Attempt) -> Option<String> {
    let is_argument =
        |path: &str| attempt.calls.iter().flat_map(|call| &call.arguments).any(|word| word.unquoted() == path);
    let path = denied_paths(attempt)
        .filter(|path| path.contains('/') && !is_argument(path))
        .find(|path| attempt.facts.absolute(path).is_some_and(|file| !is_executable(&file) && is_program(&file)))?;
    Some(format!("chmod +x {}; {}", literal::path(path)?, attempt.line))
}

fn denied_paths<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a str> {
    attempt.output.lines().filter_map(|line| line.strip_suffix(": Permission denied")?.rsplit(": ").next())
}

/// A script, ELF or Mach-O
fn is_program(file: &Path) -> bool {
    matches!(files::start_of(file, 4)[..], [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'] | [0xcf, 0xfa, 0xed, 0xfe])
}
