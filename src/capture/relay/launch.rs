//! How the shell was started, so that the relay can start it again in the same way.
//!
//! By the time Nushell hands over to the relay, the user's config has changed the environment, and `exec` forgets the
//! arguments. So a child of the shell first reads the originals from `/proc`, and the shell passes them on as variables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, io};

use rustix::process::Pid;

const VARIABLE: &str = "NU_AGENT_LAUNCH_";
/// Linux takes 128 KB in one variable, and by default 2 MB in all.
const BYTES_PER_VARIABLE: usize = 32 * 1024;
const LARGEST: usize = 384 * 1024;

/// Flags with which Nushell shows no prompt.
const NO_PROMPT: [&str; 6] = ["-c", "--commands", "--lsp", "--mcp", "--stdin", "--testbin"];
const TAKE_A_VALUE: [&str; 18] = [
    "-e",
    "-I",
    "-m",
    "--config",
    "--config-home",
    "--env-config",
    "--error-style",
    "--execute",
    "--experimental-options",
    "--include-path",
    "--log-exclude",
    "--log-file",
    "--log-include",
    "--log-level",
    "--log-target",
    "--plugin-config",
    "--plugins",
    "--table-mode",
];

#[derive(Debug, PartialEq)]
pub struct Launch {
    program: Vec<u8>,
    /// Each one ends with a zero byte, as in `/proc`.
    arguments: Vec<u8>,
    environment: Vec<u8>,
}

impl Launch {
    pub fn of(shell: Pid) -> io::Result<Self> {
        let program = fs::read_link(format!("/proc/{shell}/exe"))?.into_os_string().into_encoded_bytes();
        let read = |file: &str| fs::read(format!("/proc/{shell}/{file}"));
        let launch = Self { program, arguments: read("cmdline")?, environment: read("environ")? };
        if launch.arguments.len() + launch.environment.len() > LARGEST {
            return Err(io::Error::other("the environment is too large to pass on"));
        }
        Ok(launch)
    }

    /// Whether the shell is on its way to a prompt. An argument that may be a script counts as one.
    pub fn shows_a_prompt(&self) -> bool {
        let mut arguments = entries(&self.arguments).skip(1).map(OsStr::to_string_lossy);
        while let Some(argument) = arguments.next() {
            let flag = match argument.split_once('=') {
                Some((flag, _)) => flag.to_owned(),
                None if argument.starts_with("--") || !argument.starts_with('-') => argument.to_string(),
                // Of joined short flags, only the last can take a value.
                None => format!("-{}", argument.chars().last().unwrap_or('-')),
            };
            if !flag.starts_with('-') || flag == "--" || flag.starts_with("--ide-") || NO_PROMPT.contains(&&*flag) {
                return false;
            }
            if !argument.contains('=') && TAKE_A_VALUE.contains(&&*flag) {
                arguments.next();
            }
        }
        true
    }

    pub fn to_variables(&self) -> impl Iterator<Item = (String, String)> {
        let parts = [("PROGRAM", &self.program), ("ARGUMENTS", &self.arguments), ("ENVIRONMENT", &self.environment)];
        parts.into_iter().flat_map(|(part, bytes)| {
            bytes.chunks(BYTES_PER_VARIABLE).enumerate().map(move |(index, chunk)| {
                let digits = chunk.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                let hex = digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect();
                (format!("{VARIABLE}{part}_{index}"), hex)
            })
        })
    }

    pub fn from_environment() -> Option<Self> {
        Self::from_variables(|name| env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let part = |part: &str| -> Option<Vec<u8>> {
            let hex: String = (0..).map_while(|index| variable(&format!("{VARIABLE}{part}_{index}"))).collect();
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
        };
        let program = part("PROGRAM").filter(|program| !program.is_empty())?;
        Some(Self { program, arguments: part("ARGUMENTS")?, environment: part("ENVIRONMENT")? })
    }

    /// The shell's name for itself, which starts with a dash in a login shell.
    pub fn name(&self) -> &OsStr {
        entries(&self.arguments).next().unwrap_or(OsStr::new("nu"))
    }

    pub fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        entries(&self.environment).filter_map(|entry| {
            let (name, value) = entry.as_bytes().split_at(memchr::memchr(b'=', entry.as_bytes())?);
            Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(OsStr::from_bytes(&self.program));
        command.arg0(self.name()).args(entries(&self.arguments).skip(1)).env_clear().envs(self.variables());
        command
    }
}

fn entries(bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    bytes.split_inclusive(|byte| *byte == 0).map(|entry| OsStr::from_bytes(entry.strip_suffix(&[0]).unwrap_or(entry)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn launch(arguments: &str) -> Launch {
        let arguments = format!("{}\0", arguments.replace(' ', "\0")).into_bytes();
        Launch { program: b"/bin/nu".to_vec(), arguments, environment: Vec::new() }
    }

    #[test]
    fn only_a_shell_with_a_prompt_counts() {
        for line in ["nu", "-nu", "nu -l", "nu -il", "nu --config a.nu -e -c", "nu --config=a.nu", "nu -le ls"] {
            assert!(launch(line).shows_a_prompt(), "{line}");
        }
        for line in ["nu -c ls", "nu -lic ls", "nu -i a.nu", "nu --commands=ls", "nu --lsp", "nu -m light a=b.nu"] {
            assert!(!launch(line).shows_a_prompt(), "{line}");
        }
    }

    #[test]
    fn any_bytes_survive_the_handover() {
        let mut original = launch("-nu -e  --login");
        original.environment = [b"A=\xff\n=\0B=".as_slice(), &[b'x'; 100_000], b"\0"].concat();
        let variables: HashMap<_, _> = original.to_variables().collect();
        let copy = Launch::from_variables(|name| variables.get(name).cloned()).unwrap();
        assert_eq!(copy.command().get_args().collect::<Vec<_>>(), ["-e", "", "--login"]);
        assert_eq!(copy.variables().next().unwrap().1.as_bytes(), b"\xff\n=");
        assert_eq!(copy, original);
    }
}
