//! A run's state, its ceilings, and what it was refused.

use seamgate_store::{
    Refusal, Result, Run, RunState, Suspension, Tables, TicketStatus, Timestamp, Topic,
};

use super::{Setting, Settlement, tickets};
use crate::judge::Moment;
use crate::wording::{self, Objection};
use crate::{Code, Decision, Event, Halt, Verdict};

/// The topmost run above `event`'s, if it has begun.
pub(crate) fn parent(tables: &Tables, event: &Event, run: Option<&Run>) -> Result<Option<Run>> {
    let Some(id) = parent_id(event, run) else { return Ok(None) };
    match tables.run(id)? {
        Some(Run { parent: Some(top), .. }) if top == event.run => Ok(None),
        Some(Run { parent: Some(top), .. }) => tables.run(&top),
        parent => Ok(parent),
    }
}

fn parent_id<'a>(event: &'a Event, run: Option<&'a Run>) -> Option<&'a String> {
    run.and_then(|run| run.parent.as_ref()).or(event.parent.as_ref()).filter(|id| **id != event.run)
}

/// The event's run and its parent, started if they are new, with their clocks moved to `now`.
pub(super) fn begin(
    tables: &Tables,
    moment: &Moment<'_>,
    setting: &Setting<'_>,
    now: Timestamp,
) -> Result<(Run, Option<Run>)> {
    let event = moment.event;
    let started = |id: &String| Run {
        id: id.clone(),
        actor: event.actor.clone(),
        environment: event.environment.clone(),
        root: moment.place.root.clone(),
        project: setting.project.to_owned(),
        started: now,
        updated: now,
        ..Run::default()
    };
    let mut run = tables.run(&event.run)?.unwrap_or_else(|| started(&event.run));
    let mut parent = parent(tables, event, Some(&run))?;
    if let (None, Some(id)) = (&parent, parent_id(event, Some(&run))) {
        parent = tables.run(id)?.is_none().then(|| started(id));
    }
    if let (Some(parent), None) = (&mut parent, &run.parent) {
        parent.labels.append(&mut run.labels);
        run.parent = Some(parent.id.clone());
    }
    for run in std::iter::once(&mut run).chain(&mut parent) {
        if !std::mem::take(&mut run.idle) {
            run.used.active_ms += (now.as_millisecond() - run.updated.as_millisecond()).max(0);
        }
        run.updated = now;
    }
    Ok((run, parent))
}

/// Brings the run's state in line with its tickets and its suspension.
pub(crate) fn refresh(tables: &Tables, run: &mut Run, now: Timestamp) -> Result<()> {
    if run.has_open_ticket {
        let mut live = Vec::new();
        for is_portable in [false, true] {
            let binds = tickets::binding(&run.id, run.actor.as_deref(), &run.project, is_portable);
            live.extend(tables.tickets_for(&binds)?);
        }
        let mut open =
            live.iter().filter(|own| own.status == TicketStatus::Open && now < own.expires_at);
        run.has_open_ticket = open.any(|ticket| ticket.run == run.id);
    }
    run.state = match (&run.suspended, run.state) {
        (Some(Suspension { cancelled: true, .. }), _) => RunState::Failed,
        (Some(_), _) => RunState::WaitingOnHuman,
        (None, RunState::Executing | RunState::Failed) => run.state,
        (None, _) if run.has_open_ticket => RunState::WaitingOnHuman,
        (None, RunState::WaitingOnHuman) => RunState::Waiting,
        (None, state) => state,
    };
    run.idle |= run.state == RunState::WaitingOnHuman;
    Ok(())
}

