//! Nushell's answers to what fixes ask.

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Value};

use crate::app::fixes::Interpreter;
use crate::line::Language;
use crate::plugin::language::LiveLanguage;
use crate::plugin::shell::Shell;

impl Interpreter for Shell {
    /// `nu-check` parses its input and runs none of it.
    fn parses(&self, code: &str) -> bool {
        let code = PipelineData::value(Value::string(code, self.head), None);
        let verdict = self.call("nu-check", EvaluatedCall::new(self.head), code);
        verdict.is_ok_and(|verdict| verdict.into_value(self.head).is_ok_and(|value| value.is_true()))
    }

    fn declares(&self, name: &str) -> bool {
        self.engine.find_decl(name).is_ok_and(|found| found.is_some())
    }

    fn language(&self) -> Box<dyn Language + '_> {
        Box::new(LiveLanguage::of(self))
    }

    fn aliases(&self) -> Vec<(String, String)> {
        let listed =
            self.call("scope aliases", EvaluatedCall::new(self.head), PipelineData::empty()).into_iter().flatten();
        let text = |row: &Value, column| row.get_data_by_key(column)?.into_string().ok();
        listed.filter_map(|row| text(&row, "name").zip(text(&row, "expansion"))).collect()
    }

    fn help_page(&self, command: &str) -> Option<String> {
        let call = EvaluatedCall::new(self.head).with_positional(Value::string(command, self.head));
        self.call("help", call, PipelineData::empty()).ok()?.into_value(self.head).ok()?.into_string().ok()
    }

    fn text_variables(&self) -> Vec<(String, String)> {
        let variables = self.engine.get_env_vars().unwrap_or_default().into_iter();
        variables.filter_map(|(name, value)| Some((name, value.into_string().ok()?))).collect()
    }
}
