//! The one line that `setup` adds to a file of the user's, and only if they say so.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::{fs, io::ErrorKind};

use super::files::quoted;

const START: &str = "const agent_relay = ";
const END: &str = "; source (if ($agent_relay | path exists) { $agent_relay })";

pub fn line(relay_starter: &Path) -> String {
    format!("{START}{}{END}", quoted(relay_starter))
}

fn is_ours(line: &[u8]) -> bool {
    line.starts_with(START.as_bytes()) && line.trim_ascii_end().ends_with(END.as_bytes())
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    fs::read(file).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })
}

pub fn has_line(file: &Path) -> bool {
    read(file).is_ok_and(|text| text.split(|byte| *byte == b'\n').any(is_ours))
}

/// Only Enter or a yes on a terminal agrees.
pub fn user_agrees(question: &str) -> bool {
    let mut answer = String::new();
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && write!(io::stdout(), "{question} [Y/n] ").and_then(|()| io::stdout().flush()).is_ok()
        && io::stdin().read_line(&mut answer).is_ok_and(|count| count > 0)
        && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

pub fn add(file: &Path, line: &str) -> io::Result<()> {
    write(file, &[line.as_bytes(), b"\n", &read(file)?].concat())
}

/// Gives false if the file has no such line.
pub fn remove(file: &Path) -> io::Result<bool> {
    let text = read(file)?;
    let others: Vec<&[u8]> = text.split_inclusive(|byte| *byte == b'\n').filter(|line| !is_ours(line)).collect();
    let others = others.concat();
    if others == text { Ok(false) } else { write(file, &others).map(|()| true) }
}

/// The file is often a link into a repository of dotfiles, and stays one.
fn write(file: &Path, text: &[u8]) -> io::Result<()> {
    let Ok(target) = file.canonicalize() else { return fs::write(file, text) };
    let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new("/")))?;
    draft.write_all(text)?;
    draft.as_file().set_permissions(target.metadata()?.permissions())?;
    draft.persist(target).map(drop).map_err(|failed| failed.error)
}
