use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::support::{Outcome, Sandbox};

fn from_script(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run this suite with scripts/test-conformance").into()
}

/// One of CortexFS's own programs.
pub fn program(name: &str) -> PathBuf {
    from_script("CORTEXFS_BIN").join(name)
}

/// The real socket runtime, serving `coder`. The first word of a prompt steers its agent:
/// see `conformance/agent-script.sh`.
pub struct Runtime {
    pub sandbox: Sandbox,
    server: Child,
}

impl Runtime {
    pub const SESSION: &str = "ctx/home/1000/agent/coder/session/default";

    pub fn start(options: &[&str]) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.set_env("CTX_ROOT", sandbox.path("ctx"));
        sandbox.set_env("CTX_HOME", sandbox.path("ctx/home/1000"));
        let mut command = sandbox.command(from_script("CTX_HARNESS"));
        command.arg("serve").arg(sandbox.path("ctx")).arg("coder").args(options);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        assert!(ready.starts_with("ready"), "the runtime did not start");
        Self { sandbox, server }
    }

    /// Has the library write into `path`, with one of the harness's verbs.
    pub fn record(&self, verb: &str, path: &str, arguments: &[&str]) {
        let mut command = self.sandbox.command(from_script("CTX_HARNESS"));
        Outcome::of(command.arg(verb).arg(self.sandbox.path(path)).args(arguments)).success();
    }

    pub fn state(&self) -> String {
        std::fs::read_to_string(self.sandbox.path(Self::SESSION).join("state")).unwrap_or_default().trim().to_owned()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
