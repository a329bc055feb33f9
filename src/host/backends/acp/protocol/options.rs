//! What a session lets its client choose: config options, and the older modes and models.

use serde_json::Value;

use crate::jsonl::tolerant;

tolerant! {
    struct ConfigOption {
        id: String,
        category: Option<String>,
        current_value: Value,
        options: Vec<ConfigValue>,
    }

    /// A value, or a group of them.
    struct ConfigValue {
        value: Value,
        options: Vec<ConfigValue>,
    }

    struct ConfigOptions {
        config_options: Vec<ConfigOption>,
    }

    /// A session's modes, or its models.
    struct Menu {
        #[serde(rename = "currentModeId", alias = "currentModelId")]
        current: Value,
        #[serde(rename = "availableModes", alias = "availableModels")]
        available: Vec<MenuItem>,
    }

    struct MenuItem {
        #[serde(alias = "modelId")]
        id: Value,
    }
}
