//! Gives the fix rules their facts, and has Nushell check what they come up with.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::caller::Caller;
use crate::failure::{Diagnosis, Execution, Facts, FileKind, Record, local_fixes, proposed_fixes};

/// What fixes ask of the live shell. None of it runs the user's code.
pub trait Interpreter: Caller {
    fn parses(&self, code: &str) -> bool;

    /// Whether Nushell has a command or an alias of this name.
    fn declares(&self, name: &str) -> bool;
}

/// The best local fix that parses. It is made from the line as typed, so it may hold the user's secrets.
pub fn local_fix(shell: &dyn Interpreter, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
    Fixer::default().fix(shell, run, diagnosis)
}

/// The best command in an analysis that parses.
pub fn proposed_fix(shell: &dyn Interpreter, record: &Record, analysis: &str) -> Option<String> {
    proposed_fixes(analysis, &record.command).into_iter().find(|fix| shell.parses(fix))
}

/// Reads PATH once, however many runs it is asked about.
#[derive(Default)]
pub struct Fixer {
    folders: OnceCell<Vec<PathBuf>>,
    names: OnceCell<Vec<String>>,
}

impl Fixer {
    pub fn fix(&self, shell: &dyn Interpreter, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
        local_fixes(run, diagnosis, &ShellFacts { shell, cache: self }).into_iter().find(|fix| shell.parses(fix))
    }
}

struct ShellFacts<'a> {
    shell: &'a dyn Interpreter,
    cache: &'a Fixer,
}

impl ShellFacts<'_> {
    fn folders(&self) -> &[PathBuf] {
        self.cache.folders.get_or_init(|| {
            let listed = self.shell.env_paths("PATH").ok().flatten().unwrap_or_default();
            // /bin is often /usr/bin again.
            let mut folders: Vec<PathBuf> = listed.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
            folders.sort_unstable();
            folders.dedup();
            folders
        })
    }
}

impl Facts for ShellFacts<'_> {
    fn names_on_path(&self) -> &[String] {
        self.cache.names.get_or_init(|| {
            let entries =
                self.folders().iter().flat_map(fs::read_dir).flat_map(|entries| entries.map_while(Result::ok));
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        })
    }

    fn is_command(&self, name: &str) -> bool {
        self.shell.declares(name)
            || self.folders().iter().any(|folder| file_kind(&folder.join(name)) == FileKind::Executable)
    }

    fn file_kind(&self, path: &str) -> FileKind {
        self.shell.absolute(path).map_or(FileKind::Other, |path| file_kind(&path))
    }
}

fn file_kind(path: &Path) -> FileKind {
    let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else { return FileKind::Other };
    if metadata.permissions().mode() & 0o111 != 0 {
        return FileKind::Executable;
    }
    let mut start = [0; 4];
    match File::open(path).and_then(|mut file| file.read(&mut start)).map(|_| start) {
        // A script, ELF or Mach-O
        Ok([b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'] | [0xcf, 0xfa, 0xed, 0xfe]) => FileKind::Program,
        _ => FileKind::Data,
    }
}
