//! A session's options, modes and models as one list, and what has to be set for a turn.

use serde_json::Value;

use super::protocol::requests::{ConfigOption, ConfigValue, Menu, OpenedSession};
use crate::abi::extension::{AgentOption, Choices, MODE, MODEL, spelled};
use crate::host::fault::{Fault, Result};

#[derive(Default)]
pub struct SessionSettings {
    settings: Vec<SessionSetting>,
    /// The values from before a turn chose others. A later turn that does not choose gets them back.
    defaults: Choices,
}

#[derive(Clone)]
pub struct SessionSetting {
    pub offered: AgentOption,
    category: Option<String>,
    pub lever: Lever,
}

/// The request that changes a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lever {
    ConfigOption,
    Mode,
    Model,
}

impl SessionSettings {
    pub fn of(opened: &OpenedSession) -> Self {
        let mut own = Self::default();
        own.update(&opened.config_options);
        for (name, menu, lever) in [(MODE, &opened.modes, Lever::Mode), (MODEL, &opened.models, Lever::Model)] {
            if own.find(name).is_none() && !menu.available.is_empty() {
                own.settings.push(SessionSetting::of_menu(name, menu, lever));
            }
        }
        own
    }

    pub fn update(&mut self, options: &[ConfigOption]) {
        if !options.is_empty() {
            self.settings.retain(|setting| setting.lever != Lever::ConfigOption);
            self.settings.splice(..0, options.iter().map(SessionSetting::of_option));
        }
    }

    pub fn note_mode(&mut self, mode: &Value) {
        self.note(MODE, mode);
    }

    pub fn note(&mut self, name: &str, value: &Value) {
        if let Some(position) = self.position(name) {
            self.settings[position].offered.value = value.clone();
        }
    }

    /// Agents have different ids for the same thing, and the same category.
    fn position(&self, name: &str) -> Option<usize> {
        let category = if name == "effort" { "thought_level" } else { name };
        let by_id = self.settings.iter().position(|setting| setting.offered.option == name);
        by_id.or_else(|| self.settings.iter().position(|setting| setting.category.as_deref() == Some(category)))
    }

    pub fn find(&self, name: &str) -> Option<&AgentOption> {
        self.position(name).map(|position| &self.settings[position].offered)
    }

    /// The value that it has if no turn chooses one.
    pub fn own_value(&self, name: &str) -> Option<Value> {
        self.find(name).map(|offered| self.defaults.get(&offered.option).unwrap_or(&offered.value).clone())
    }

    pub fn offers(&self, name: &str, value: &str) -> bool {
        self.find(name).is_some_and(|offered| offered.choices.iter().any(|choice| choice == value))
    }

    pub fn offered(&self) -> Vec<AgentOption> {
        self.settings.iter().map(|setting| setting.offered.clone()).collect()
    }

    /// What earlier turns changed and these choices leave out, with the values to go back to.
    pub fn take_outdated(&mut self, choices: &Choices) -> Choices {
        let chosen: Vec<String> = choices.keys().filter_map(|name| Some(self.find(name)?.option.clone())).collect();
        let (kept, outdated) = std::mem::take(&mut self.defaults).into_iter().partition(|(id, _)| chosen.contains(id));
        self.defaults = kept;
        outdated
    }

    pub fn keep_default(&mut self, setting: &SessionSetting) {
        self.defaults.entry(&setting.offered.option).or_insert_with(|| setting.offered.value.clone());
    }

    /// The setting to change and the value as the agent spells it, unless it has that value already.
    pub fn change(&self, name: &str, wanted: &Value) -> Result<Option<(SessionSetting, Value)>> {
        let Some(setting) = self.position(name).map(|position| &self.settings[position]) else {
            let names: Vec<&str> = self.settings.iter().map(|setting| setting.offered.option.as_str()).collect();
            let help = if names.is_empty() {
                "It offers none.".to_owned()
            } else {
                format!("It offers {}.", names.join(", "))
            };
            return Err(Fault::invalid(format!("the agent has no option `{name}`")).help(help));
        };
        let switch = wanted.as_bool().map(|is_on| if is_on { "on" } else { "off" });
        let is_wanted = |value: &Value| spelled(value) == spelled(wanted) || switch.is_some_and(|word| value == word);
        if is_wanted(&setting.offered.value) {
            return Ok(None);
        }
        let choices = &setting.offered.choices;
        let value = choices.iter().find(|choice| is_wanted(choice)).ok_or_else(|| {
            let choices: Vec<String> = choices.iter().map(spelled).collect();
            Fault::invalid(format!("the agent has no {name} `{}`", spelled(wanted)))
                .help(format!("It offers {}.", choices.join(", ")))
        })?;
        Ok(Some((setting.clone(), value.clone())))
    }

    pub fn setting(&self, id: &str) -> Option<SessionSetting> {
        self.position(id).map(|position| self.settings[position].clone())
    }
}

impl SessionSetting {
    fn of_option(option: &ConfigOption) -> Self {
        let values = |entry: &ConfigValue| match entry.value {
            Value::Null => entry.options.iter().map(|grouped| grouped.value.clone()).collect(),
            _ => vec![entry.value.clone()],
        };
        let choices = match option.current_value {
            Value::Bool(_) => vec![true.into(), false.into()],
            _ => option.options.iter().flat_map(values).collect(),
        };
        let offered = AgentOption { option: option.id.clone(), value: option.current_value.clone(), choices };
        Self { offered, category: option.category.clone(), lever: Lever::ConfigOption }
    }

    fn of_menu(name: &str, menu: &Menu, lever: Lever) -> Self {
        let choices = menu.available.iter().map(|item| item.id.clone()).collect();
        Self {
            offered: AgentOption { option: name.to_owned(), value: menu.current.clone(), choices },
            category: None,
            lever,
        }
    }
}
