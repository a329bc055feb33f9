//! Running the user's `git`.

use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{io, thread};

use super::change_set::{AtPath, ChangesError, Result};
use crate::abi::extension::Env;

/// Any other `GIT_` variable could point git at another repository, or at the user's index.
const KEPT_VARIABLES: [&str; 4] = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"];

const OWN_SETTINGS: [&str; 7] = [
    "core.attributesFile=/dev/null",
    "core.compression=1",
    "core.protectHFS=false",
    "core.protectNTFS=false",
    "core.quotePath=false",
    "core.sharedRepository=0600",
    "pack.threads=1",
];

#[derive(Clone)]
pub struct UserGit {
    program: PathBuf,
    env: Env,
}

impl UserGit {
    pub fn find(env: &Env) -> Result<Self> {
        let is_program = |path: &PathBuf| {
            path.is_absolute()
                && path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        let folders = std::env::split_paths(env.get("PATH").map_or("/usr/bin:/bin", String::as_str));
        let program = folders.map(|folder| folder.join("git")).find(is_program).ok_or(ChangesError::NoGit)?;
        let mut env = env.clone();
        env.retain(|name, _| !name.starts_with("GIT_") || KEPT_VARIABLES.contains(&name.as_str()));
        Ok(Self { program, env })
    }

    pub(super) fn home(&self) -> Option<&Path> {
        self.env.get("HOME").map(Path::new)
    }

    /// Git in `folder` with the user's settings, which say what is ignored. It runs no hook and takes no lock.
    pub(super) fn in_project(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.env).env("GIT_OPTIONAL_LOCKS", "0");
        // With `current_dir`, a static build would copy the whole process to start git.
        command.arg("-C").arg(folder);
        command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        command
    }

    /// Git on a git folder of ours, with none of the user's settings.
    pub(super) fn in_own(&self, git_folder: &Path) -> Command {
        let mut command = self.in_project(git_folder);
        // A git older than 2.32 finds the user's settings through these two alone.
        command.env_remove("HOME").env_remove("XDG_CONFIG_HOME");
        command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1")]);
        command.args(OWN_SETTINGS.iter().flat_map(|setting| ["-c", setting])).arg("--bare");
        command
    }
}

pub trait RunGit {
    /// Adds the subcommand `task`, whose words are split at spaces.
    fn task(&mut self, task: &'static str) -> GitTask<'_>;
}

impl RunGit for Command {
    fn task(&mut self, task: &'static str) -> GitTask<'_> {
        GitTask { name: task.split(' ').next().unwrap_or(task), command: self.args(task.split(' ')) }
    }
}

pub struct GitTask<'a> {
    name: &'static str,
    command: &'a mut Command,
}

impl GitTask<'_> {
    pub fn arg(self, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Its output as one line.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read()?).trim_end().to_owned())
    }

    pub fn read(self) -> Result<Vec<u8>> {
        let output = self.command.stdin(Stdio::null()).output();
        self.checked(output)
    }

    /// Its output, for the input that `write` gives it.
    pub fn feed(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send) -> Result<Vec<u8>> {
        let child = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let output = child.and_then(|mut child| {
            let mut input = BufWriter::new(child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?);
            thread::scope(|scope| {
                let writer = scope.spawn(move || write(&mut input).and_then(|()| input.flush()));
                let output = child.wait_with_output()?;
                let written = writer.join().unwrap_or(Err(io::ErrorKind::BrokenPipe.into()));
                // If git failed, what it said is the cause, and not the broken pipe.
                if output.status.success() { written.map(|()| output) } else { Ok(output) }
            })
        });
        self.checked(output)
    }

    fn checked(self, output: io::Result<Output>) -> Result<Vec<u8>> {
        let output = output.at(Path::new(self.command.get_program()))?;
        // That is how `check-ignore` says "none".
        if output.status.success() || self.name == "check-ignore" && output.status.code() == Some(1) {
            return Ok(output.stdout);
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let said = errors.lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
        Err(ChangesError::Git { task: self.name, said })
    }
}

/// The words of an output that is nothing but object ids.
pub fn ids(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_whitespace().map(str::to_owned).collect()
}

/// The items of an output that was asked for with `-z`.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
