use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::error::{Error, Place, Result, error};
use super::sink::Sink;
use crate::abi::Name;
use crate::abi::extension::Env;

/// Why a call must end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    ConsumerLeft,
    ShellGone,
}

/// The shell that made a call. The plugin's own environment and directory go stale, so these are asked of it.
pub trait Caller: Repl + Sink + Send + Sync {
    /// A handle for work that goes on after the command has returned, such as a stream.
    fn share(&self) -> Arc<dyn Caller>;

    /// An environment variable. Null and the empty string count as unset.
    fn env_string(&self, name: &str) -> Result<Option<String>>;

    /// The items of a variable that may be a list. A string is one item.
    fn env_list(&self, name: &str) -> Result<Option<Vec<String>>>;

    /// The variables as an external command gets them.
    fn exported_env(&self) -> Result<Env>;

    /// A setting from `$env.config.plugins.agent`, as text.
    fn setting(&self, name: &str) -> Result<Option<String>>;

    /// A setting that is a record.
    fn setting_json(&self, _name: &str) -> Result<Option<serde_json::Value>> {
        Ok(None)
    }

    /// The names of the settings that the user has made.
    fn setting_names(&self) -> Result<Vec<String>>;

    fn cwd(&self) -> Result<PathBuf>;

    /// Why this call should end now, if it should.
    fn stop(&self) -> Option<Stop>;

    /// Passes on a Ctrl-C that was read as a key, so that the rest of the line stops too.
    fn interrupt(&self);

    /// Whether the result is known to go straight to a terminal.
    fn is_displayed(&self) -> bool;

    /// Whether the user can be asked something. A background job must not take the terminal.
    fn has_terminal(&self) -> bool;

    /// Whether a background job made the call.
    fn is_in_background(&self) -> bool {
        false
    }

    /// Tells this shell from every other.
    fn identity(&self) -> Option<Name> {
        None
    }

    /// Whether the shell lets the plugin at its terminal at all.
    fn shares_terminal(&self) -> bool {
        true
    }

    /// The user's answer, or `None` if there is nobody to ask.
    fn confirm(&self, _question: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    /// Resolves `~` and a relative path, without touching the file system.
    fn absolute(&self, path: &str) -> Result<PathBuf> {
        let path = match Path::new(path).strip_prefix("~") {
            Ok(rest) => Path::new(&self.env_string("HOME")?.unwrap_or_default()).join(rest),
            Err(_) => path.into(),
        };
        let path = if path.is_absolute() { path } else { self.cwd()?.join(path) };
        Ok(path.components().collect())
    }

    /// A time from the environment, in seconds.
    fn env_duration(&self, name: &str) -> Result<Option<Duration>> {
        let Some(text) = self.env_string(name)? else { return Ok(None) };
        let time = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let next_step = "Set it to seconds or a duration, or unset it.";
        time.map(Some).ok_or_else(|| error(format!("$env.{name} is not a time"), "needs it", Place::Command, next_step))
    }

    /// A path from the environment, made absolute.
    fn env_path(&self, name: &str) -> Result<Option<PathBuf>> {
        self.env_string(name)?.map(|path| self.absolute(&path)).transpose()
    }

    /// A variable as the path that it spells, for [`crate::sys::xdg`].
    fn env_folder(&self, name: &str) -> Option<PathBuf> {
        self.env_string(name).ok().flatten().map(PathBuf::from)
    }

    /// A search path, which may be a list or a string with colons.
    fn env_paths(&self, name: &str) -> Result<Option<Vec<PathBuf>>> {
        let Some(items) = self.env_list(name)? else { return Ok(None) };
        let paths = items.iter().flat_map(|item| item.split(':')).filter(|path| !path.is_empty());
        paths.map(|path| self.absolute(path)).collect::<Result<_>>().map(Some)
    }

    /// Whether a program of that name is on PATH. It is only looked for, never run.
    fn has_program(&self, name: &str) -> bool {
        crate::sys::file::find_program(name, self.env_paths("PATH").ok().flatten().unwrap_or_default()).is_some()
    }

    /// Waits between two polls. It gives false once the call should end.
    fn pause(&self, time: Duration) -> bool {
        std::thread::sleep(time);
        self.stop().is_none()
    }

    fn check_interrupt(&self) -> Result<()> {
        self.stop().map_or(Ok(()), |_| Err(Error::interrupted("")))
    }
}

/// The interactive side of a [`super::Caller`]: its command line, and what it keeps from one prompt to the next.
pub trait Repl {
    /// A text that this shell keeps for us, because the plugin stops when idle.
    fn recall(&self, field: &str) -> Option<String>;

    fn remember(&self, field: &str, text: &str) -> Result<()>;

    /// Puts text on the next command line. It does not run it.
    fn place_on_line(&self, text: &str) -> Result<()>;

    /// What has been put there so far.
    fn line_so_far(&self) -> String {
        String::new()
    }

    /// Moves the cursor of the next command line to that character.
    fn place_cursor(&self, _position: usize) {}

    /// Until the next command, Right on an empty line inserts `fix`, and Tab inserts `follow_up` with the cursor
    /// before its last character. It needs the hook.
    fn offer_on_line(&self, fix: Option<&str>, follow_up: Option<&str>) -> Result<()>;

    /// Runs a line that the user typed and entered while we held the keyboard. It is for nothing else.
    fn enter_typed_line(&self, text: &str) -> Result<()>;

    /// Takes the first of the keys that the line editor has read but not yet used, and gives what a terminal
    /// sends for it. The keyboard must not be held.
    fn take_key_from_editor(&self) -> Option<String>;

    /// Whether a keybinding runs this line.
    fn has_binding_for(&self, line: &str) -> bool;

    /// Whether our hook runs before each prompt.
    fn is_hooked(&self) -> bool;
}
