use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use crate::app::failure::state::chosen_failure;
use crate::app::fixes::Interpreter;
use crate::app::{Caller, Result, error};
use crate::plugin::command::Command;
use crate::plugin::language::LiveLanguage;
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::suggestion::Language;
use crate::terminal::typed_ahead::place_unseen;
use crate::text::one_line;

pub struct Fix;

impl Command for Fix {
    const NAME: &str = "agent fix";
    const DESCRIPTION: &str = "Put the fix for a failed command on the command line. It is never run for you.";
    const DETAILS: &str =
        "The fix comes from local rules, or from `agent analyze`. With no terminal, it is returned as a string.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Take the fix for the last failure", "agent fix"),
        ("Take an earlier one", "agent fix (agent failures | where fix != null | first).id"),
    ];

    fn signature(base: Signature) -> Signature {
        base.optional("id", SyntaxShape::Int, "A row of `agent failures`. Default: the last failure.")
            .input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let failure = chosen_failure(shell, shell.args.given("id")?.as_ref())?;
        let Some(fix) = failure.fix else {
            let next_step = match failure.analysis {
                Some(_) => "Its analysis proposed no command that is safe to offer and parses as Nushell.",
                None => "`agent analyze` asks an agent for one.",
            };
            let what = format!("There is no fix for `{}`", one_line(&failure.command, 60));
            return Err(error(what, "nothing to offer", shell.args.span_of("id"), next_step));
        };
        if !shell.has_terminal() {
            return Ok(PipelineData::value(values::text(Some(fix), shell.head), None));
        }
        place_unseen(shell, &crate::text::scrub(fix)).map(|()| PipelineData::empty())
    }
}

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

    fn is_users(&self, name: &str) -> bool {
        let which = || {
            let call = EvaluatedCall::new(self.head).with_positional(Value::string(name, self.head));
            self.call("which", call, PipelineData::empty()).into_iter().flatten()
        };
        let is_defined = |kind: Value| matches!(kind.as_str(), Ok("alias" | "custom"));
        self.declares(name) && which().any(|row| row.get_data_by_key("type").is_some_and(is_defined))
    }

    fn uses_trash(&self) -> bool {
        self.engine.get_config().is_ok_and(|config| config.rm.always_trash)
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
