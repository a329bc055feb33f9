use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{PATIENCE, Terminal};

pub const PLUGIN: &str = env!("CARGO_BIN_EXE_nu_plugin_agent");
pub const MODULE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/nu/agent");

/// The `nu` under test. `scripts/test` sets `NU`.
/// Nushell's own warning has this code. Were it shown, our module would stop working in a later version.
#[track_caller]
pub fn assert_nothing_deprecated(shown: &str) {
    assert!(!shown.contains("::deprecated"), "{shown}");
}

pub fn nu_binary() -> PathBuf {
    std::env::var_os("NU").expect("run the tests with scripts/test, or set NU to a matching nu binary").into()
}

/// A file or folder under `tests/data`.
pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

/// A scratch HOME, and the only environment that programs started in it get.
pub struct Sandbox {
    dir: TempDir,
    env: BTreeMap<String, OsString>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("nua").tempdir().unwrap();
        let mut sandbox = Self { dir, env: BTreeMap::new() };
        for folder in ["home", "bin", "work", "tmp"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        std::os::unix::fs::symlink(nu_binary(), sandbox.path("bin/nu")).unwrap();
        sandbox.set_env("HOME", sandbox.path("home"));
        sandbox.set_env("TMPDIR", sandbox.path("tmp"));
        sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
        sandbox.set_env("TERM", "xterm-256color");
        sandbox.set_env("LANG", "C.UTF-8");
        // Without this, a machine that has CortexFS mounted would be tested against it.
        sandbox.set_env("CTX_ROOT", sandbox.local_root());
        sandbox
    }

    /// A path inside the sandbox. Programs start in `work`, and `bin` is first on PATH.
    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    pub fn local_root(&self) -> PathBuf {
        self.path("home/.local/share/nu_plugin_agent/ctx")
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn remove_env(&mut self, name: &str) {
        self.env.remove(name);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.path("work"));
        command
    }

    /// `nu` with the plugin and no config.
    pub fn nu_command(&self) -> Command {
        let mut command = self.command(nu_binary());
        command.args(["--no-config-file", "--error-style", "plain", "--plugins", PLUGIN]);
        command
    }

    /// Runs code with the module loaded.
    #[track_caller]
    pub fn nu(&self, code: &str) -> Outcome {
        self.nu_without_module(&format!("use '{MODULE}' *\n{code}"))
    }

    #[track_caller]
    pub fn nu_without_module(&self, code: &str) -> Outcome {
        Outcome::of(self.nu_command().args(["-c", code]))
    }

    /// The value that code gives, which must succeed.
    #[track_caller]
    pub fn json(&self, code: &str) -> Value {
        let outcome = self.nu(&format!("let result = do {{\n{code}\n}}; $result | to json --raw"));
        serde_json::from_str(outcome.success()).unwrap_or_else(|_| panic!("not JSON: {outcome:#?}"))
    }

    /// The rendered error that code gives, which `try` must be able to catch.
    #[track_caller]
    pub fn error(&self, code: &str) -> String {
        let caught = self
            .json(&format!("try {{ let value = do {{\n{code}\n}}; {{value: $value}} }} catch {{|e| $e.rendered }}"));
        caught.as_str().unwrap_or_else(|| panic!("no error from `{code}`: {caught}")).to_owned()
    }

    /// An interactive `nu` with the plugin and the module, waiting at its prompt.
    pub fn shell(&self) -> Terminal {
        let start = format!("use '{MODULE}' *\n{}", Terminal::PLAIN_PROMPT);
        let mut command = self.nu_command();
        command.args(["-e", &start]);
        let terminal = Terminal::spawn(command, 40, 80);
        terminal.wait_for_prompt();
        terminal
    }
}

impl Outcome {
    /// Runs a command with no input, until it has exited and its output is closed.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_child(&child);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let Ok(output) = receiver.recv_timeout(PATIENCE) else {
            let _ = kill_process(pid, Signal::KILL);
            panic!("hung: {:?}", command.get_args());
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        assert_nothing_deprecated(&text(&output.stderr));
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Standard output, after checking the exit code.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, Some(0), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        &self.stdout
    }
}
