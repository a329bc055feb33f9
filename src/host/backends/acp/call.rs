use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::file_diff::{EditPlace, unified_diff};
use super::protocol::updates::{CallContent, CallUpdate, CommandExit, CommonArguments, Progress, text_of};
use crate::abi::Name;
use crate::abi::extension::TOOL_KINDS;
use crate::host::wire::clip;
use crate::presets::in_any_wording;

const MAX_RESULT_BYTES: usize = 64 << 10;
const CUT_MARK: &str = "[truncated]\n";
const MAX_ARGUMENT_BYTES: usize = 128 << 10;

/// What is known of one tool call. Agents send it in pieces, in no fixed order.
#[derive(Default)]
pub struct AcpCall {
    known: CallUpdate,
    /// Its first title, which in some agents is the tool's own name.
    first_title: Option<String>,
    content: Vec<CallContent>,
    /// Where a command runs, if that is said only in words.
    described_cwd: Option<String>,
    /// What it said of the call before that ended.
    described: String,
    terminal_output: String,
    has_new_arguments: bool,
}

impl AcpCall {
    pub fn merge(&mut self, update: CallUpdate) {
        let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        let known = &mut self.known;
        self.first_title = self.first_title.take().or_else(|| update.title.clone());
        known.title = update.title.or(known.title.take());
        known.kind = update.kind.or(known.kind.take());
        known.status = update.status.or(known.status);
        let (meta, claude) = (&mut known.meta, update.meta.claude_code);
        meta.tool_name = update.meta.tool_name.or(claude.tool_name).or(meta.tool_name.take());
        meta.claude_code.tool_response = claude.tool_response.or(meta.claude_code.tool_response.take());
        meta.terminal_exit.exit_code = update.meta.terminal_exit.exit_code.or(meta.terminal_exit.exit_code);
        meta.is_mcp |= update.meta.is_mcp;
        if !update.locations.is_empty() {
            known.locations = update.locations;
        }
        match update.content {
            Some(content) if !content.is_empty() => self.content = content,
            // What described the call is not its result.
            Some(_) if update.status.is_some_and(Progress::has_ended) => self.content.retain(CallContent::is_diff),
            _ => {}
        }
        if !known.status.is_some_and(Progress::has_ended) {
            let description = self.content.first().map(|part| text_of(&part.content)).unwrap_or_default();
            self.described_cwd = in_any_wording(|agent| agent.cwd_in(&description)).or(self.described_cwd.take());
            self.described = description;
        }
        self.terminal_output += &update.meta.terminal_output.data;
        // The end of a long output says how it went.
        let excess = self.terminal_output.len().saturating_sub(MAX_RESULT_BYTES - CUT_MARK.len());
        if excess > 0 {
            self.terminal_output.replace_range(..self.terminal_output.ceil_char_boundary(excess), CUT_MARK);
        }
        self.has_new_arguments = !is_empty(&update.raw_input) && update.raw_input != known.raw_input;
        if self.has_new_arguments {
            known.raw_input = update.raw_input;
        }
        if !is_empty(&update.raw_output) {
            known.raw_output = update.raw_output;
        }
    }

    pub fn status(&self) -> Progress {
        self.known.status.unwrap_or(Progress::Pending)
    }

    fn input(&self) -> &Value {
        &self.known.raw_input
    }

    pub fn common(&self) -> CommonArguments {
        CommonArguments::deserialize(self.input()).unwrap_or_default()
    }

    /// The tool that it calls on the server of lent tools. Only what an agent's program says counts, and nothing that its model chooses.
    pub fn lent_tool(&self) -> Option<String> {
        let (meta, server) = (&self.known.meta, crate::lend::SERVER);
        let name = match (&meta.tool_name, meta.is_mcp) {
            (Some(name), _) => name,
            (None, true) => {
                return self.input()["tool"].as_str().filter(|_| self.input()["server"] == server).map(str::to_owned);
            }
            (None, false) => {
                self.first_title.as_ref().filter(|_| matches!(self.known.kind.as_deref(), None | Some("other")))?
            }
        };
        let prefixed =
            [format!("mcp__{server}__"), format!("{server}_")].iter().find_map(|prefix| name.strip_prefix(prefix));
        prefixed.map(str::to_owned)
    }

    /// The plan that this call puts to the user.
    pub fn plan(&self) -> Option<String> {
        let plan = self.common().plan.unwrap_or_else(|| self.described.clone());
        Some(plan).filter(|plan| self.is_of_kind("switch_mode") && !plan.trim().is_empty())
    }

