//! An agent's permission requests, from the question to the answer that it is given.

use std::path::Path;

use serde_json::Value;

use super::ledger::CallNews;
use super::process::AgentProcess;
use super::protocol::updates::{PermissionKind, PermissionOption, PermissionParams};
use super::report::RunReport;
use crate::abi::extension::Access;
use crate::abi::{Approval, ApprovalResult, Asking, Decision, Event, UserAnswer};
use crate::host::asking::Ticket;
use crate::host::fault::Result;
use crate::text::one_line;

pub struct Permissions<'a> {
    process: &'a AgentProcess,
    /// The requests with no answer yet.
    open: Vec<(PermissionRequest, Ticket)>,
    /// The latest denial of this prompt.
    pub denial: Option<Denial>,
}

pub struct Denial {
    /// The call in a few words.
    pub call: String,
    pub reason: &'static str,
    /// What the user wants the agent to be told.
    pub message: Option<String>,
}

pub struct PermissionRequest {
    id: Value,
    options: Vec<PermissionOption>,
    pub call: usize,
    name: String,
}

impl PermissionRequest {
    fn option(&self, kind: PermissionKind) -> Option<&Value> {
        Some(&self.options.iter().find(|option| option.kind == Some(kind))?.option_id)
    }

    /// "Always" changes the agent's own settings, so it is taken only where there is no "once".
    fn allowing(&self) -> Option<&Value> {
        self.option(PermissionKind::AllowOnce).or_else(|| self.option(PermissionKind::AllowAlways))
    }
}

impl<'a> Permissions<'a> {
    pub fn new(process: &'a AgentProcess) -> Self {
        Self { process, open: Vec::new(), denial: None }
    }

    pub fn receive(report: &mut RunReport, id: Value, mut params: PermissionParams) -> PermissionRequest {
        params.tool_call.meta.is_mcp |= params.meta.is_mcp;
        let call = report.calls.track(params.tool_call, CallNews::Permission);
        PermissionRequest { id, options: params.options, call, name: String::new() }
    }

    pub async fn ask(&mut self, report: &mut RunReport<'_>, request: PermissionRequest, is_halted: bool) -> Result<()> {
        let (id, call) = (request.id.clone(), request.call);
        report.windows.asked(report.turn, call, &report.calls.call(call).call);
        report.calls.announce(report.turn, call).inspect_err(|_| self.process.permit(&id, None))?;
        if is_halted {
            self.process.permit(&id, None);
            return Ok(());
        }
        let (tracked, options) = (report.calls.call(call), &report.turn.options);
        if tracked.lent_tool(report.turn).is_some() {
            self.process.permit(&id, request.allowing());
            return Ok(());
        }
        let request = PermissionRequest { name: tracked.call.name(), ..request };
        let plan = tracked.call.plan();
        plan.iter()
            .try_for_each(|text| report.turn.record(&Event::Plan { text: text.clone() }))
            .inspect_err(|_| self.process.permit(&id, None))?;
        if options.access != Access::Full {
            return self.decide(report, &request, Err("this turn may change nothing")).await;
        }
        if options.approve_all || options.approve.contains(&request.name) {
            return self.decide(report, &request, Ok("it was approved ahead")).await;
        }
        let cwd = Path::new(&report.turn.run.opening.cwd);
        let approval = Approval {
            id: tracked.id.clone(),
            name: request.name.clone(),
            args: tracked.call.subject(),
            paths: tracked.call.paths(),
            cwd: Some(tracked.call.cwd().map_or(cwd.to_owned(), |own| cwd.join(own)).display().to_string()),
            diff: tracked.call.diff(cwd),
            command: tracked.call.command(),
            lasting: request.option(PermissionKind::AllowOnce).is_none(),
            reason: tracked.call.reason().filter(|_| plan.is_none()),
            plan,
        };
        let ticket =
            report.turn.ask(Asking::Approval(approval.into())).inspect_err(|_| self.process.permit(&id, None))?;
        self.open.push((request, ticket));
        Ok(())
    }

    pub fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.open.iter().map(|(_, ticket)| *ticket)
    }

    pub async fn take_answer(&mut self, report: &mut RunReport<'_>, ticket: Ticket, answer: UserAnswer) -> Result<()> {
        let Some((request, _)) = self.open.extract_if(.., |(_, open)| *open == ticket).next() else { return Ok(()) };
        let UserAnswer { decision, message, unattended: false, .. } = answer else {
            report.turn.unanswered.insert(request.name.clone());
            return self.decide(report, &request, Err("nobody was there to approve it")).await;
        };
        if decision == Decision::AllowOnce {
            return self.decide(report, &request, Ok("the user allowed it")).await;
        }
        self.decide(report, &request, Err("the user did not allow it")).await?;
        if let (Some(denial), Some(message)) = (&mut self.denial, message.filter(|message| !message.trim().is_empty()))
        {
            denial.message = Some(message);
        }
        Ok(())
    }

    pub fn withdraw(&mut self, report: &RunReport) {
        for (request, ticket) in self.open.drain(..) {
            report.turn.run.requests.withdraw(ticket);
            self.process.permit(&request.id, None);
        }
    }

    /// Closes the request that the agent has taken back, and those whose calls it has ended.
    pub async fn drop_abandoned(&mut self, report: &mut RunReport<'_>, taken_back: Option<&Value>) -> Result<()> {
        let is_abandoned = |(request, _): &mut (PermissionRequest, Ticket)| {
            taken_back == Some(&request.id) || !report.calls.is_open(request.call)
        };
        for (request, ticket) in Vec::from_iter(self.open.extract_if(.., is_abandoned)) {
            report.turn.run.requests.withdraw(ticket);
            self.decide(report, &request, Err("the agent stopped waiting")).await?;
        }
        Ok(())
    }

    /// Records a verdict with its reason, and then passes it on.
    async fn decide(
        &mut self,
        report: &mut RunReport<'_>,
        request: &PermissionRequest,
        verdict: Result<&'static str, &'static str>,
    ) -> Result<()> {
        let (decision, option, reason) = match (verdict, request.allowing()) {
            (Ok(reason), Some(option)) => (Decision::AllowOnce, Some(option), reason),
            (verdict, _) => (
                Decision::Deny,
                request.option(PermissionKind::RejectOnce),
                verdict.err().unwrap_or("the agent offered no way to allow it"),
            ),
        };
        report.windows.answered(report.turn, request.call, decision == Decision::AllowOnce).await;
        let tracked = report.calls.call(request.call);
        let result = ApprovalResult {
            id: tracked.id.clone(),
            name: request.name.clone(),
            decision: Some(decision),
            reason: reason.to_owned(),
        };
        report
            .turn
            .record(&Event::ApprovalResult(result.into()))
            .inspect_err(|_| self.process.permit(&request.id, None))?;
        self.process.permit(&request.id, option);
        if decision == Decision::AllowOnce {
            return Ok(());
        }
        report.turn.denied += 1;
        let subject =
            tracked.call.command().unwrap_or_else(|| format!("{} {}", request.name, tracked.call.subject().join(" ")));
        let message = self.denial.take().and_then(|earlier| earlier.message);
        self.denial = Some(Denial { call: one_line(&subject, 200), reason, message });
        report.calls.deny(report.turn, request.call, reason)
    }
}
