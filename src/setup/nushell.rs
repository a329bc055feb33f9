//! The `nu` on PATH, which knows its own folders and keeps its own plugin registry.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Nushell {
    pub version: String,
    pub autoload: PathBuf,
    pub registry: PathBuf,
    pub env_file: PathBuf,
}

impl Nushell {
    pub fn on_path() -> Result<Self, String> {
        let code = "{version: (version).version, autoload: ($nu.data-dir | path join vendor autoload), \
                    registry: $nu.plugin-path, env_file: $nu.env-path} | to json";
        serde_json::from_str(&run(code, &[])?).map_err(|_| "the `nu` on PATH did not answer as Nushell does".to_owned())
    }

    pub fn check_version(&self, built_for: &str) -> Result<(), String> {
        if minor(built_for) == minor(&self.version) {
            return Ok(());
        }
        Err(format!(
            "this binary was built for Nushell {}, but the `nu` on PATH is {}, and a plugin loads only in the version \
             that it was built for.\nRun `scripts/install` from the source: it builds for the `nu` on PATH",
            minor(built_for),
            self.version
        ))
    }

    pub fn register(&self, plugin: &Path) -> Result<(), String> {
        if let Some(folder) = self.registry.parent() {
            std::fs::create_dir_all(folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        }
        let code = "plugin add --plugin-config $env.REGISTRY $env.PLUGIN";
        run(code, &[("REGISTRY", &self.registry), ("PLUGIN", plugin)]).map(drop)
    }

    /// Gives false if the plugin was not registered.
    pub fn unregister(&self) -> Result<bool, String> {
        if !self.registry.exists() {
            return Ok(false);
        }
        let code = "if agent in (plugin list --registry --plugin-config $env.REGISTRY).name {
            plugin rm --plugin-config $env.REGISTRY agent; print removed
        }";
        Ok(run(code, &[("REGISTRY", &self.registry)])?.contains("removed"))
    }
}

fn minor(version: &str) -> String {
    version.split('.').take(2).collect::<Vec<_>>().join(".")
}

/// Paths go in as variables, so that they are never read as code.
fn run(code: &str, paths: &[(&str, &Path)]) -> Result<String, String> {
    let mut nu = Command::new("nu");
    nu.args(["--no-config-file", "--no-std-lib", "-c", code]).envs(paths.iter().copied()).stdin(Stdio::null());
    let output = nu.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => "there is no `nu` on PATH. Install Nushell, or add its folder to PATH".to_owned(),
        _ => format!("cannot run `nu`: {error}"),
    })?;
    if !output.status.success() {
        return Err(format!("`nu` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
