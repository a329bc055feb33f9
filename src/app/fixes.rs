//! Gives the fix rules their facts.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use super::caller::Caller;
use crate::failure::{self, Diagnosis, Execution, Facts, Record};
use crate::suggestion::{Language, problems};
use crate::sys::file::is_executable;

/// What fixes ask of the live shell. None of it runs the user's code.
pub trait Interpreter: Caller {
    fn parses(&self, code: &str) -> bool;

    /// Whether Nushell has a command or an alias of this name.
    fn declares(&self, name: &str) -> bool;

    /// Whether the name is an alias or a `def`.
    fn is_users(&self, _name: &str) -> bool {
        false
    }
    fn uses_trash(&self) -> bool {
        false
    }
    /// It asks the shell for its commands once, so it is kept for as long as lines are checked.
    fn language(&self) -> Box<dyn Language + '_>;

    /// Each alias, and what it stands for.
    fn aliases(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn help_page(&self, _command: &str) -> Option<String> {
        None
    }

    /// The environment variables that are strings in the shell itself, and not lists.
    fn text_variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// The best local fix that parses. It is made from the line as typed, so it may hold the user's secrets.
pub fn local_fix(shell: &dyn Interpreter, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
    Fixer::default().fix(shell, run, diagnosis)
}

/// The best command in an analysis that passes the check of a model's line.
pub fn proposed_fix(shell: &dyn Interpreter, record: &Record, analysis: &str) -> Option<String> {
    let facts = ShellFacts { shell, cache: &Fixer::default() };
    let language = shell.language();
    failure::proposed_fixes(analysis, &record.command, &shell.aliases(), &facts)
        .into_iter()
        .find(|line| problems(&*language, line, None).is_empty())
}

/// Asks the shell and reads PATH once, however many runs it is asked about.
#[derive(Default)]
pub struct Fixer {
    folders: OnceCell<Vec<PathBuf>>,
    names: OnceCell<Vec<String>>,
    variables: OnceCell<Vec<(String, String)>>,
    cwd: OnceCell<Option<PathBuf>>,
}

impl Fixer {
    pub fn fix(&self, shell: &dyn Interpreter, run: &Execution, diagnosis: &Diagnosis) -> Option<String> {
        failure::local_fix(run, diagnosis, &ShellFacts { shell, cache: self })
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
            let mut seen = HashSet::new();
            listed
                .iter()
                .filter_map(|folder| folder.canonicalize().ok())
                .filter(|folder| seen.insert(folder.clone()))
                .collect()
        })
    }
}

impl Facts for ShellFacts<'_> {
    fn parses(&self, code: &str) -> bool {
        self.shell.parses(code)
    }

    fn declares(&self, name: &str) -> bool {
        self.shell.declares(name)
    }

    fn is_users(&self, name: &str) -> bool {
        self.shell.is_users(name)
    }

    fn uses_trash(&self) -> bool {
        self.shell.uses_trash()
    }

    fn help(&self, command: &str) -> String {
        self.shell.help_page(command).unwrap_or_default()
    }

    fn variables(&self) -> &[(String, String)] {
        self.cache.variables.get_or_init(|| self.shell.text_variables())
    }

    fn names_on_path(&self) -> &[String] {
        self.cache.names.get_or_init(|| {
            let entries =
                self.folders().iter().flat_map(fs::read_dir).flat_map(|entries| entries.map_while(Result::ok));
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        })
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        let folders = self.folders().iter().filter(|_| !name.contains('/'));
        folders.map(|folder| folder.join(name)).find(|file| is_executable(file))
    }

    fn absolute(&self, path: &str) -> Option<PathBuf> {
        match path.starts_with('~') {
            true => self.shell.absolute(path).ok(),
            false => Some(self.cache.cwd.get_or_init(|| self.shell.cwd().ok()).as_ref()?.join(path)),
        }
    }
}
