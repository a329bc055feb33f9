//! A coding agent's process, before it starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::abi::extension::Env;
use crate::history::programs::format::Variables;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Launch {
    pub command: Vec<String>,
    pub env: Env,
    pub cwd: PathBuf,
    /// A private folder for the files that it is pointed to. It goes with the process.
    pub own_folder: Arc<TempDir>,
}

impl Launch {
    pub fn add(&mut self, arguments: &[&str]) {
        self.command.extend(arguments.iter().map(|word| (*word).to_owned()));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    /// Lays settings over those that a variable holds as JSON.
    pub fn merge_into(&mut self, name: &str, settings: Value) {
        let mut all = self.env.get(name).and_then(|text| json5::from_str(text).ok()).unwrap_or_default();
        merge(&mut all, settings);
        self.set(name, all.to_string());
    }

    /// Lays settings over those of the file that a variable names, or else of `usual`, and has it name the result.
    pub fn overlay_file(&mut self, name: &str, usual: &str, settings: Value) -> Result<(), String> {
        let mut all = read_settings(Path::new(self.env.get(name).map_or(usual, String::as_str))).unwrap_or_default();
        merge(&mut all, settings);
        let path = self.write(&all.to_string(), "json")?;
        self.set(name, path);
        Ok(())
    }

    /// Gives the path of a file with this text.
    pub fn write(&self, text: &str, extension: &str) -> Result<String, String> {
        let path = self.own_folder.path().join(format!("{:016x}.{extension}", crate::abi::fnv(text)));
        fs::write(&path, text)
            .map(|()| path.to_string_lossy().into_owned())
            .map_err(|error| format!("can't write {}: {error}", path.display()))
    }

    /// Runs its program with these arguments in place of those from `acp` on, and gives what it prints.
    pub fn run(&self, acp: &[&str], arguments: &[&str]) -> Result<String, String> {
        let mut words = self.command.iter().map(String::as_str).take_while(|word| acp.first() != Some(word));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(arguments).env_clear().envs(&self.env).env("PWD", &self.cwd).current_dir(&self.cwd);
        let failed = |why: &dyn std::fmt::Display| format!("its `{}` failed: {why}", arguments.join(" "));
        let run = |command: &mut Command| {
            // Some programs exit before a pipe has taken all that they wrote.
            let [output, errors] = [(); 2].map(|()| tempfile::NamedTempFile::new_in(&*self.own_folder));
            let (output, errors, began) = (output?, errors?, Instant::now());
            let mut child = command.stdin(Stdio::null()).stdout(output.reopen()?).stderr(errors.reopen()?).spawn()?;
            while child.try_wait()?.is_none() && began.elapsed() < PATIENCE {
                std::thread::sleep(Duration::from_millis(10));
            }
            let _ = child.kill();
            std::io::Result::Ok(if child.wait()?.success() {
                Ok(fs::read_to_string(output)?)
            } else {
                Err(fs::read_to_string(errors)?)
            })
        };
        run(&mut command).map_err(|error| failed(&error))?.map_err(|said| failed(&crate::text::one_line(&said, 400)))
    }
}

/// The folder that `variable` names, or else `in_home` under the home folder.
pub fn folder(env: &Env, variable: &str, in_home: &str) -> PathBuf {
    let named = |name: &str| env.get(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    named(variable).unwrap_or_else(|| named("HOME").unwrap_or_default().join(in_home))
}

/// A file of TOML, or of JSON that may have comments.
pub fn read_settings(path: &Path) -> Option<Value> {
    parse_settings(path, &crate::history::files::text(path).ok()??)
}

/// The folder that a setting names, with `~` resolved.
pub fn folder_in(setting: &Value, variable: &Variables) -> Option<PathBuf> {
    let path = Path::new(setting.as_str().filter(|path| !path.is_empty())?);
    path.strip_prefix("~").map_or(Some(path.to_owned()), |rest| Some(variable("HOME")?.join(rest)))
}

pub fn parse_settings(path: &Path, text: &str) -> Option<Value> {
    match path.extension().is_some_and(|extension| extension == "toml") {
        true => toml::from_str(text).ok(),
        false => serde_json::from_str(text).ok().or_else(|| json5::from_str(text).ok()),
    }
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(name, value)| merge(base.entry(name).or_insert(Value::Null), value))
        }
        (base, over) => *base = over,
    }
}
