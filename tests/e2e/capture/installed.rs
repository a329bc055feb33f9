//! A user who has run `nu_plugin_agent setup`.

use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Outcome, PLUGIN, Sandbox, Terminal, nu_binary, wait_until};

pub const CONFIG: &str = "home/.config/nushell/config.nu";

pub struct Installed(Sandbox);

impl Installed {
    pub fn new() -> Self {
        Self::with_config("")
    }

    pub fn with_settings(settings: &str) -> Self {
        Self::with_config(&format!("$env.config.plugins.agent = {{{settings}}}"))
    }

    pub fn with_config(config: &str) -> Self {
        Self::within(Sandbox::new(), config)
    }

    pub fn within(sandbox: Sandbox, config: &str) -> Self {
        sandbox.write(CONFIG, format!("{}\n{config}\n", Terminal::PLAIN_PROMPT));
        Outcome::of(sandbox.command(PLUGIN).arg("setup")).success();
        Self(sandbox)
    }

    /// A plain `nu`, at its first prompt.
    pub fn start(&self) -> Terminal {
        let terminal = Terminal::spawn(self.command(nu_binary()), 50, 80);
        terminal.wait_for_prompt();
        terminal
    }

    /// A shell script on PATH.
    pub fn program(&self, name: &str, script: &str) {
        let path = self.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The value of code that is typed at the prompt.
    #[track_caller]
    pub fn ask(&self, terminal: &Terminal, code: &str) -> Value {
        let answer = self.path("home/answer.json");
        let _ = std::fs::remove_file(&answer);
        terminal.run(&format!("{{v: ({code})}} | save ~/answer.json"));
        let read = || serde_json::from_slice::<Value>(&std::fs::read(&answer).ok()?).ok();
        terminal.wait("the answer", |_| read().is_some());
        terminal.wait_for_prompt();
        read().unwrap()["v"].take()
    }

    pub fn failures(&self) -> Vec<Value> {
        self.json("agent failures").as_array().unwrap().clone()
    }

    /// The newest row of the log, once it is about `command`.
    #[track_caller]
    pub fn failure_of(&self, command: &str) -> Value {
        let find =
            || self.failures().into_iter().filter(|row| row["command"] == command).max_by_key(|row| row["id"].as_u64());
        wait_until("the failure is logged", || find().is_some());
        find().unwrap()
    }
}

impl Deref for Installed {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Installed {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}
