use serde::{Deserialize, Serialize};

use super::extension::SendOptions;
use super::name::Name;

/// A v1 request: one line on a connection of its own. `Approve` follows a `Send` on the same one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Send(Box<SendRequest>),
    /// Many prompts that know nothing of each other, as one run whose `input` describes them. Only the local host takes it.
    Rows(Box<SendRequest>),
    Resume {
        #[serde(default = "Name::default_session")]
        session: Name,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Name>,
    },
    Cancel {
        id: Name,
    },
    Ping,
    Approve {
        run: String,
        id: String,
        #[serde(flatten)]
        answer: UserAnswer,
    },
    /// Adds a message to a run that is going. Only the local host takes it.
    Steer {
        id: Name,
        input: String,
    },
    /// A run's frames from its start, and its approvals. Only the local host takes it.
    Watch {
        id: Name,
    },
}

/// To a request for approval, or to a question. Only the local host takes more than the decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserAnswer {
    /// A question is answered with `allow_once`, and declined with `deny`.
    pub decision: Decision,
    /// The user's own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The labels of those that were picked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// Nobody could be asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unattended: bool,
}

impl UserAnswer {
    pub fn allowing() -> Self {
        Self { decision: Decision::AllowOnce, ..Self::default() }
    }

    pub fn of_nobody() -> Self {
        Self { unattended: true, ..Self::default() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SendRequest {
    pub id: Name,
    #[serde(default = "Name::default_session")]
    pub session: Name,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub input: String,
    /// Only for an agent that announces the extension.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ext: Option<SendOptions>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Private,
    Shared,
    Temp,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Private, Self::Shared, Self::Temp];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Shared => "shared",
            Self::Temp => "temp",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    AllowOnce,
    #[default]
    Deny,
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the request is {0} bytes, and the limit is 1 MiB")]
    TooLarge(usize),
    #[error("the prompt holds a NUL character")]
    Nul,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Request {
    /// The line to write. A server's refusal names no cause, so what it would refuse fails here.
    pub fn encode(&self) -> Result<Vec<u8>, RequestError> {
        if matches!(self, Self::Send(send) if send.input.contains('\0')) {
            return Err(RequestError::Nul);
        }
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        if line.len() > MAX_REQUEST_BYTES {
            return Err(RequestError::TooLarge(line.len()));
        }
        if let Self::Send(send) = self {
            for image in send.ext.iter().flat_map(|options| &options.images) {
                line.extend(image.base64.as_bytes());
                line.push(b'\n');
            }
        }
        Ok(line)
    }
}

/// Checks a `cwd` field, and says which rule it breaks.
pub fn check_cwd(cwd: &str) -> Result<(), &'static str> {
    let Some(rest) = cwd.strip_prefix('/') else {
        return Err("it must be an absolute path");
    };
    if cwd.chars().any(char::is_control) {
        Err("it may not hold control characters")
    } else if !rest.is_empty() && rest.split('/').any(|part| matches!(part, "" | "." | "..")) {
        Err("it may not hold `.`, `..`, `//` or a trailing slash")
    } else {
        Ok(())
    }
}

/// The longest request line that a server reads, with its newline.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// The longest `input` that CortexFS can pass to its agent, as one exec argument.
pub const MAX_CORTEXFS_INPUT_BYTES: usize = 131_071;

/// The largest control or index file. The runtime treats a bigger one as unreadable.
pub const MAX_CONTROL_BYTES: usize = 64 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_has_exactly_four_keys() {
        let request = Request::Approve { run: "r".into(), id: "c".into(), answer: UserAnswer::allowing() };
        let line = b"{\"op\":\"approve\",\"run\":\"r\",\"id\":\"c\",\"decision\":\"allow_once\"}\n";
        assert_eq!(request.encode().unwrap(), line);
    }

    #[test]
    fn cwd_follows_the_abi_rule() {
        for good in ["/", "/a", "/a b/..c"] {
            assert_eq!(check_cwd(good), Ok(()));
        }
        for bad in ["", "a", "/a/", "//a", "/a/../b", "/.", "/a\nb"] {
            assert!(check_cwd(bad).is_err(), "{bad}");
        }
    }
}
