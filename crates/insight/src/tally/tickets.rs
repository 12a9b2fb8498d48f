//! Follows each ticket through its records, so that it counts once, as it stands in the end.

use std::collections::HashMap;
use std::ops::ControlFlow;

use seamgate::door::{Access, Logged, Outcome, Outline, number_digest, parsed};
use seamgate::{Filter, Record, Seam, value_digest, visible};
use seamgate_policy::is_shell_tool;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::refused::Refused;
use super::{Latest, Merge, Tally, merge_fields};
use crate::RuleCounts;

/// Past this many, tickets are forgotten, and looked up again if they are answered.
const MAX_FOLLOWED: usize = 100_000;

/// Tickets that were opened, and what people said.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Answers {
    pub opened: u64,
    pub approved: u64,
    pub rejected: u64,
}
merge_fields!(Answers: opened, approved, rejected);

/// One rule's asks about one tool.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Asks {
    pub answers: Answers,
    /// When the tickets were opened that were answered here, and opened before.
    earlier: Vec<i64>,
}
merge_fields!(Asks: answers, earlier);

/// The asks about one call in one setting.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct AskedCall {
    pub answers: Answers,
    /// The position of the record that opened the last approved ticket.
    pub example: Latest<()>,
}
merge_fields!(AskedCall: answers, example);

/// An approval that was taken back. It was counted when it was given, perhaps in another tally.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Undone {
    given: i64,
    asker: String,
    call: Option<String>,
}

impl Answers {
    /// A ticket may be answered in a stretch of the log that does not hold its opening.
    pub(crate) fn asked(self) -> u64 {
        self.opened.max(self.approved + self.rejected)
    }
}

impl Tally {
    /// Squares the tickets of a sum of tallies with its start.
    pub(crate) fn settle_tickets(&mut self, since: i64) {
        for Undone { asker, call, .. } in self.undone.drain(..).filter(|own| own.given >= since) {
            let rule = asker.split_once('\n').and_then(|(_, rule)| self.rules.get_mut(rule));
            let counts = [
                Some(&mut self.answers.approved),
                rule.map(|own| &mut own.counts.approved),
                self.asks.get_mut(&asker).map(|own| &mut own.answers.approved),
                call.and_then(|call| self.calls.get_mut(&call))
                    .map(|own| &mut own.answers.approved),
            ];
            counts.into_iter().flatten().for_each(|count| *count = count.saturating_sub(1));
        }
    }
}

impl Asks {
    /// With the tickets that were opened before `since`, and answered after.
    pub(crate) fn answers_from(&self, since: i64) -> Answers {
        let earlier = self.earlier.iter().filter(|opened| **opened < since).count() as u64;
        Answers { opened: self.answers.opened + earlier, ..self.answers }
    }
}

/// Tells a call and its setting, by digests.
#[derive(Clone, Copy)]
pub(crate) struct CallName<'a> {
    pub asker: &'a str,
    pub subject: &'a str,
    pub environment: &'a str,
    pub actor: &'a str,
    pub folder: &'a str,
}

impl<'a> CallName<'a> {
    pub(crate) fn read(name: &'a str) -> Option<Self> {
        let mut parts = name.split(' ');
        let mut next = || parts.next();
        Some(Self {
            asker: next()?,
            subject: next()?,
            environment: next()?,
            actor: next()?,
            folder: next()?,
        })
    }

    pub(crate) fn of_asker(asker: &str) -> String {
        format!("{:x}", number_digest(asker))
    }

    fn of(asker: &str, logged: &Logged<'_>) -> String {
        let args: Value = parsed(logged.args).unwrap_or_default();
        let subject = value_digest(&subject(logged.tool(), &args));
        let project = parsed::<Outline<'_>>(logged.basis).and_then(|own| own.project);
        let also: Vec<&str> = logged.also.iter().map(|rule| &**rule).collect();
        // What else matched, and whose policy judged, bear on the change that would end the ask.
        let (actor, rest) = (json!(logged.actor.as_deref()), json!([project, also]));
        let setting = [json!(logged.environment), actor, json!(logged.cwd), rest]
            .map(|part| format!("{:x}", crc32fast::hash(part.to_string().as_bytes())));
        format!("{} {} {}", Self::of_asker(asker), &subject[..16], setting.join(" "))
    }
}

/// The arguments that tell one call of `tool` from another. A built-in tool's others differ each time.
pub(crate) fn subject(tool: &str, args: &Value) -> Value {
    let mut subject = args.as_object().cloned().unwrap_or_default();
    match (tool, args["command"].as_str()) {
        (_, Some(command)) if is_shell_tool(tool) => return json!({"command": command.trim()}),
        ("Read" | "Write" | "Edit" | "MultiEdit", _) if args["file_path"].is_string() => {
            return json!({"file_path": args["file_path"]});
        }
        ("WebFetch", _) => drop(subject.remove("prompt")),
        _ => {}
    }
    subject.into()
}

/// What one record does to a ticket.
pub(super) struct Step {
    pub time: i64,
    seq: i64,
    ticket: String,
    opened: i64,
    /// The tool's name, a line break and the rule's id.
    asker: String,
    deed: Deed,
}

enum Deed {
    /// With the call's name.
    Opens(String),
    Approves {
        at_prompt: bool,
    },
    Rejects,
    Withdraws,
}