impl Settlement<'_> {
    pub(super) fn save_runs(&mut self) -> Result<()> {
        refresh(self.tables, &mut self.run, self.now)?;
        if let Some(parent) = &mut self.parent {
            refresh(self.tables, parent, self.now)?;
            parent.idle |= self.run.state == RunState::WaitingOnHuman;
            self.tables.put_run(parent)?;
        }
        self.tables.put_run(&self.run)
    }

    /// Why no action of this run may go ahead, if so.
    pub(super) fn standstill(&mut self) -> Result<Option<Verdict>> {
        self.check_ceilings(true);
        let halts: Vec<Halt> = self.tables.notes("", Topic::Halt)?;
        let halt = halts.iter().find(|own| own.actor.is_none() || own.actor == self.event.actor);
        let suspension = self
            .run
            .suspended
            .iter()
            .chain(self.parent.iter().flat_map(|own| &own.suspended))
            .next();
        let (rule, why) = match (halt, suspension) {
            (Some(halt), _) => ("halt", format!("{} has halted all work.", halt.by)),
            (_, Some(own)) if own.cancelled => (own.rule.as_str(), own.reason.clone()),
            (_, Some(own)) => (own.rule.as_str(), format!("The run is suspended. {}", own.reason)),
            _ => return Ok(None),
        };
        let input = wording::subject(self.event);
        let objection =
            Objection { input, ..Objection::new(Decision::Deny, Code::Suspended, rule, why) };
        let mut verdict =
            objection.verdict(Some("Every action is refused. Stop, and tell the user.".into()));
        if halt.is_none() && suspension.is_some_and(|own| !own.cancelled) {
            let run = wording::plain(self.shared_id());
            verdict.notice = Some(format!(
                "The run is suspended ({rule}). To go on: seamgate runs resume {run}"
            ));
        }
        Ok(Some(verdict))
    }

    /// Suspends the run if it has reached a ceiling. Actions and age count only when another
    /// action is `wanted`, so that a run may end on its last one.
    pub(super) fn check_ceilings(&mut self, wanted: bool) {
        let ceilings = self.moment.policy.ceilings();
        let run = self.shared();
        let (used, base) = (run.used, run.resumed_at.unwrap_or_default());
        let actions = used.actions.saturating_sub(base.actions);
        let reached = if let Some(max) =
            ceilings.max_retries.filter(|max| run.retries >= (*max).max(1))
        {
            ("runs.max_retries", format!("{max} actions in a row were refused or failed."))
        } else if let Some(max) = ceilings.max_cost.filter(|max| used.cost - base.cost >= *max) {
            ("runs.max_cost", format!("Its cost has reached {max}."))
        } else if let Some(max) = ceilings.max_actions.filter(|max| wanted && actions >= *max) {
            ("runs.max_actions", format!("It has taken {max} actions."))
        } else if let Some(max) =
            ceilings.timeout.filter(|max| wanted && used.active_ms - base.active_ms > max.millis())
        {
            ("runs.timeout", format!("It has worked for over {max}."))
        } else {
            return;
        };
        self.suspend(reached.0, reached.1);
    }

    pub(super) fn suspend(&mut self, rule: &str, reason: String) {
        self.shared().suspended.get_or_insert(Suspension {
            rule: rule.to_owned(),
            reason,
            cancelled: false,
        });
    }

    /// Remembers that the action did not go ahead. One that waits on a ticket counts once.
    pub(super) fn note_refusal(&mut self, verdict: &Verdict) -> Result<()> {
        let step = self.shared().step;
        let key = verdict.ticket.clone().unwrap_or_else(|| step.to_string());
        let refusal = Refusal {
            step,
            tool: self.event.tool().to_owned(),
            rule: verdict.rule.clone().unwrap_or_else(|| verdict.code.to_string()),
            ticket: verdict.ticket.clone(),
        };
        self.forget_refusal(&key)?;
        self.tables.put_note(self.shared_id(), Topic::Refusal, &key, &refusal)?;
        self.shared().refused += 1;
        self.run.blocked = true;
        Ok(())
    }

    pub(super) fn forget_refusal(&mut self, key: &str) -> Result<()> {
        if self.tables.remove_note(self.shared_id(), Topic::Refusal, key)? {
            self.shared().refused -= 1;
        }
        Ok(())
    }
}
