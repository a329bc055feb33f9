use std::collections::HashMap;
use std::time::Duration;

use nu_plugin::EvaluatedCall;
use nu_protocol::{FromValue, Signature, Span, Value};

use super::compat::module_facts::{FROM_MODULE, ModuleFacts};
use crate::abi::Name;
use crate::app::select::{NameKind, parse_name};
use crate::app::{Given, Result, error};

/// A call's positional arguments and flags, by their names in the signature.
#[derive(Clone)]
pub struct Arguments {
    /// The command's name where the user typed it.
    pub head: Span,
    pub module: ModuleFacts,
    /// Has a key for each argument in the signature.
    values: HashMap<String, Option<Value>>,
}

impl Arguments {
    pub fn none(head: Span) -> Self {
        Self { head, module: ModuleFacts::default(), values: HashMap::new() }
    }

    pub fn of(call: &EvaluatedCall, signature: &Signature) -> Self {
        let mut positional = call.positional.iter().cloned();
        let names = signature.required_positional.iter().chain(&signature.optional_positional);
        let mut values: HashMap<_, _> = names.map(|argument| (argument.name.clone(), positional.next())).collect();
        if let Some(rest) = &signature.rest_positional {
            values.insert(rest.name.clone(), Some(Value::list(positional.collect(), call.head)));
        }
        values.extend(signature.named.iter().map(|flag| (flag.long.clone(), None)));
        for (name, value) in &call.named {
            values.insert(name.item.clone(), Some(value.clone().unwrap_or(Value::bool(true, name.span))));
        }
        let mut arguments =
            Self { head: call.head, module: ModuleFacts(values.remove(FROM_MODULE).flatten().map(Into::into)), values };
        arguments.restore_spans();
        arguments
    }

    /// Makes errors point at what the user typed, and not into the wrapper.
    fn restore_spans(&mut self) {
        let in_wrapper = self.head;
        for (name, span) in self.module.spans() {
            // An argument that was left out has the span of the command's name. Failing that, any will do.
            if self.value(&name).is_none() || self.head == in_wrapper {
                self.head = span;
            }
            if let Some(Some(value)) = self.values.get_mut(&name) {
                value.set_span(span);
            }
        }
        if self.head != in_wrapper {
            for switch in self.values.values_mut().flatten().filter(|value| value.as_bool().is_ok()) {
                switch.set_span(self.head);
            }
        }
    }

    pub fn is_declared(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    fn passed(&self, name: &str) -> Option<&Value> {
        debug_assert!(self.is_declared(name), "the signature has no `{name}`");
        self.values.get(name)?.as_ref()
    }

    /// A wrapper passes what was left out as null.
    fn value(&self, name: &str) -> Option<&Value> {
        self.passed(name).filter(|value| !value.is_nothing())
    }

    pub fn given<T: FromValue>(&self, name: &str) -> Result<Option<Given<T>>> {
        let given = |value: &Value| Ok(Given { item: T::from_value(value.clone())?, place: value.span().into() });
        self.value(name).map(given).transpose()
    }

    /// As `given`, for a value that no error will point at.
    pub fn get<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.given(name)?.map(|given| given.item))
    }

    pub fn name(&self, argument: &str, kind: NameKind) -> Result<Option<Given<Name>>> {
        self.given(argument)?.map(|text| parse_name(kind, &text)).transpose()
    }

    pub fn agent(&self) -> Result<Option<Given<Name>>> {
        self.name("agent", NameKind::Agent)
    }

    pub fn session(&self) -> Result<Option<Given<Name>>> {
        self.name("session", NameKind::Session)
    }

    /// Whether it has a value that is neither null nor false.
    pub fn is_given(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| !value.is_false())
    }

    pub fn switch(&self, name: &str) -> bool {
        self.value(name).is_some_and(Value::is_true)
    }

    /// A count that can't be negative.
    pub fn count(&self, name: &str) -> Result<Option<usize>> {
        let check = |count: Given<i64>| {
            usize::try_from(count.item)
                .map_err(|_| error(format!("--{name} is negative"), "here", count.place, "Give 0 or more."))
        };
        self.given(name)?.map(check).transpose()
    }

    pub fn duration(&self, name: &str) -> Result<Option<Duration>> {
        self.get(name)
    }

    /// Where an argument was typed, or else the command.
    pub fn span_of(&self, name: &str) -> Span {
        self.value(name).map_or(self.head, Value::span)
    }

    /// For a command with no wrapper, where taking null as "left out" would widen what it destroys.
    pub fn refuse_null(&self, name: &str) -> Result<()> {
        self.passed(name).filter(|value| value.is_nothing()).map_or(Ok(()), |null| {
            Err(error(format!("The {name} is null"), "nothing was done", null.span(), "Give a name, or leave it out."))
        })
    }

    /// Refuses a call that has more than one of these flags.
    pub fn at_most_one(&self, flags: &[&str]) -> Result<()> {
        let mut given = flags.iter().filter(|flag| self.is_given(flag));
        given.next().zip(given.next()).map_or(Ok(()), |(first, second)| {
            let what = format!("--{first} and --{second} can't be used together");
            Err(error(what, "this one", self.span_of(second), "Leave one out.")
                .with_label("and this one", self.span_of(first)))
        })
    }
}
