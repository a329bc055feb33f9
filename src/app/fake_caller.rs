//! A shell with no terminal, for unit tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::caller::{Caller, Repl, Stop};
use super::error::Result;
use crate::abi::extension::Env;

#[derive(Clone, Default)]
pub struct FakeCaller {
    pub env: Env,
    pub settings: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub stop: Arc<OnceLock<Stop>>,
    pub memory: Arc<Mutex<BTreeMap<String, String>>>,
    pub command_line: Arc<Mutex<String>>,
}

impl FakeCaller {
    /// A shell whose home and directory are `folder`, and whose tree is `folder/ctx`.
    pub fn in_folder(folder: &Path) -> Self {
        let variables = [("HOME", folder.to_owned()), ("CTX_ROOT", folder.join("ctx"))];
        let env = variables.map(|(name, path)| (name.to_owned(), path.display().to_string())).into();
        Self { env, cwd: folder.to_owned(), ..Self::default() }
    }
}

impl Caller for FakeCaller {
    fn share(&self) -> Arc<dyn Caller> {
        Arc::new(self.clone())
    }

    fn env_string(&self, name: &str) -> Result<Option<String>> {
        Ok(self.env.get(name).cloned())
    }

    fn env_list(&self, name: &str) -> Result<Option<Vec<String>>> {
        Ok(self.env.get(name).map(|value| vec![value.clone()]))
    }

    fn exported_env(&self) -> Result<Env> {
        Ok(self.env.clone())
    }

    fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.settings.get(name).cloned())
    }

    fn setting_names(&self) -> Result<Vec<String>> {
        Ok(self.settings.keys().cloned().collect())
    }

    fn cwd(&self) -> Result<PathBuf> {
        Ok(self.cwd.clone())
    }

    fn stop(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    fn interrupt(&self) {
        self.stop.get_or_init(|| Stop::Interrupted);
    }

    fn is_displayed(&self) -> bool {
        false
    }

    fn has_terminal(&self) -> bool {
        false
    }
}

impl super::sink::Sink for FakeCaller {
    fn warn(&self, _: &str) {}
}

impl Repl for FakeCaller {
    fn recall(&self, field: &str) -> Option<String> {
        self.memory.lock().unwrap().get(field).cloned()
    }

    fn remember(&self, field: &str, text: &str) -> Result<()> {
        self.memory.lock().unwrap().insert(field.to_owned(), text.to_owned());
        Ok(())
    }

    fn place_on_line(&self, text: &str) -> Result<()> {
        text.clone_into(&mut self.command_line.lock().unwrap());
        Ok(())
    }

    fn offer_on_line(&self, _: Option<&str>, _: Option<&str>) -> Result<()> {
        Ok(())
    }

    fn enter_typed_line(&self, text: &str) -> Result<()> {
        self.place_on_line(text)
    }

    fn take_key_from_editor(&self) -> Option<String> {
        None
    }

    fn has_binding_for(&self, _: &str) -> bool {
        false
    }

    fn is_hooked(&self) -> bool {
        false
    }
}