impl Step {
    pub(super) fn of(record: &Record, logged: &Logged<'_>) -> Option<Self> {
        let asked = logged.asked.as_ref()?;
        let tool = logged.tool.as_deref().unwrap_or(&logged.event);
        let asker = format!("{}\n{}", visible(tool), asked.rule);
        let deed = match (&*logged.event, logged.seam()) {
            ("ticket_approved", _) => Deed::Approves { at_prompt: false },
            ("ticket_rejected", _) => Deed::Rejects,
            ("ticket_withdrawn", _) => Deed::Withdraws,
            (_, Some(Seam::AfterAction)) => Deed::Approves { at_prompt: true },
            (_, Some(_)) => Deed::Opens(CallName::of(&asker, logged)),
            (_, None) => return None,
        };
        Some(Self {
            time: record.time.as_millisecond(),
            seq: record.seq,
            ticket: logged.ticket.as_deref()?.to_owned(),
            opened: asked.opened.as_millisecond(),
            asker,
            deed,
        })
    }
}

/// What a ticket's records have said so far.
#[derive(Default)]
struct Standing {
    /// The call's name, and the position of the record that opened it.
    opening: Option<(String, i64)>,
    is_answered: bool,
    /// When the approval that stands was given.
    approval: Option<i64>,
}

impl Standing {
    fn take(&mut self, step: &Step) {
        match &step.deed {
            Deed::Opens(call) => return self.opening = Some((call.clone(), step.seq)),
            Deed::Approves { .. } => self.approval = self.approval.or(Some(step.time)),
            Deed::Rejects | Deed::Withdraws => self.approval = None,
        }
        self.is_answered = true;
    }
}

/// Is given the steps in the order of their records.
pub(super) struct Tickets<'a> {
    gate: Access<'a>,
    followed: HashMap<String, Standing>,
}

impl<'a> Tickets<'a> {
    pub(super) fn new(gate: Access<'a>) -> Self {
        Self { gate, followed: HashMap::new() }
    }

    /// Adds `step` to `tally`, which starts at the time `start`.
    pub(super) fn count(
        &mut self,
        step: Step,
        start: i64,
        tally: &mut Tally,
        refused: &mut Refused,
    ) -> Outcome<()> {
        let mut standing = match (self.followed.remove(&step.ticket), &step.deed) {
            (_, Deed::Opens(_)) => Standing::default(),
            (Some(standing), _) => standing,
            (None, _) => self.look_up(&step)?,
        };
        let (was_answered, approval) = (standing.is_answered, standing.approval);
        standing.take(&step);
        let Step { time, asker, deed, .. } = &step;
        let (tool, rule) = asker.split_once('\n').unwrap_or_default();
        let (call, opening) = standing.opening.clone().unzip();
        let mut asks = Asks::default();
        match deed {
            Deed::Opens(_) => asks.answers.opened = 1,
            Deed::Approves { .. } if approval.is_some() => {}
            Deed::Approves { at_prompt } => {
                asks.answers.approved = 1;
                tally.at_prompt += u64::from(*at_prompt);
            }
            // A rejection could once take an approval back by itself.
            Deed::Rejects | Deed::Withdraws => {
                let is_rejection = matches!(deed, Deed::Rejects);
                asks.answers.rejected = u64::from(is_rejection);
                tally.withdrawn += u64::from(approval.is_some() || !is_rejection);
                let undone = |given| Undone { given, asker: asker.clone(), call: call.clone() };
                tally.undone.extend(approval.map(undone));
                refused.add(step.seq, call.as_deref(), tool, &step.ticket);
            }
        }
        if standing.is_answered {
            let Answers { approved, rejected, .. } = asks.answers;
            let counts = RuleCounts { approved, rejected, ..RuleCounts::default() };
            tally.count(*time, rule, |rule| rule.counts = counts);
        }
        if standing.is_answered && !was_answered {
            asks.earlier.extend(Some(step.opened).filter(|opened| *opened < start));
            // A host reports a yes only once the action has run, so its wait is not known.
            if matches!(deed, Deed::Approves { at_prompt: false } | Deed::Rejects) {
                tally.waits_ms.add(time.abs_diff(step.opened));
            }
        }
        let answers = asks.answers;
        let example = Latest(opening.filter(|_| answers.approved > 0).unwrap_or_default(), ());
        call.into_iter().for_each(|call| {
            tally.calls.add(call, AskedCall { answers, example: example.clone() })
        });
        tally.answers.merge(answers);
        tally.asks.add(step.asker, asks);
        if self.followed.len() >= MAX_FOLLOWED {
            self.followed.clear();
        }
        self.followed.insert(step.ticket, standing);
        Ok(())
    }

    /// Where the step's ticket stood before it.
    fn look_up(&self, step: &Step) -> Outcome<Standing> {
        let mut standing = Standing::default();
        let Some(ticket) = self.gate.read(|tables| tables.ticket(&step.ticket))? else {
            return Ok(standing);
        };
        let filter = Filter {
            run: Some(ticket.run),
            fields: vec![("ticket", ticket.id)],
            after: ticket.record - 1,
            through: Some(step.seq - 1),
            ..Filter::default()
        };
        self.gate.0.records(&filter, |record| {
            let earlier = Logged::read(&record).and_then(|logged| Step::of(&record, &logged));
            earlier.iter().for_each(|earlier| standing.take(earlier));
            ControlFlow::Continue(())
        })?;
        Ok(standing)
    }
}