    /// Why the agent makes it.
    pub fn reason(&self) -> Option<String> {
        let is_kept_apart = self.is_command() || self.is_edit();
        let reason = self.common().description.or_else(|| in_any_wording(|agent| agent.reason_in(&self.described)));
        let reason = reason.or_else(|| self.described_cwd.is_none().then(|| self.described.clone()));
        reason.filter(|reason| is_kept_apart && !reason.trim().is_empty()).map(|reason| clip(reason.trim(), 2000))
    }

    pub fn title(&self) -> Option<&str> {
        self.known.title.as_deref()
    }

    /// The title, or else the command or the changed files that it leaves out. Codex calls every edit "Editing files",
    /// and titles `sh test.sh` as "test.sh".
    pub fn caption(&self) -> Option<String> {
        let (title, paths) = (self.title()?, self.paths());
        let changes_files = self.is_edit() && !paths.is_empty();
        let is_named = |path: &String| path.rsplit('/').next().is_some_and(|name| title.contains(name));
        Some(match self.input()["command"].as_str() {
            Some(command) if self.is_command() && !title.contains(command) => command.to_owned(),
            _ if changes_files && !paths.iter().any(is_named) => paths.join(" "),
            _ => title.to_owned(),
        })
    }

    fn is_of_kind(&self, kind: &str) -> bool {
        // Codex gives this kind to the tools of MCP servers too.
        self.known.kind.as_deref() == Some(kind) && !self.known.meta.is_mcp
    }

    pub fn is_command(&self) -> bool {
        self.is_of_kind("execute")
    }

    pub fn is_edit(&self) -> bool {
        ["edit", "delete", "move"].iter().any(|kind| self.is_of_kind(kind))
    }

    /// Whether it is a command that goes on after it is reported as complete.
    pub fn leaves_a_command_running(&self) -> bool {
        let is_detached = |line: String| {
            line.lines().any(|line| line.trim_end_matches([' ', ')']).ends_with(" &") || line.contains(" & "))
        };
        let has_task = self
            .known
            .meta
            .claude_code
            .tool_response
            .as_ref()
            .is_some_and(|response| response.background_task_id.is_some());
        let is_said = || {
            self.content.iter().any(|part| {
                in_any_wording(|agent| agent.says_background(&text_of(&part.content)).then_some(())).is_some()
            })
        };
        self.is_command()
            && (self.common().is_background || has_task || self.command().is_some_and(is_detached) || is_said())
    }

    pub fn has_arguments(&self) -> bool {
        !self.input().is_null()
    }

    /// Whether it is known what the call would do.
    pub fn is_described(&self) -> bool {
        self.has_arguments() || self.diffs().next().is_some()
    }

    /// Whether the latest update changed them.
    pub fn has_new_arguments(&self) -> bool {
        self.has_new_arguments
    }

    pub fn runs_in_background(&self) -> bool {
        self.known.meta.claude_code.tool_response.as_ref().is_some_and(|response| response.is_async)
    }

    /// Whether an update with another id is surely about this call.
    pub fn is_described_by(&self, update: &CallUpdate) -> bool {
        match self.has_arguments() && update.raw_input.as_object().is_some_and(|input| !input.is_empty()) {
            true => {
                *self.input() == update.raw_input
                    || update.raw_input["command"].is_string() && update.raw_input["command"] == self.input()["command"]
            }
            false => update.title.is_some() && update.title.as_deref() == self.title(),
        }
    }

    /// Whether an update with another id says nothing against being about this call.
    pub fn may_be(&self, update: &CallUpdate) -> bool {
        let both_have_input =
            self.has_arguments() && update.raw_input.as_object().is_some_and(|input| !input.is_empty());
        !both_have_input && (update.kind.is_none() || update.kind == self.known.kind)
    }

    /// The whole command line, if the call runs one.
    pub fn command(&self) -> Option<String> {
        match &self.input()["command"] {
            _ if !self.is_command() => None,
            Value::String(line) if self.subject().iter().skip(1).all(|rest| is_harmless(rest)) => Some(line.clone()),
            _ => Some(self.subject().join(" ")),
        }
    }

    pub fn cwd(&self) -> Option<String> {
        self.common().cwd.or_else(|| self.described_cwd.clone())
    }

