//! The stored requests, added up in groups at today's prices.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, FixedOffset};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::gather;
use super::projects::Projects;
use super::store::{Origin, UsageStore};
use crate::abi::{Name, SessionArea, Spending};
use crate::app::select::SessionAddress;
use crate::app::{Caller, Given, Result, select};
use crate::cost::Cost;
use crate::text::{listed, one_line, rounded};

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    Day,
    Month,
    Model,
    Project,
    Session,
    Agent,
}

impl Grouping {
    pub const ALL: [Self; 6] = [Self::Day, Self::Month, Self::Model, Self::Project, Self::Session, Self::Agent];
    pub const NAMES: [&str; 6] = ["day", "month", "model", "project", "session", "agent"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

pub enum Since {
    Moment(DateTime<FixedOffset>),
    /// From the start of that day, where the user is.
    Day(Date),
}

pub struct UsageRequest {
    pub agent: Option<Given<Name>>,
    /// The sessions of piped rows.
    pub only: Option<Vec<SessionAddress>>,
    pub by: Vec<Grouping>,
    pub since: Option<Since>,
}

impl UsageRequest {
    fn covers(&self, origin: &Origin) -> bool {
        let is_its_agent = |agent: &Name| agent.as_str() == origin.agent;
        let is_it = |row: &SessionAddress| row.session.as_str() == origin.session && row.agent.iter().all(is_its_agent);
        self.agent.iter().all(|agent| is_its_agent(&agent.item)) && self.only.iter().all(|rows| rows.iter().any(is_it))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupKey {
    Unknown,
    /// When the day or the month began.
    Period(DateTime<FixedOffset>),
    Name(String),
}

#[derive(Default)]
pub struct Group {
    pub spent: Spending,
    pub cost: Cost,
}

/// The groups in the order of their keys.
pub fn usage(caller: &dyn Caller, request: &UsageRequest) -> Result<BTreeMap<Vec<GroupKey>, Group>> {
    let (prices, library) = (super::prices(caller)?, select::library(caller, select::existing_tree(caller)?));
    let zone = time_zone(caller)?;
    let since = request.since.as_ref().map(|since| match since {
        Since::Moment(time) => time.timestamp(),
        Since::Day(day) => day.to_zoned_datetime(zone.clone()).map_or(i64::MAX, |start| start.timestamp().as_second()),
    });
    let sessions = gather::sessions(caller, &library, request.agent.as_ref().map(|agent| &agent.item))?;
    let add_up = |store: &mut UsageStore| {
        if let Some(agent) = &request.agent
            && !store.has_agent(&agent.item)?
        {
            select::agent_with_history(caller, &library.tree, &SessionArea::Own, Some(agent))?;
        }
        gather::update(caller, store, &Projects::in_tree(&library.tree), &sessions)?;
        let (mut groups, mut unpriced_tokens) = (BTreeMap::<Vec<GroupKey>, Group>::new(), 0);
        let mut calendar = Calendar { zone: zone.clone(), last: [None, None] };
        store.for_each(|origin, time, spent| {
            if time >= since && request.covers(origin) {
                let keys = request.by.iter().map(|by| key(*by, origin, time, spent, &mut calendar)).collect();
                let group = groups.entry(keys).or_default();
                group.spent.add(spent);
                if !group.cost.add(spent, &prices) {
                    unpriced_tokens += spent.total().unwrap_or(0) as i64;
                }
            }
        })?;
        Ok((groups, unpriced_tokens))
    };
    let (groups, unpriced_tokens) = match select::is_local(caller, &library.tree.layout) {
        true => UsageStore::with(caller, add_up)?,
        false => UsageStore::in_memory(add_up)?,
    };
    let unpriced: BTreeSet<_> = groups.values().flat_map(|group| &group.cost.unpriced).collect();
    if !unpriced.is_empty() {
        caller.warn(&format!(
            "the cost leaves out {} tokens with no price: {}. `help agent usage` says how to add one.",
            rounded(unpriced_tokens),
            listed(unpriced.iter().map(|model| one_line(model, 60)))
        ));
    }
    Ok(groups)
}

fn key(by: Grouping, origin: &Origin, time: Option<i64>, spent: &Spending, calendar: &mut Calendar) -> GroupKey {
    let name = match by {
        Grouping::Day | Grouping::Month => {
            return time.and_then(|time| calendar.start(time, by)).map_or(GroupKey::Unknown, GroupKey::Period);
        }
        Grouping::Model => spent.model.as_deref().unwrap_or_default(),
        Grouping::Project => &origin.project,
        Grouping::Session => &origin.session,
        Grouping::Agent => &origin.agent,
    };
    if name.is_empty() { GroupKey::Unknown } else { GroupKey::Name(name.to_owned()) }
}

/// The shell's `TZ`, which may be newer than the plugin's own.
fn time_zone(caller: &dyn Caller) -> Result<TimeZone> {
    let named = |name: String| TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(&name)).ok();
    Ok(caller.env_string("TZ")?.and_then(named).unwrap_or_else(TimeZone::system))
}

struct Calendar {
    zone: TimeZone,
    /// The day and the month that were last asked for, each with its end. The next request is most often in them.
    last: [Option<(DateTime<FixedOffset>, i64)>; 2],
}

impl Calendar {
    fn start(&mut self, time: i64, by: Grouping) -> Option<DateTime<FixedOffset>> {
        let last = &mut self.last[usize::from(by == Grouping::Month)];
        if !last.is_some_and(|(start, end)| (start.timestamp()..end).contains(&time)) {
            let day = self.zone.to_datetime(Timestamp::from_second(time).ok()?).date();
            let (first, final_day) =
                if by == Grouping::Month { (day.first_of_month(), day.last_of_month()) } else { (day, day) };
            let [start, end] =
                [first, final_day.tomorrow().ok()?].map(|day| day.to_zoned_datetime(self.zone.clone()).ok());
            let (start, end) = start.zip(end)?;
            let offset = FixedOffset::east_opt(start.offset().seconds())?;
            let start = DateTime::from_timestamp(start.timestamp().as_second(), 0)?.with_timezone(&offset);
            *last = Some((start, end.timestamp().as_second()));
        }
        last.map(|(start, _)| start)
    }
}
