//! Gives the fix rules their facts, and has Nushell check what they come up with.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Value};

use crate::app::Caller;
use crate::failure::{Diagnosis, Execution, Facts, FileKind, Record, local_fixes, proposed_fixes};
use crate::plugin::shell::Shell;

/// The best local fix that parses. It is made from the line as typed, so it may hold the user's secrets.
pub fn local_fix(shell: &Shell, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
    ShellFacts::new(shell).fix(run, diagnosis)
}

/// The best command in an analysis that parses.
pub fn proposed_fix(shell: &Shell, record: &Record, analysis: &str) -> Option<String> {
    proposed_fixes(analysis, &record.command).into_iter().find(|fix| parses(shell, fix))
}

/// `nu-check` parses its input and runs none of it.
fn parses(shell: &Shell, code: &str) -> bool {
    let code = PipelineData::value(Value::string(code, shell.head), None);
    let verdict = shell.call("nu-check", EvaluatedCall::new(shell.head), code);
    verdict.is_ok_and(|verdict| verdict.into_value(shell.head).is_ok_and(|value| value.is_true()))
}

/// Reads PATH once, however many runs it is asked about.
pub struct ShellFacts {
    shell: Shell,
    folders: OnceCell<Vec<PathBuf>>,
    names: OnceCell<Vec<String>>,
}

impl ShellFacts {
    pub fn new(shell: &Shell) -> Self {
        Self { shell: shell.clone(), folders: OnceCell::new(), names: OnceCell::new() }
    }

    pub fn fix(&self, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
        local_fixes(run, diagnosis, self).into_iter().find(|fix| parses(&self.shell, fix))
    }

    fn folders(&self) -> &[PathBuf] {
        self.folders.get_or_init(|| {
            let listed = self.shell.env_paths("PATH").ok().flatten().unwrap_or_default();
            // /bin is often /usr/bin again.
            let mut folders: Vec<PathBuf> = listed.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
            folders.sort_unstable();
            folders.dedup();
            folders
        })
    }
}

impl Facts for ShellFacts {
    fn names_on_path(&self) -> &[String] {
        self.names.get_or_init(|| {
            let entries =
                self.folders().iter().flat_map(fs::read_dir).flat_map(|entries| entries.map_while(Result::ok));
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        })
    }

    fn is_command(&self, name: &str) -> bool {
        self.shell.engine.find_decl(name).is_ok_and(|found| found.is_some())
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