    pub fn paths(&self) -> Vec<String> {
        let named = ["file_path", "filePath", "notebook_path"].into_iter().filter_map(|key| self.input()[key].as_str());
        let located = self.known.locations.iter().map(|location| location.path.as_str());
        let mut paths: Vec<String> = Vec::new();
        for path in self.diffs().map(|diff| diff.path.as_str()).chain(located).chain(named) {
            if !path.is_empty() && !paths.iter().any(|known| known == path) {
                paths.push(path.to_owned());
            }
        }
        paths
    }

    pub fn exit_code(&self) -> Option<i64> {
        if !self.is_command() {
            return None;
        }
        let raw = CommandExit::deserialize(&self.known.raw_output).unwrap_or_default();
        let stated = self.known.meta.terminal_exit.exit_code.or(raw.exit_code).or_else(|| raw.metadata?.exit_code);
        stated.or_else(|| self.exit_code_in_words())
    }

    fn exit_code_in_words(&self) -> Option<i64> {
        let mut texts = self.content.iter().map(|part| text_of(&part.content)).chain([text_of(&self.known.raw_output)]);
        let said =
            texts.find_map(|text| in_any_wording(|agent| agent.exit_code_in(&text, self.status() == Progress::Failed)));
        said.or_else(|| self.known.meta.claude_code.tool_response.as_ref()?.exit_code())
    }

    fn kind(&self) -> Option<(&'static str, &'static str)> {
        TOOL_KINDS.into_iter().find(|(kind, _)| self.is_of_kind(kind))
    }

    pub fn name(&self) -> String {
        if let Some((kind, _)) = self.kind() {
            return kind.to_owned();
        }
        // A tool of another kind must not pass for one that the user has approved ahead.
        let is_free = |name: &&str| Name::new(name).is_ok() && TOOL_KINDS.iter().all(|(kind, _)| kind != name);
        let own = [self.known.meta.tool_name.as_deref(), self.first_title.as_deref(), self.known.kind.as_deref()];
        own.into_iter().flatten().find(is_free).unwrap_or("other").to_owned()
    }

    pub fn description(&self) -> &'static str {
        self.kind().map_or("One of the agent's own tools", |(_, description)| description)
    }

    /// The arguments as they are stored.
    pub fn arguments(&self) -> Value {
        match self.input().to_string() {
            _ if self.input().is_null() => self.described_arguments(),
            json if json.len() > MAX_ARGUMENT_BYTES => json!({"truncated": clip(&json, MAX_ARGUMENT_BYTES)}),
            _ => self.input().clone(),
        }
    }

    /// For an agent that sends no arguments.
    fn described_arguments(&self) -> Value {
        match (self.title().filter(|_| self.is_command()), self.paths().as_slice()) {
            (Some(command), _) => match self.cwd() {
                Some(cwd) => json!({"command": command, "cwd": cwd}),
                None => json!({"command": command}),
            },
            (None, []) => json!({}),
            (None, [path]) => json!({"path": path}),
            (None, paths) => json!({"paths": paths}),
        }
    }

    /// What the user is asked to allow: the whole command, the files, or else all the arguments.
    pub fn subject(&self) -> Vec<String> {
        let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let paths: Vec<_> = self.diffs().map(|diff| diff.path.clone()).collect();
        if self.is_of_kind("execute")
            && let Some(mut rest) = self.input().as_object().cloned()
            && let Some(command) = rest.shift_remove("command")
        {
            // Any other argument, such as a directory, may change what the command does.
            rest.retain(|key, value| !(key == "description" || value.is_null() || *value == false));
            let command = command.as_array().cloned().unwrap_or_else(|| vec![command]);
            return command.iter().map(words).chain((!rest.is_empty()).then(|| json!(rest).to_string())).collect();
        }
        if !paths.is_empty() && self.is_of_kind("edit") {
            return paths;
        }
        let input = Some(self.input()).filter(|input| !input.is_null()).map(words);
        self.title().map(str::to_owned).into_iter().chain(input).collect()
    }

    pub fn diffs(&self) -> impl Iterator<Item = &CallContent> {
        self.content.iter().filter(|part| part.is_diff())
    }

    fn place<'a>(&self, cwd: &'a Path) -> EditPlace<'a> {
        EditPlace { cwd, is_applied: self.status() == Progress::Completed, replaces_all: self.common().replace_all }
    }

    pub fn diff(&self, cwd: &Path) -> Option<String> {
        self.diffs().map(|edit| unified_diff(edit, self.place(cwd))).reduce(|all, next| all + &next)
    }

    pub fn result(&self, cwd: &Path) -> String {
        if !self.terminal_output.is_empty() {
            return self.terminal_output.clone();
        }
        let text = |part: &CallContent| match part.is_diff() {
            true => unified_diff(part, self.place(cwd)),
            false => unfenced(&text_of(&part.content)).to_owned(),
        };
        let parts: Vec<_> = self.content.iter().map(text).filter(|text| !text.is_empty()).collect();
        let output = &self.known.raw_output;
        let said = ["formatted_output", "output", "error"].into_iter().find_map(|key| output[key].as_str());
        let text = match output {
            _ if !parts.is_empty() => parts.join("\n"),
            Value::Object(fields) if said.is_none() && fields.keys().any(|key| key != "exit_code") => {
                output.to_string()
            }
            Value::Object(_) => said.unwrap_or_default().to_owned(),
            _ => text_of(output),
        };
        clip(&text, MAX_RESULT_BYTES)
    }
}

