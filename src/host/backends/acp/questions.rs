//! An agent's forms, as one question for each field.

use serde_json::{Map, Value, json};

use super::process::AgentProcess;
use super::protocol::updates::{FormField, FormParams};
use crate::abi::extension::{Access, spelled};
use crate::abi::{Asking, Choice, Decision, Event, Question, UserAnswer};
use crate::host::asking::Ticket;
use crate::host::fault::Result;
use crate::host::turn::HostTurn;

/// What agents add to a field's name for a second one, which takes the user's own words.
const WORDS_SUFFIXES: [&str; 2] = ["_custom", "_note"];
/// The choice that stands for those words, where a field must have one.
const OTHER: &str = "None of the above";

pub struct Questions<'a> {
    process: &'a AgentProcess,
    forms: Vec<OpenForm>,
}

struct OpenForm {
    request: Value,

    open: Vec<(Ticket, AskedField)>,
    /// `None` until something has been answered.
    content: Option<Map<String, Value>>,
}

struct AskedField {
    /// `None` for a form that only wants a yes.
    name: Option<String>,
    field: FormField,
    words_field: Option<String>,
    /// The value of each choice, by its label.
    values: Vec<(String, Value)>,
    question: Question,
}

impl<'a> Questions<'a> {
    pub fn new(process: &'a AgentProcess) -> Self {
        Self { process, forms: Vec::new() }
    }

    pub fn ask(&mut self, turn: &mut HostTurn, request: Value, params: &FormParams) -> Result<()> {
        if turn.options.access != Access::Full || !turn.options.takes_questions {
            self.process.fill_in(&request, "decline", None);
            return Ok(());
        }
        let mut form = OpenForm { request, open: Vec::new(), content: None };
        let id = params.tool_call_id.clone().unwrap_or_else(|| spelled(&form.request));
        let asked = turn.end_message().and_then(|()| {
            fields_of(params).into_iter().zip(1..).try_for_each(|(mut asked, number)| {
                asked.question.id = format!("{id}#{number}");
                turn.ask(Asking::Question(asked.question.clone().into())).map(|ticket| form.open.push((ticket, asked)))
            })
        });
        self.forms.push(form);
        asked
    }

    pub fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.forms.iter().flat_map(|form| &form.open).map(|(ticket, _)| *ticket)
    }

    pub fn take_answer(&mut self, turn: &HostTurn, ticket: Ticket, answer: &UserAnswer) -> Result<()> {
        for form in &mut self.forms {
            let Some((_, asked)) = form.open.extract_if(.., |(open, _)| *open == ticket).next() else { continue };
            let filled = asked.filled(answer);
            let said = answer.choices.iter().chain(&answer.message).cloned().collect::<Vec<_>>().join(", ");
            let text = filled.is_some().then(|| if asked.question.secret { "(hidden)".to_owned() } else { said });
            turn.record(&Event::Answer { id: asked.question.id, text })?;
            filled.into_iter().for_each(|filled| form.content.get_or_insert_default().extend(filled));
        }
        for form in self.forms.extract_if(.., |form| form.open.is_empty()) {
            self.process.fill_in(
                &form.request,
                if form.content.is_some() { "accept" } else { "decline" },
                form.content,
            );
        }
        Ok(())
    }

    /// Gives up the form of one request, or all of them.
    pub fn withdraw(&mut self, turn: &HostTurn, only: Option<&Value>) {
        for form in self.forms.extract_if(.., |form| only.is_none_or(|only| *only == form.request)) {
            self.process.fill_in(&form.request, "cancel", None);
            for (ticket, asked) in form.open {
                turn.run.requests.withdraw(ticket);
                let _ = turn.record(&Event::Answer { id: asked.question.id, text: None });
            }
        }
    }
}

