//! Random events and decisions, given both to the gate and to a plain model of what it promises.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use seamgate::{Gate, RunState};
use serde_json::{Value, json};

use crate::bed::*;

const SEEDS: u64 = 12;
const STEPS: usize = 300;

const POLICY: &str = "
tools: {refund: {tier: irreversible}}
allow: [refund]
ask: [{match: refund, when: args.amount > 500, expires: 2h}]
deny: [{match: refund, when: args.amount == 13}]
limits: [{match: refund, sum: args.amount, max: 2500, per: actor, window: 1h}]
runs: {max_actions: 8, max_retries: 5}
";
const ASKS_OVER: i64 = 500;
const FORBIDDEN: i64 = 13;
const RULES_LIFETIME: i64 = 2 * HOUR;
const BUDGET: i64 = 2500;
const MAX_ACTIONS: usize = 8;
const MAX_RETRIES: usize = 5;
const AMOUNTS: [i64; 7] = [-50, FORBIDDEN, 100, 500, 600, 600, 900];
const RUNS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Open,
    Approved,
    Rejected,
}

struct Ticket {
    id: String,
    status: Status,
    expires: i64,
    /// The execution whose outcome it asks about.
    doubts: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Unreported,
    Done,
    TimedOut,
    NeverRan,
}

struct Execution {
    run: usize,
    call: usize,
    amount: i64,
    time: i64,
    outcome: Outcome,
}

#[derive(Default)]
struct Run {
    has_begun: bool,
    is_suspended: bool,
    retries: usize,
    actions: usize,
    actions_at_resume: usize,
    /// The latest execution of each call, by its id and amount.
    calls: BTreeMap<(usize, i64), usize>,
    /// By amount, the latest execution that timed out, until a person lets one run again.
    timed_out: BTreeMap<i64, usize>,
    /// By amount.
    tickets: BTreeMap<i64, Ticket>,
}

impl Run {
    fn count_retry(&mut self) {
        self.retries += 1;
        self.is_suspended |= self.retries >= MAX_RETRIES;
    }
}

struct Model {
    bed: Bed,
    now: i64,
    is_halted: bool,
    runs: [Run; RUNS],
    executions: Vec<Execution>,
    issued: Vec<String>,
    seen: BTreeSet<&'static str>,
}

/// The first two runs are one actor's.
fn actor(run: usize) -> usize {
    run / 2
}

fn event(run: usize, fields: &Value) -> Value {
    with(fields, json!({"run": format!("r{run}"), "actor": format!("bot{}", actor(run))}))
}

fn call_event(run: usize, call: usize, amount: i64) -> Value {
    event(run, &named(&call.to_string(), &refund(amount)))
}

impl Model {
    fn propose(&mut self, run: usize, call: usize, amount: i64) {
        let verdict = self.bed.send(&call_event(run, call, amount));
        let ticket = verdict.ticket.clone().unwrap_or_default();
        let expected = self.judge(run, call, amount, &ticket);
        assert_eq!(gist(&verdict), expected.trim_end_matches(" replayed"), "{verdict:#?}");
        self.seen.insert(expected);
        let own = &mut self.runs[run];
        own.has_begun = true;
        if verdict.passes() {
            own.actions += 1;
            own.calls.insert((call, amount), self.executions.len());
            let (time, outcome) = (self.now, Outcome::Unreported);
            self.executions.push(Execution { run, call, amount, time, outcome });
        } else if expected == "deny duplicate replayed" {
            assert_eq!(verdict.result, Some(json!(own.calls[&(call, amount)])));
        } else if expected.starts_with("deny") && expected != "deny suspended" {
            own.count_retry();
        }
    }

