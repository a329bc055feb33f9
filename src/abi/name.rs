use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The name of an agent, session, tool, child or run. It is always safe as one path component.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name has 1 to 64 characters")]
    Length,
    #[error("a name starts with a letter or digit, and holds only letters, digits and . _ + -")]
    Characters,
    #[error("a name does not end in .d or .sock")]
    Suffix,
    #[error("`index` is reserved for the session index")]
    Reserved,
}

impl Name {
    pub fn new(text: &str) -> Result<Self, NameError> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
        if text.is_empty() || text.len() > 64 {
            Err(NameError::Length)
        } else if !text.as_bytes()[0].is_ascii_alphanumeric() || !text.bytes().all(allowed) {
            Err(NameError::Characters)
        } else if text.ends_with(".d") || text.ends_with(".sock") {
            Err(NameError::Suffix)
        } else {
            Ok(Self(text.to_owned()))
        }
    }

    /// The runtime accepts a session called `index`, and then writes it over its own index.
    pub fn session(text: &str) -> Result<Self, NameError> {
        if text == super::file::INDEX { Err(NameError::Reserved) } else { Self::new(text) }
    }

    pub fn default_session() -> Self {
        Self("default".to_owned())
    }

    /// A request id that no other request has had.
    pub fn fresh_run() -> Self {
        Self(format!("run-{:012x}", random() >> 16))
    }

    pub fn fresh_call() -> Self {
        Self(format!("call-{:012x}", random() >> 16))
    }

    /// An unused session name. Such names sort by age.
    pub fn fresh_session() -> Self {
        let now = chrono::Local::now().format("%Y%m%d-%H%M%S");
        Self(format!("{now}-{:06x}", random() >> 40))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

impl TryFrom<String> for Name {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        Self::new(&text)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_abi_rule() {
        for good in ["a", "0", "A.b_c+d-e", "a..b", &"x".repeat(64)] {
            assert!(Name::new(good).is_ok(), "{good}");
        }
        for bad in ["", "..", ".a", "-a", "a/b", "a b", "é", "a\n", "a.d", "a.sock", &"x".repeat(65)] {
            assert!(Name::new(bad).is_err(), "{bad}");
        }
        assert_eq!(Name::session("index"), Err(NameError::Reserved));
    }

    #[test]
    fn fresh_names_are_valid_and_distinct() {
        assert!(Name::session(&Name::fresh_session()).is_ok());
        assert!(Name::new(&Name::fresh_run()).is_ok());
        assert_ne!(Name::fresh_run(), Name::fresh_run());
    }
}
