//! The token by which a shell's hook and the plugin know a relay: a secret for its marks, and then its socket's path.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Holds the token in a relayed shell. Programs in other terminals inherit it, so it proves nothing.
pub const RELAY_VARIABLE: &str = "NU_AGENT_RELAY";
/// Holds the id of a shell that is known to be relayed, which Nushell can check without starting a process.
pub const SHELL_VARIABLE: &str = "NU_AGENT_RELAY_SHELL";

const SECRET_DIGITS: usize = 32;

pub fn new(folder: &Path) -> io::Result<String> {
    let mut secret = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut secret)?;
    Ok(format!("{:0SECRET_DIGITS$x}{}", u128::from_ne_bytes(secret), folder.join("relay").display()))
}

pub fn socket_of(token: &str) -> &Path {
    Path::new(token.get(SECRET_DIGITS..).unwrap_or_default())
}
