//! Namespaces of a test's own.

use std::process::Command;

use crate::support::Sandbox;

/// `unshare` with these flags, for the caller to add a program to. On a machine that allows none, it says so.
pub fn unshare(sandbox: &Sandbox, flags: &[&str]) -> Option<Command> {
    let command = || {
        let mut command = sandbox.command("unshare");
        command.arg("--map-root-user").args(flags);
        command
    };
    if !command().arg("true").status().is_ok_and(|status| status.success()) {
        eprintln!("not run: this machine allows no user namespaces");
        return None;
    }
    Some(command())
}
