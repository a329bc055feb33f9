//! Bridges for commands that do not yet make a typed request. Each goes with its last user.
#![allow(dead_code)]

use std::path::PathBuf;

use nu_protocol::{FromValue, PipelineData, Span, Spanned, Value};

use super::selection::{session_request, shelf_request};
use super::shell::Shell;
use crate::abi::{Layout, Name, Shelf};
use crate::app::select::{self, NameKind};
use crate::app::{Error, Given, Result};
use crate::history::{Agent, Session, Tree, TreeError};

pub fn parse_name(kind: &str, text: &Spanned<String>) -> Result<Name> {
    let kind = match kind {
        "agent" => NameKind::Agent,
        "session" => NameKind::Session,
        "run" => NameKind::Run,
        _ => NameKind::Child,
    };
    Ok(select::parse_name(kind, &Given { item: text.item.clone(), place: text.span.into() })?.item)
}

impl Shell {
    pub fn with_arguments<'a>(&self, arguments: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let mut shell = self.clone();
        shell.args.module = Default::default();
        shell.args.values = arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        shell
    }
    pub fn arg<T: FromValue>(&self, name: &str) -> Result<Option<Spanned<T>>> {
        Ok(self.args.get(name)?.map(|item| Spanned { item, span: self.args.span_of(name) }))
    }
    pub fn name_arg(&self, argument: &str, kind: &str) -> Result<Option<Name>> {
        self.arg(argument)?.map(|text| parse_name(kind, &text)).transpose()
    }
    pub fn tree_error(&self, problem: TreeError) -> Error {
        problem.into()
    }
    pub fn tree(&self) -> Result<Tree> {
        select::tree(self)
    }
    pub fn existing_tree(&self) -> Result<Tree> {
        select::existing_tree(self)
    }
    pub fn local_root(&self) -> Result<PathBuf> {
        select::local_root(self)
    }
    pub fn is_local(&self, layout: &Layout) -> bool {
        select::is_local(self, layout)
    }
    pub fn shelf(&self, tree: &Tree) -> Result<Shelf> {
        select::shelf(tree, &shelf_request(&self.args)?)
    }
    pub fn agent(&self, tree: &Tree) -> Result<Agent> {
        select::agent(self, tree, self.args.agent()?.as_ref())
    }
    pub fn existing_agent(&self, tree: &Tree, item: Name, span: Span) -> Result<Agent> {
        select::existing_agent(self, tree, &Given { item, place: span.into() })
    }
    pub fn agent_with_history(&self, tree: &Tree, shelf: &Shelf) -> Result<Name> {
        select::agent_with_history(self, tree, shelf, self.args.agent()?.as_ref())
    }
    pub fn default_agent_name(&self, tree: &Tree) -> Result<Option<Name>> {
        self.args.agent()?.map_or_else(|| select::default_agent_name(self, tree), |name| Ok(Some(name.item)))
    }
    pub fn chosen_session(&self) -> Result<Option<Name>> {
        select::chosen_session(self, self.args.session()?.as_ref())
    }
    pub fn session(&self, tree: &Tree, shelf: &Shelf, agent: &Name) -> Result<Session> {
        select::session(self, tree, shelf, agent, self.args.session()?.as_ref())
    }
    pub fn stored_session(&self, tree: &Tree, shelf: &Shelf) -> Result<Session> {
        select::stored_session(self, tree, shelf, &session_request(&self.args, PipelineData::empty())?)
    }
}