impl Progress {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}

/// Whether a command's other arguments, as JSON, only say where it runs and for how long.
fn is_harmless(arguments: &str) -> bool {
    let keys = ["cwd", "directory", "dir_path", "workdir", "timeout"];
    serde_json::from_str::<serde_json::Map<_, _>>(arguments)
        .is_ok_and(|rest| rest.keys().all(|key| keys.contains(&key.as_str())))
}

/// Claude Code puts a tool's whole output in a code block, for an editor to show.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let (opening, rest) = text.trim_end().split_once('\n')?;
        let fence = &opening[..opening.len() - opening.trim_start_matches('`').len()];
        rest.strip_suffix(fence)?.strip_suffix('\n').filter(|inside| fence.len() >= 3 && !inside.contains(fence))
    };
    inside().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(update: Value) -> AcpCall {
        let mut call = AcpCall::default();
        call.merge(serde_json::from_value(update).unwrap());
        call
    }

    #[test]
    fn a_title_can_not_pass_for_an_approved_kind() {
        assert_eq!(call(json!({"kind": "execute", "title": "read"})).name(), "execute");
        assert_eq!(call(json!({"kind": "other", "title": "read"})).name(), "other");
        assert_eq!(call(json!({"kind": "other", "title": "todowrite"})).name(), "todowrite");
        let mcp = json!({"kind": "execute", "title": "mcp.db.drop", "_meta": {"is_mcp_tool_call": true}});
        assert_eq!(call(mcp).name(), "mcp.db.drop");
    }

    #[test]
    fn an_edit_is_captioned_with_its_files() {
        let locations = json!([{"path": "/p/a.rs"}, {"path": "/p/b.rs"}]);
        let caption = |kind, title| call(json!({"kind": kind, "title": title, "locations": locations})).caption();
        assert_eq!(caption("edit", "Editing files").unwrap(), "/p/a.rs /p/b.rs");
        assert_eq!(caption("edit", "Edit b.rs").unwrap(), "Edit b.rs");
        assert_eq!(caption("search", "Find todo").unwrap(), "Find todo");
    }

    #[test]
    fn a_command_is_captioned_whole() {
        let call = call(json!({"kind": "execute", "title": "test.sh", "rawInput": {"command": "sh test.sh"}}));
        assert_eq!(call.caption().unwrap(), "sh test.sh");
    }

    #[test]
    fn an_unknown_tool_shows_all_its_arguments() {
        let call = call(json!({"title": "Send mail", "rawInput": {"to": "a"}}));
        assert_eq!(call.subject(), ["Send mail", r#"{"to":"a"}"#]);
    }

    #[test]
    fn a_command_is_shown_with_whatever_else_shapes_it() {
        let input = json!({"command": "rm", "description": "Tidy", "is_background": false, "args": ["-r", "a"]});
        assert_eq!(call(json!({"kind": "execute", "rawInput": input})).subject(), ["rm", r#"{"args":["-r","a"]}"#]);
    }

    #[test]
    fn a_new_file_is_a_diff_from_nothing() {
        let call = call(json!({"content": [{"type": "diff", "path": "/a", "oldText": null, "newText": "x\n"}]}));
        assert_eq!(call.diff(Path::new("/")).unwrap(), "--- /dev/null\n+++ /a\n@@ -0,0 +1 @@\n+x\n");
    }
}
