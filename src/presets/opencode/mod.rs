//! opencode. It has no mode that asks, so it is given permission rules. Of those, the last that matches holds.

mod history;

use std::path::Path;

use serde_json::{Map, Value, json};

use super::trust::{Acting, SettingsFile, project_values};
use super::{CodingAgent, Launch, Preset, Serves};
use crate::abi::Name;
use crate::abi::extension::Access;
use crate::history::programs::format::{Format, Variables};

pub const PRESET: Preset = Preset {
    name: "opencode",
    title: "opencode",
    program: Some(("opencode", "npm install -g opencode-ai")),
    serves: Serves::Coding(&Opencode),
};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const ADVISOR: &str = "advice";

struct Opencode;

impl Opencode {
    /// Its settings from all their files, as it reads them itself.
    fn settings(&self, launch: &Launch) -> Result<Value, String> {
        let printed = launch.run(self.arguments(), &["debug", "config"])?;
        serde_json::from_str(&printed[printed.find('{').unwrap_or(0)..])
            .map_err(|error| format!("its settings can't be read: {error}"))
    }
}

/// The patterns and actions that these `permission` settings give a tool, in their order.
fn rules<'a>(permissions: impl IntoIterator<Item = &'a Value>, tool: &str) -> Vec<(String, String)> {
    let as_map =
        |value: &Value| value.as_object().cloned().unwrap_or_else(|| Map::from_iter([("*".to_owned(), value.clone())]));
    let is_meant = |name: &str| nu_glob::Pattern::new(name).is_ok_and(|pattern| pattern.matches(tool));
    let for_tool = permissions.into_iter().flat_map(as_map).filter(|(name, _)| is_meant(name));
    for_tool
        .flat_map(|(_, rule)| as_map(&rule))
        .filter_map(|(pattern, action)| Some((pattern, action.as_str()?.to_owned())))
        .collect()
}

fn in_order(rules: impl IntoIterator<Item = (String, String)>) -> Value {
    let mut ordered = Map::new();
    for (pattern, action) in rules {
        ordered.shift_remove(&pattern);
        ordered.insert(pattern, action.into());
    }
    ordered.into()
}

impl CodingAgent for Opencode {
    fn arguments(&self) -> &'static [&'static str] {
        &["acp"]
    }

    fn greets_as(&self) -> &'static str {
        "opencode"
    }

    fn careful_modes(&self) -> &'static [&'static str] {
        &[]
    }

    fn prepare(&self, launch: &mut Launch) -> Result<(), String> {
        // It also serves HTTP on loopback, to any user who needs no password.
        let password = || format!("{}{}", Name::fresh_run(), Name::fresh_run());
        launch.env.entry("OPENCODE_SERVER_PASSWORD".to_owned()).or_insert_with(password);
        launch.merge_into(CONFIG, json!({"agent": {"title": {"disable": true}}}));
        Ok(())
    }

    /// Each of its agents keeps the rules that it has, with `ask` in the place of `allow`.
    fn make_ask(&self, launch: &mut Launch) -> Result<(), String> {
        let settings = self.settings(launch)?;
        let own = settings["agent"].as_object().into_iter().flatten().filter(|(_, agent)| agent["disable"] != true);
        for name in own.map(|(name, _)| name.as_str()).chain(["build", "plan"]) {
            // A sub-agent's request never reaches the client, and hangs the turn.
            let mut permission = json!({"task*": "deny"});
            for tool in ["edit", "bash", "webfetch"] {
                let usual = (name != "plan" || tool != "edit").then(|| ("*".to_owned(), "allow".to_owned()));
                let given = rules([&settings["permission"], &settings["agent"][name]["permission"]], tool);
                let asking =
                    usual.into_iter().chain(given).map(|(pattern, action)| (pattern, action.replace("allow", "ask")));
                // Under the tool's own name, these would be merged into the user's rules, and lose their order.
                permission[format!("{tool}*")] = in_order(asking);
            }
            launch.merge_into(CONFIG, json!({"agent": {name: {"permission": permission}}}));
        }
        Ok(())
    }

    fn restrain(&self, launch: &mut Launch, access: Access) -> Result<(), String> {
        let database = launch.own_folder.path().join("advice.db").display().to_string();
        for (name, value) in
            [("OPENCODE_DISABLE_PROJECT_CONFIG", "1"), ("OPENCODE_PURE", "1"), ("OPENCODE_DB", &database)]
        {
            launch.set(name, value);
        }
        let (settings, of_project) = (self.settings(launch)?, project_values(self, &launch.cwd, "permission"));
        let mut permission = json!({"*": "deny"});
        for tool in ["read", "grep", "glob", "list"].into_iter().filter(|_| access == Access::Reading) {
            let usual = [("*", "allow"), ("*.env", "deny"), ("*.env.*", "deny")]
                .map(|(pattern, action)| (pattern.to_owned(), action.to_owned()));
            let denied = rules(of_project.iter().chain([&settings["permission"]]), tool)
                .into_iter()
                .filter(|(_, action)| action == "deny");
            permission[tool] = in_order(usual.into_iter().chain(denied));
        }
        let servers = settings["mcp"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| (name.clone(), json!({"enabled": false})));
        let restraint = json!({
            "agent": {ADVISOR: {"mode": "primary", "permission": permission}},
            "default_agent": ADVISOR,
            "mcp": Map::from_iter(servers),
            "lsp": false,
            "formatter": false,
            "snapshot": false,
            "share": "disabled",
        });
        launch.merge_into(CONFIG, restraint);
        if access == Access::TextOnly {
            launch.merge_into(
                CONFIG,
                json!({"agent": {ADVISOR: {"prompt": super::TEXT_ONLY_SYSTEM}, "title": {"disable": true}}}),
            );
        }
        Ok(())
    }

    fn model_in<'a>(&self, option: &'a str) -> &'a str {
        option.split_once('/').map_or(option, |(_provider, model)| model)
    }

    fn tells_only_its_history(&self) -> bool {
        true
    }

    fn forget(&self, launch: &Launch, session: &str) {
        if launch.env.get("OPENCODE_DB").is_none_or(|database| !Path::new(database).starts_with(&*launch.own_folder)) {
            let _ = launch.run(self.arguments(), &["session", "delete", session]);
        }
    }

    fn own_settings(&self, env: &crate::abi::extension::Env) -> std::path::PathBuf {
        let file = super::launch::folder(env, "XDG_CONFIG_HOME", ".config").join("opencode/opencode.json");
        if file.exists() { file } else { file.with_extension("jsonc") }
    }

    fn project_settings(&self) -> &'static [SettingsFile] {
        const ACTING: Acting = Acting::Settings(&[
            "mcp",
            "plugin",
            "permission",
            "tools",
            "agent.*.permission",
            "agent.*.tools",
            "formatter",
            "lsp",
            "provider",
            "experimental.hook",
        ]);
        &[
            SettingsFile("opencode.json*", ACTING),
            SettingsFile(".opencode/opencode.json*", ACTING),
            SettingsFile(".opencode/plugin*/*.[jt]s", Acting::Whole),
            SettingsFile(".opencode/tool*/*.[jt]s", Acting::Whole),
            SettingsFile(".opencode/agent*/**/*.md", Acting::FrontMatter(&["permission"])),
        ]
    }

    fn resolves_itself(&self, variable: &str) -> bool {
        variable == "OPENCODE_DB"
    }

    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>> {
        history::open(variables)
    }

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Sign in with `{program} auth login`.")
    }
}
