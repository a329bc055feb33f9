//! What `setup` writes into the vendor autoload folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../nu/agent/", $name)))),*]
    };
}

/// The whole of `nu/agent`.
const MODULE: &[(&str, &str)] = embed![
    "bash.nu",
    "check.nu",
    "display.nu",
    "hook-body.nu",
    "hook.nu",
    "key.nu",
    "lend-loader.nu",
    "lend.nu",
    "mod.nu",
    "plugin.nu",
    "wrappers.nu"
];
const START_RELAY: &str = include_str!("start-relay.nu");
const LOAD_MODULE: &str = include_str!("load-module.nu");
const HEADER: &str = "# Written by `nu_plugin_agent setup`, which overwrites it. `setup --remove` deletes it.\n";

/// Nushell loads the folder's files in order of name, and does not look into its folders.
pub struct Files {
    pub autoload: PathBuf,
}

impl Files {
    /// It is a file of its own, so that a shell about to be replaced does not parse the module.
    pub fn relay_starter(&self) -> PathBuf {
        self.autoload.join("nu_plugin_agent-1-relay.nu")
    }

    fn loader(&self) -> PathBuf {
        self.autoload.join("nu_plugin_agent-2-module.nu")
    }

    fn folder(&self) -> PathBuf {
        self.autoload.join("nu_plugin_agent")
    }

    fn relay_link(&self) -> PathBuf {
        self.folder().join("nu")
    }

    pub fn module(&self) -> PathBuf {
        self.folder().join("agent")
    }

    fn contents(&self, plugin: &Path) -> Vec<(PathBuf, String)> {
        let mut files: Vec<_> = MODULE.iter().map(|(name, text)| (self.module().join(name), (*text).into())).collect();
        // The module may have been removed since the shell started.
        let code = format!("use (if ({0} | path exists) {{ {0} }}) *", quoted(&self.module()));
        let loader = LOAD_MODULE.replace("../../nu/", "nu_plugin_agent/").replace("'CODE'", &quoted(code.as_ref()));
        files.push((self.loader(), HEADER.to_owned() + &loader));
        let starter = START_RELAY.replace("'RELAY'", &quoted(&self.relay_link())).replace("'PLUGIN'", &quoted(plugin));
        files.push((self.relay_starter(), HEADER.to_owned() + &starter));
        files
    }

    pub fn are_installed(&self) -> bool {
        self.loader().exists()
    }

    /// Whether the files are what this binary would write.
    pub fn are_current(&self, plugin: &Path) -> bool {
        self.contents(plugin).iter().all(|(path, text)| fs::read_to_string(path).is_ok_and(|found| found == *text))
    }

    pub fn write(&self, plugin: &Path) -> io::Result<()> {
        fs::create_dir_all(self.module())?;
        replace(&self.relay_link(), |draft| std::os::unix::fs::symlink(plugin, draft))?;
        let contents = self.contents(plugin);
        contents.iter().try_for_each(|(path, text)| replace(path, |draft| fs::write(draft, text)))?;
        for entry in fs::read_dir(self.module())? {
            let path = entry?.path();
            if path.is_file() && !contents.iter().any(|(wanted, _)| *wanted == path) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// Gives false if there was nothing to remove.
    pub fn remove(&self) -> io::Result<bool> {
        let removed = |result: io::Result<()>| match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            result => result.map(|()| true),
        };
        Ok(removed(fs::remove_file(self.relay_starter()))?
            | removed(fs::remove_file(self.loader()))?
            | removed(fs::remove_dir_all(self.folder()))?)
    }
}

/// A shell that starts meanwhile, or after the disk filled up, reads the old file or the new one.
fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    create(&draft).and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// A Nushell string that means exactly this path.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.contains('\'') {
        format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("'{path}'")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_module_is_embedded() {
        let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/nu/agent")).unwrap();
        let mut names: Vec<_> = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        assert_eq!(MODULE.iter().map(|(name, _)| *name).collect::<Vec<_>>(), names);
    }
}
