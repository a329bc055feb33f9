use std::hash::{DefaultHasher, Hash, Hasher};

use nu_protocol::{PipelineData, PipelineMetadata, Value};
use serde::{Deserialize, Serialize};

use crate::plugin::shell::Shell;

/// The key in a pipeline's metadata, which `nu/agent/display.nu` looks for.
const TAG: &str = "agent_view";

/// How a result is displayed.
#[derive(Clone, Serialize, Deserialize)]
pub enum View {
    Table(Table),
    /// A line for each row as it comes, as Nushell's `table` holds a row back until another follows.
    /// The last of these columns is the text, and the others are its label.
    Lines(Vec<String>),
    /// A record, without its empty fields.
    FilledFields,
    /// The digest tells the text from what a later command, such as `to json`, made of it.
    Markdown {
        digest: u64,
    },
    Diff {
        digest: u64,
    },
    /// Text that its command has shown already.
    Shown {
        digest: u64,
    },
}

/// Columns are shown in this order, for as long as there is room: `lead`, any that the user added, and `rest`.
/// A row need not have them all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table {
    /// What the user came for.
    pub lead: Vec<String>,
    pub rest: Vec<String>,
    /// The columns for [`View::Lines`], under `--follow`.
    pub line: Vec<String>,
    /// A column that is no use cut short, so a cell that was is repeated whole under the table.
    pub whole: Option<String>,
    /// The columns that are added up under the table.
    pub total: Vec<String>,
}

impl View {
    pub fn table(lead: &[&str], rest: &[&str]) -> Self {
        Self::Table(Table { lead: owned(lead), rest: owned(rest), ..Table::default() })
    }

    pub fn followed_as(self, line: &[&str]) -> Self {
        match self {
            Self::Table(table) => Self::Table(Table { line: owned(line), ..table }),
            other => other,
        }
    }

    pub fn with_total(self, columns: &[&str]) -> Self {
        match self {
            Self::Table(table) => Self::Table(Table { total: owned(columns), ..table }),
            other => other,
        }
    }

    pub fn keeping_whole(self, column: &str) -> Self {
        match self {
            Self::Table(table) => Self::Table(Table { whole: Some(column.to_owned()), ..table }),
            other => other,
        }
    }

    /// Takes the tag off a pipeline.
    pub(super) fn take_from(data: &mut PipelineData) -> Option<Self> {
        let tag = data.metadata_mut()?.custom.remove(TAG)?;
        serde_json::from_str(tag.as_str().ok()?).ok()
    }
}

fn owned(columns: &[&str]) -> Vec<String> {
    columns.iter().map(|column| (*column).to_owned()).collect()
}

/// Tags a result, if there is a terminal that it could reach.
pub fn tagged(shell: &Shell, view: &View, mut data: PipelineData) -> PipelineData {
    let Some(tag) = serde_json::to_string(view).ok().filter(|_| shell.writes_to_terminal()) else { return data };
    let mut metadata: PipelineMetadata = data.take_metadata().unwrap_or_default();
    metadata.custom.insert(TAG, Value::string(tag, shell.head));
    data.set_metadata(Some(metadata))
}

/// The exact string, which is rendered if it is displayed.
pub fn markdown(shell: &Shell, text: String) -> PipelineData {
    let view = View::Markdown { digest: digest(text.as_bytes()) };
    tagged(shell, &view, PipelineData::value(Value::string(text, shell.head), None))
}

/// The exact patch, which is coloured if it is displayed. It is binary only if it is not UTF-8.
pub fn diff(shell: &Shell, patch: Vec<u8>) -> PipelineData {
    let view = View::Diff { digest: digest(&patch) };
    let value = String::from_utf8(patch)
        .map_or_else(|other| Value::binary(other.into_bytes(), shell.head), |text| Value::string(text, shell.head));
    tagged(shell, &view, PipelineData::value(value, None))
}

pub(super) fn digest(text: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// The result of a command that has shown its text. Where only the source said so, that is still given.
pub fn shown(shell: &Shell, text: &str) -> PipelineData {
    let (view, value) = (View::Shown { digest: digest(text.as_bytes()) }, Value::string(text, shell.head));
    if shell.is_printed { tagged(shell, &view, PipelineData::value(value, None)) } else { PipelineData::empty() }
}
