//! How the shell was started, so that the relay can start it again in the same way.
//!
//! By the time Nushell hands over to the relay, the user's config has changed the environment, and `exec` forgets the
//! arguments. So a child of the shell first asks the system for the originals, and the shell passes them on as variables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use crate::sys::process::{arguments_and_environment, program_of};

const VARIABLE: &str = "NU_AGENT_LAUNCH_";
/// Linux takes 128 KB in one variable, and by default 2 MB in all.
const BYTES_PER_VARIABLE: usize = 32 * 1024;
const LARGEST: usize = 384 * 1024;

#[derive(Debug, PartialEq)]
pub struct Launch {
    program: Vec<u8>,
    /// Each one ends with a zero byte.
    arguments: Vec<u8>,
    environment: Vec<u8>,
    /// Where the shell was before its config ran. It is empty if that is not known.
    directory: Vec<u8>,
}

impl Launch {
    /// `first_directory` is the line in which Nushell noted it: `"PWD"="/home/ann"`.
    pub fn of(shell: u32, first_directory: &str) -> io::Result<Self> {
        let (arguments, environment) = arguments_and_environment(shell)?;
        let program = program_of(shell)?.into_os_string().into_encoded_bytes();
        let directory =
            first_directory.strip_prefix(r#""PWD"="#).and_then(|path| serde_json::from_str::<String>(path).ok());
        let launch = Self { program, arguments, environment, directory: directory.unwrap_or_default().into() };
        if launch.arguments.len() + launch.environment.len() > LARGEST {
            return Err(io::Error::other("the environment is too large to pass on"));
        }
        Ok(launch)
    }

    /// A shell that a terminal starts through the relay, with the relay's own environment.
    pub fn direct(program: &OsStr, arguments: &[OsString]) -> Self {
        let listed = |words: Vec<Vec<u8>>| words.into_iter().flat_map(|word| word.into_iter().chain([0])).collect();
        let words = std::iter::once(program).chain(arguments.iter().map(OsString::as_os_str));
        let variables = env::vars_os().map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat());
        Self {
            program: program.as_bytes().to_vec(),
            arguments: listed(words.map(|word| word.as_bytes().to_vec()).collect()),
            environment: listed(variables.collect()),
            directory: Vec::new(),
        }
    }

    /// Whether any argument could be `-i`, with which `$nu.is-interactive` does not promise a prompt.
    pub fn may_force_interactive(&self) -> bool {
        entries(&self.arguments).skip(1).any(|argument| match argument.as_bytes() {
            [b'-', b'-', long @ ..] => long.starts_with(b"interactive"),
            [b'-', letters @ ..] => letters.contains(&b'i'),
            _ => false,
        })
    }

    pub fn to_variables(&self) -> impl Iterator<Item = (String, String)> {
        let parts = [
            ("PROGRAM", &self.program),
            ("ARGUMENTS", &self.arguments),
            ("ENVIRONMENT", &self.environment),
            ("DIRECTORY", &self.directory),
        ];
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
        Some(Self {
            program,
            arguments: part("ARGUMENTS")?,
            environment: part("ENVIRONMENT")?,
            directory: part("DIRECTORY")?,
        })
    }

    /// The shell's name for itself, which starts with a dash in a login shell.
    fn name(&self) -> &OsStr {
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
        let directory = Path::new(OsStr::from_bytes(&self.directory));
        if directory.is_dir() {
            command.current_dir(directory);
        }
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
        Launch { program: b"/bin/nu".to_vec(), arguments, environment: Vec::new(), directory: b"/tmp".to_vec() }
    }

    #[test]
    fn the_flag_that_forces_interactive_is_found_in_any_spelling() {
        for line in ["nu", "-nu", "nu -l", "nu --login --config init.nu", "nu -le ls"] {
            assert!(!launch(line).may_force_interactive(), "{line}");
        }
        for line in ["nu -i a.nu", "nu -lic ls", "nu -l --interactive -c ls"] {
            assert!(launch(line).may_force_interactive(), "{line}");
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