    /// `answered` is the ticket that the gate named, since the model cannot foresee a new id.
    fn judge(&mut self, run: usize, call: usize, amount: i64, answered: &str) -> &'static str {
        let used = self.used(actor(run));
        let own = &mut self.runs[run];
        own.is_suspended |= own.actions.saturating_sub(own.actions_at_resume) >= MAX_ACTIONS;
        let doubts = own.calls.get(&(call, amount)).copied();
        let doubts = doubts.filter(|own| self.executions[*own].outcome != Outcome::NeverRan);
        let doubts = doubts.or(own.timed_out.get(&amount).copied());
        let earlier = doubts.map(|own| &self.executions[own]);
        let ticket = own.tickets.get(&amount);
        if self.is_halted || own.is_suspended {
            return "deny suspended";
        } else if earlier.is_some_and(|own| own.outcome == Outcome::Done) {
            return "deny duplicate replayed";
        } else if amount == FORBIDDEN {
            return "deny rule";
        } else if ticket.is_some_and(|ticket| ticket.status == Status::Rejected) {
            return "deny rejected";
        } else if amount > 0 && used + amount > BUDGET {
            return "deny limit";
        } else if amount <= ASKS_OVER && doubts.is_none() {
            own.tickets.remove(&amount);
            return "allow rule";
        }
        match ticket.filter(|ticket| doubts.is_none() || ticket.doubts == doubts) {
            Some(ticket) => {
                assert_eq!(answered, ticket.id);
                if ticket.status == Status::Approved {
                    own.tickets.remove(&amount);
                    own.timed_out.remove(&amount);
                    return "allow approved";
                }
            }
            None => {
                let lifetime = if amount > ASKS_OVER { RULES_LIFETIME } else { 7 * DAY };
                let (id, expires) = (answered.to_owned(), self.now + lifetime);
                assert!(!self.issued.contains(&id), "{id} is not new");
                self.issued.push(id.clone());
                own.tickets.insert(amount, Ticket { id, status: Status::Open, expires, doubts });
            }
        }
        if doubts.is_some() { "ask unknown_outcome" } else { "ask rule" }
    }

    fn used(&self, by: usize) -> i64 {
        let counts = |own: &&Execution| {
            actor(own.run) == by && own.time > self.now - HOUR && own.outcome != Outcome::NeverRan
        };
        self.executions.iter().filter(counts).map(|own| own.amount.max(0)).sum()
    }

    fn report(&mut self, number: usize, outcome: Outcome) {
        let Execution { run, call, amount, outcome: before, .. } = self.executions[number];
        let own = &mut self.runs[run];
        if before != Outcome::Unreported || own.calls[&(call, amount)] != number {
            return;
        }
        let attempt = call_event(run, call, amount);
        self.bed.pass(&match outcome {
            Outcome::Done => done(&attempt, json!(number)),
            Outcome::TimedOut => failed(&attempt, json!({"timeout": true})),
            _ => never_ran(&attempt),
        });
        self.executions[number].outcome = outcome;
        own.timed_out.extend((outcome == Outcome::TimedOut).then_some((amount, number)));
        own.actions -= usize::from(outcome == Outcome::NeverRan);
        if outcome == Outcome::Done {
            own.retries = 0;
        } else {
            own.count_retry();
        }
        let moot: &[Status] = match outcome {
            Outcome::Done => &[Status::Open, Status::Approved],
            Outcome::NeverRan => &[Status::Open],
            _ => &[],
        };
        own.tickets.retain(|_, own| own.doubts != Some(number) || !moot.contains(&own.status));
    }

    fn decide(&mut self, id: &str, status: Status) {
        let decided = match status {
            Status::Approved => self.bed.operator.approve(id, "lee", None),
            Status::Rejected => self.bed.operator.reject(id, "lee", "No"),
            Status::Open => self.bed.operator.withdraw(id, "lee", None),
        };
        let needed = if status == Status::Open { Status::Approved } else { Status::Open };
        let mut live = self.runs.iter_mut().flat_map(|run| run.tickets.values_mut());
        let ticket = live.find(|own| own.id == id && own.status == needed);
        assert_eq!(decided.is_ok(), ticket.is_some(), "{decided:?}");
        ticket.into_iter().for_each(|ticket| ticket.status = status);
    }

    fn prompt(&mut self, run: usize) {
        self.bed.pass(&event(run, &saying("prompt", "Go on.")));
        self.runs[run].has_begun = true;
        self.runs[run].tickets.retain(|_, ticket| ticket.status != Status::Rejected);
    }

    fn resume(&mut self, run: usize) {
        let own = &mut self.runs[run];
        let resumed = self.bed.operator.resume(&format!("r{run}"), "lee", None);
        assert_eq!(resumed.is_ok(), own.is_suspended, "{resumed:?}");
        if std::mem::take(&mut own.is_suspended) {
            (own.retries, own.actions_at_resume) = (0, own.actions);
        }
    }

    fn set_halted(&mut self, is_halted: bool) {
        self.is_halted = is_halted;
        match is_halted {
            true => drop(self.bed.operator.halt(None, "lee", None).unwrap()),
            false => drop(self.bed.operator.lift_halt(None, "lee", None).unwrap()),
        }
    }

    fn advance(&mut self, seconds: i64) {
        self.bed.advance(seconds);
        self.now += seconds;
        self.runs.iter_mut().for_each(|run| run.tickets.retain(|_, own| own.expires > self.now));
    }

    fn take_step(&mut self, random: &mut Rng, step: usize) {
        let (run, amount) = (random.usize(..RUNS), random.choice(AMOUNTS).unwrap());
        let recent = |count: usize, random: &mut Rng| random.choice(count.saturating_sub(4)..count);
        let execution = recent(self.executions.len(), random);
        let ticket = recent(self.issued.len(), random).map(|own| self.issued[own].clone());
        match (random.u8(..100), execution, ticket) {
            (0..15, Some(number), _) => {
                let Execution { run, call, amount: same, .. } = self.executions[number];
                self.propose(run, call, if random.u8(..5) == 0 { amount } else { same });
            }
            (15..30, Some(number), _) => {
                let outcomes = [Outcome::Done, Outcome::Done, Outcome::TimedOut, Outcome::NeverRan];
                self.report(number, random.choice(outcomes).unwrap());
            }
            (30..42, _, Some(id)) => self.decide(&id, Status::Approved),
            (42..45, _, Some(id)) => self.decide(&id, Status::Rejected),
            (45..48, ..) => self.prompt(run),
            (48..56, ..) => self.resume(run),
            (56..60, ..) => self.advance(10 * MINUTE * random.i64(1..7)),
            (60..63, ..) => self.set_halted(random.u8(..8) == 0),
            (64..68, _, Some(id)) => self.decide(&id, Status::Open),
            (63, ..) => self.bed.gate = Gate::new(self.bed.options.clone()),
            _ => self.propose(run, step, amount),
        }
    }

    fn compare(&self) {
        let mut queue = BTreeSet::new();
        for (number, run) in self.runs.iter().enumerate().filter(|(_, run)| run.has_begun) {
            let open = run.tickets.values().filter(|ticket| ticket.status == Status::Open);
            let waits = run.is_suspended || open.clone().count() > 0;
            queue.extend(open.map(|ticket| ticket.id.clone()));
            let state = self.bed.state(&format!("r{number}"));
            let is_busy = state == RunState::Executing && !run.is_suspended;
            assert!(is_busy || waits == (state == RunState::WaitingOnHuman), "{state:?}");
            assert!(self.used(actor(number)) <= BUDGET);
        }
        assert_eq!(BTreeSet::from_iter(self.bed.queue()), queue);
    }
}

#[test]
fn the_gate_agrees_with_the_model() {
    let mut seen = BTreeSet::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let mut model = Model {
            bed: Bed::new(POLICY),
            now: 0,
            is_halted: false,
            runs: <_>::default(),
            executions: Vec::new(),
            issued: Vec::new(),
            seen,
        };
        for step in 0..STEPS {
            model.take_step(&mut random, step);
            model.compare();
        }
        assert_eq!(model.bed.operator.verify(None).unwrap().flaw, None);
        seen = model.seen;
    }
    assert_eq!(seen.len(), 9, "some verdict never came up: {seen:?}");
}