fn fields_of(params: &FormParams) -> Vec<AskedField> {
    let properties = &params.requested_schema.properties;
    let words_field = |name: &str| {
        WORDS_SUFFIXES.iter().map(|suffix| format!("{name}{suffix}")).find(|other| properties.contains_key(other))
    };
    let is_for_words = |name: &str| properties.keys().any(|other| words_field(other).as_deref() == Some(name));
    let fields: Vec<_> = properties.iter().filter(|(name, _)| !is_for_words(name)).collect();
    if fields.is_empty() {
        return vec![AskedField::new(
            None,
            FormField { r#type: "boolean".into(), ..FormField::default() },
            None,
            Some(&params.message),
        )];
    }
    let message = (fields.len() == 1).then_some(params.message.as_str());
    let asked = |(name, field): (&String, &Value)| {
        AskedField::new(
            Some(name.clone()),
            serde_json::from_value(field.clone()).unwrap_or_default(),
            words_field(name),
            message,
        )
    };
    fields.into_iter().map(asked).collect()
}

impl AskedField {
    /// `message` is that of a form with no other field.
    fn new(name: Option<String>, field: FormField, words_field: Option<String>, message: Option<&str>) -> Self {
        let list = field.items.as_deref().unwrap_or(&field);
        let mut offered: Vec<(Choice, Value)> = Vec::new();
        for option in &list.options {
            let label = option.title.clone().unwrap_or_else(|| spelled(&option.r#const));
            offered.push((Choice { label, description: option.description.clone() }, option.r#const.clone()));
        }
        let plain = |label: &str, value: Value| (Choice { label: label.to_owned(), description: None }, value);
        offered.extend(list.r#enum.iter().map(|value| plain(&spelled(value), value.clone())));
        if field.r#type == "boolean" {
            offered.extend([plain("yes", true.into()), plain("no", false.into())]);
        }
        // Agents differ on which of the two holds the question, and which its subject.
        let mut texts: Vec<&str> = field.title.iter().chain(&field.description).map(String::as_str).collect();
        texts.sort_by_key(|text| (text.ends_with('?'), text.len()));
        let text = match message {
            Some(message) if texts.len() < 2 && !texts.iter().any(|text| text.ends_with('?')) => Some(message),
            _ => texts.pop(),
        };
        let question = Question {
            id: String::new(),
            text: text.or(name.as_deref()).unwrap_or_default().to_owned(),
            header: texts.pop().map(str::to_owned),
            multiple: field.r#type == "array",
            words: words_field.is_some() || offered.is_empty(),
            secret: field.meta.codex.is_secret || field.format == "password",
            choices: offered
                .iter()
                .map(|(choice, _)| choice.clone())
                .filter(|choice| words_field.is_none() || choice.label != OTHER)
                .collect(),
        };
        let values = offered.into_iter().map(|(choice, value)| (choice.label, value)).collect();
        Self { name, field, words_field, values, question }
    }

    /// What an answer puts in the form. `None` if it declines.
    fn filled(&self, answer: &UserAnswer) -> Option<Map<String, Value>> {
        let value_of =
            |label: &str| self.values.iter().find(|(known, _)| known == label).map(|(_, value)| value.clone());
        let picked: Vec<Value> = answer.choices.iter().filter_map(|label| value_of(label)).collect();
        let words = answer.message.as_ref().filter(|_| self.question.words);
        if answer.decision != Decision::AllowOnce || picked.is_empty() && words.is_none() {
            return None;
        }
        let Some(name) = &self.name else { return (picked == [true]).then(Map::new) };
        let value = match (words, &self.words_field) {
            _ if self.question.multiple && !picked.is_empty() => Some(json!(picked)),
            _ if !picked.is_empty() => picked.first().cloned(),
            (Some(words), None) if matches!(&*self.field.r#type, "number" | "integer") => {
                Some(Value::Number(words.trim().parse().ok()?))
            }
            (Some(words), None) => Some(json!(words)),
            _ => value_of(OTHER),
        };
        let words = self.words_field.clone().zip(words.map(|words| json!(words)));
        Some(value.map(|value| (name.clone(), value)).into_iter().chain(words).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(properties: Value, choices: &[&str], words: Option<&str>) -> (Question, Option<Value>) {
        let form = json!({"message": "The form's own words", "requestedSchema": {"properties": properties}});
        let [asked] = &fields_of(&serde_json::from_value(form).unwrap())[..] else { panic!() };
        let choices = choices.iter().map(|label| label.to_string()).collect();
        let answer = UserAnswer { choices, message: words.map(Into::into), ..UserAnswer::allowing() };
        (asked.question.clone(), asked.filled(&answer).map(Value::Object))
    }

    #[test]
    fn own_words_go_where_the_agent_looks_for_them() {
        let options = json!([{"const": "pg", "title": "Postgres"}, {"const": OTHER}]);
        let form =
            json!({"db": {"title": "Which one?", "description": "The database", "oneOf": options}, "db_note": {}});
        let (question, content) = filled(form.clone(), &[], Some("duck"));
        assert_eq!((&*question.text, question.choices.len()), ("Which one?", 1));
        assert_eq!(content, Some(json!({"db": OTHER, "db_note": "duck"})));
        assert_eq!(filled(form, &["Postgres"], None).1, Some(json!({"db": "pg"})));
    }

    #[test]
    fn a_field_gets_a_value_of_its_type_or_none() {
        let many = json!({"a": {"type": "array", "items": {"anyOf": [{"const": "x"}, {"const": "y"}]}}});
        assert_eq!(filled(many, &["y", "x"], None).1, Some(json!({"a": ["y", "x"]})));
        assert_eq!(filled(json!({"n": {"type": "integer"}}), &[], Some("3")).1, Some(json!({"n": 3})));
        assert_eq!(filled(json!({"n": {"type": "integer"}}), &[], Some("few")).1, None);
        assert_eq!(filled(json!({"c": {"enum": ["a"]}}), &[], Some("b")).1, None);
        assert_eq!([filled(json!({}), &["yes"], None).1, filled(json!({}), &["no"], None).1], [Some(json!({})), None]);
    }
}
