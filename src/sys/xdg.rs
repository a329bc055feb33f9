//! The XDG base folders. `variable` looks up an environment variable: a plugin's own go stale, so it asks the shell.

use std::path::PathBuf;

const OURS: &str = "nu_plugin_agent";

/// `$XDG_DATA_HOME`, else `~/.local/share`.
pub fn data_home(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    base(variable, "XDG_DATA_HOME", ".local/share")
}

/// Our folder under [`data_home`].
pub fn data(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    Some(data_home(variable)?.join(OURS))
}

/// Our folder under `$XDG_STATE_HOME`, else under `~/.local/state`.
pub fn state(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    Some(base(variable, "XDG_STATE_HOME", ".local/state")?.join(OURS))
}

/// `$nu.data-dir`, whose default follows the system's custom.
pub fn nushell_data(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    Some(base(variable, "XDG_DATA_HOME", super::os::APPLICATION_DATA)?.join("nushell"))
}

/// The `variable` of a process that has no shell to ask.
pub fn own_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from)
}

/// The specification says to ignore a relative path.
fn base(variable: impl Fn(&str) -> Option<PathBuf>, name: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    absolute(name).or_else(|| Some(absolute("HOME")?.join(in_home)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data_with(xdg: &str, home: &str) -> Option<PathBuf> {
        data(|name| Some(if name == "HOME" { home } else { xdg }.into()))
    }

    #[test]
    fn only_absolute_paths_count() {
        assert_eq!(data_with("/data", "/home/ann"), Some("/data/nu_plugin_agent".into()));
        assert_eq!(data_with("data", "/home/ann"), Some("/home/ann/.local/share/nu_plugin_agent".into()));
        assert_eq!(data_with("", ""), None);
    }
}
