use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use super::files;
use super::log::StoredLog;
use crate::abi::{MAX_CONTROL_BYTES, Name, file, fnv};
use crate::host::fault::Result;
use crate::project::{is_key_of_open_shell, project_key, shell_key};

/// The index in an agent's folder of sessions, which this names.
pub struct SessionIndex(pub PathBuf);

impl SessionIndex {
    /// Makes a session the current one.
    pub fn select(&self, session: &Name, cwd: &str, is_per_project: bool, shell: Option<&Name>) -> Result<()> {
        if let Some(shell) = shell {
            self.select_for_shell(session, &shell_key(shell, is_per_project.then_some(cwd.as_ref())))?;
        }
        if is_per_project {
            let by_project = self.0.join(file::INDEX_BY_PROJECT);
            files::make_folder(&by_project)?;
            files::set(&by_project.join(project_key(cwd.as_ref())), session)?;
        }
        let by_cwd = self.0.join(file::INDEX_BY_CWD);
        files::make_folder(&by_cwd)?;
        files::set(&by_cwd.join(format!("cwd-{:016x}", fnv(cwd))), session)?;
        files::set(&self.0.join(file::INDEX_CURRENT), session)?;
        let mut list = session.to_string();
        for other in self.others(session) {
            if list.len() + other.len() + 2 <= MAX_CONTROL_BYTES {
                list.extend(["\n", &other]);
            }
        }
        files::set(&self.0.join(file::INDEX_LIST), &list)
    }

    fn select_for_shell(&self, session: &Name, key: &str) -> Result<()> {
        let by_shell = self.0.join(file::INDEX_BY_SHELL);
        if !by_shell.join(key).exists() {
            files::make_folder(&by_shell)?;
            let closed = files::names(&by_shell, "").into_iter().filter(|other| !is_key_of_open_shell(other));
            closed.into_iter().try_for_each(|other| files::remove(&by_shell.join(other)))?;
        }
        files::set(&by_shell.join(key), session)
    }

    /// Drops a deleted session. If it was current, the one before it becomes current.
    pub fn forget(&self, session: &Name) -> Result<()> {
        let others = self.others(session);
        let within = |folder: PathBuf| files::names(&folder, "").into_iter().map(move |name| folder.join(name));
        let pointers = [file::INDEX_BY_CWD, file::INDEX_BY_PROJECT, file::INDEX_BY_SHELL]
            .into_iter()
            .flat_map(|name| within(self.0.join(name)));
        for pointer in
            pointers.chain([self.0.join(file::INDEX_CURRENT)]).filter(|path| files::value(path) == session.as_str())
        {
            files::remove(&pointer)?;
        }
        files::set(&self.0.join(file::INDEX_LIST), &others.join("\n"))?;
        match others.first() {
            Some(previous) if !self.0.join(file::INDEX_CURRENT).exists() => {
                files::set(&self.0.join(file::INDEX_CURRENT), previous)
            }
            _ => Ok(()),
        }
    }

    fn others(&self, session: &Name) -> Vec<String> {
        let list = files::value(&self.0.join(file::INDEX_LIST));
        list.split_whitespace().filter(|name| *name != session.as_str()).map(str::to_owned).collect()
    }
}

/// Which session each request id went to, so that a repeat is known without reading any history.
pub struct RunIndex {
    folder: PathBuf,
    runs: HashMap<Name, KnownRun>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct KnownRun {
    /// None for a `temp` run, which is remembered only in memory.
    pub session: Option<Name>,
    pub input_hash: u64,
}

impl RunIndex {
    pub fn load(index: SessionIndex) -> Self {
        let entry = |line: Vec<u8>| {
            let mut words = str::from_utf8(&line).ok()?.split_whitespace();
            let (run, session) = (Name::new(words.next()?).ok()?, Name::session(words.next()?).ok()?);
            Some((run, KnownRun { session: Some(session), input_hash: u64::from_str_radix(words.next()?, 16).ok()? }))
        };
        let lines = StoredLog(index.0.join(file::INDEX_RUNS))
            .open()
            .into_iter()
            .flat_map(|file| BufReader::new(file).split(b'\n'));
        Self { runs: lines.map_while(Result::ok).filter_map(entry).collect(), folder: index.0 }
    }

    pub fn get(&self, run: &Name) -> Option<KnownRun> {
        self.runs.get(run).cloned()
    }

    pub fn insert(&mut self, run: &Name, known: KnownRun) -> Result<()> {
        if let Some(session) = &known.session {
            files::make_folder(&self.folder.join(file::INDEX))?;
            StoredLog(self.folder.join(file::INDEX_RUNS))
                .append(format!("{run} {session} {:016x}\n", known.input_hash).as_bytes())?;
        }
        self.runs.insert(run.clone(), known);
        Ok(())
    }
}
