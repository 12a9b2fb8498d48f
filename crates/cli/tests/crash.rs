//! Kills racing hooks and approvers at random points, then audits the store.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use seamgate::{Code, Event, Filter, Gate, Operator, Options, Record, TicketStatus};
use serde_json::{Value, json};

const KILLS: usize = 1000;
const HOOKS: u64 = 3;
const APPROVERS: u64 = 2;
/// All work moves on to a new run, with a budget of its own, after this many kills.
const KILLS_PER_RUN: usize = 40;
const EVENTS_PER_HOOK: usize = 12;
const BUDGET: i64 = 3000;
const POLICY: &str = "
timeout: 20s
tools: {refund: {tier: irreversible}}
allow: [refund]
ask: [{match: refund, when: args.amount > 100}]
limits: [{match: refund, sum: args.amount, max: 3000, per: run}]
runs: {max_retries: 1000000}
";

struct Race {
    folder: tempfile::TempDir,
    kills: AtomicUsize,
    /// Each event that got its answer, with the verdict.
    answered: Mutex<Vec<(Value, Value)>>,
    /// The tickets whose approval was confirmed.
    confirmed: Mutex<Vec<String>>,
}

fn refund(run: &Value, amount: i64) -> Value {
    let args = json!({ "amount": amount });
    json!({"event": "before_action", "run": run, "actor": "bot", "tool": "refund", "args": args})
}

impl Race {
    fn options(&self) -> Options {
        Options::isolated(self.folder.path().join("policy.yaml"), self.folder.path().join("state"))
    }

    fn is_over(&self) -> bool {
        self.kills.load(Ordering::SeqCst) >= KILLS
    }

    fn start(&self, args: &[&str]) -> Child {
        let (options, folder) = (self.options(), self.folder.path());
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamgate"));
        command.args(args).current_dir(folder).env_clear().env("HOME", folder);
        command.env("SEAMGATE_HOME", options.state).env("SEAMGATE_POLICY", options.policy.unwrap());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Says whether the process was still running.
    fn kill_within(&self, child: &mut Child, span: Duration, random: &mut Rng) -> bool {
        thread::sleep(span.mul_f64(random.f64()));
        child.kill().unwrap();
        let was_running = child.wait().unwrap().signal().is_some();
        self.kills.fetch_add(usize::from(was_running), Ordering::SeqCst);
        was_running
    }

    /// An attempt and its effect. Some ids are shared, so that hooks race for one call.
    fn call(&self, random: &mut Rng) -> [Value; 2] {
        let run = json!(format!("r{}", self.kills.load(Ordering::SeqCst) / KILLS_PER_RUN));
        let amount = random.choice([7, 50, 101, 150, 200]).unwrap();
        let id = if random.u8(..4) == 0 { random.u64(..3) } else { random.u64(..) };
        let mut before = refund(&run, amount);
        before["call"] = format!("{amount}-{id}").into();
        let mut after = before.clone();
        (after["event"], after["result"]) = ("after_action".into(), "paid".into());
        [before, after]
    }

    /// Kills each hook while it starts, or somewhere in the event that follows a few answers.
    fn run_hooks(&self, mut random: Rng) {
        let mut pace = Duration::from_millis(5);
        while !self.is_over() {
            let mut child = self.start(&["hook", "json"]);
            let mut stdin = child.stdin.take().unwrap();
            let mut stdout = BufReader::new(child.stdout.take().unwrap());
            let [mut event, mut effect] = self.call(&mut random);
            for left in (0..random.usize(1..=EVENTS_PER_HOOK)).rev() {
                stdin.write_all(format!("{event}\n").as_bytes()).unwrap();
                let (sent, mut line) = (Instant::now(), String::new());
                if left == 0 {
                    self.kill_within(&mut child, pace, &mut random);
                }
                stdout.read_line(&mut line).unwrap();
                if left == 0 && !line.ends_with('\n') {
                    break;
                }
                pace = (3 * pace + sent.elapsed()) / 4;
                let verdict: Value = serde_json::from_str(&line).unwrap();
                let has_run = event != effect && verdict["decision"] == "allow";
                self.answered.lock().unwrap().push((event, verdict));
                if has_run {
                    event = effect.clone();
                } else {
                    [event, effect] = self.call(&mut random);
                }
            }
            assert!(child.wait().unwrap().signal().is_some(), "the hook ended by itself");
        }
    }

    /// The time to the kill adapts, so that about half of the approvers finish.
    fn run_approvers(&self, mut random: Rng) {
        let operator = Operator::new(self.options());
        let mut span = Duration::from_millis(20);
        while !self.is_over() {
            let open = operator.tickets(false).unwrap();
            // The store's log must also be recovered by processes that find nobody else using it.
            operator.close();
            let Some(ticket) = random.choice(&open[open.len().saturating_sub(3)..]) else {
                thread::sleep(span);
                continue;
            };
            let mut child = self.start(&["approve", &ticket.id]);
            let was_running = self.kill_within(&mut child, span, &mut random);
            span = span.mul_f64(if was_running { 1.1 } else { 0.9 });
            let mut said = String::new();
            child.stdout.take().unwrap().read_to_string(&mut said).unwrap();
            if said.contains("is approved") {
                self.confirmed.lock().unwrap().push(ticket.id.clone());
            }
        }
    }
}

fn log(operator: &Operator) -> Vec<Value> {
    let mut records = Vec::new();
    let keep = |record: Record| {
        records.push(serde_json::from_str(&record.body).unwrap());
        ControlFlow::Continue(())
    };
    operator.records(&Filter::default(), keep).unwrap();
    records
}

fn is_let_through(record: &Value) -> bool {
    record["event"] == "before_action" && record["decision"] == "allow"
}

fn audit_answers(race: &Race, log: &[Value]) {
    let key = |event: &Value, verdict: &Value| {
        let asked = ["event", "run", "call"].map(|name| &event[name]);
        let told = ["decision", "code", "execution_id", "ticket"].map(|name| &verdict[name]);
        json!([asked, told]).to_string()
    };
    let mut recorded = BTreeMap::<_, usize>::new();
    log.iter().for_each(|record| *recorded.entry(key(record, record)).or_default() += 1);
    for (event, verdict) in race.answered.lock().unwrap().iter() {
        assert!(verdict["fault"].is_null(), "{verdict}");
        let count = recorded.entry(key(event, verdict)).or_default();
        assert!(*count > 0, "a verdict is missing from the log: {event} {verdict}");
        *count -= 1;
    }
}

/// Gives how many approvals were spent.
fn audit_approvals(race: &Race, operator: &Operator, log: &[Value]) -> usize {
    let (mut approved, mut spent, mut calls) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for record in log {
        let id = record["ticket"].as_str().unwrap_or_default();
        if record["event"] == "ticket_approved" {
            assert!(approved.insert(id), "approved twice: {record}");
        } else if is_let_through(record) {
            let is_new = calls.insert((record["run"].as_str(), record["call"].as_str()));
            if !is_new || record["args"]["amount"].as_i64() > Some(100) {
                assert!(approved.contains(id), "it went through unapproved: {record}");
            }
            if !id.is_empty() {
                assert!(spent.insert(id), "spent twice: {record}");
                assert_eq!(operator.ticket(id).unwrap().action.args, record["args"]);
            }
        }
    }
    for ticket in operator.tickets(true).unwrap() {
        let id = ticket.id.as_str();
        assert_eq!(ticket.decided_by.is_some(), approved.contains(id), "{ticket:?}");
        assert_eq!(ticket.status == TicketStatus::Spent, spent.contains(id), "{ticket:?}");
    }
    assert!(race.confirmed.lock().unwrap().iter().all(|id| approved.contains(id.as_str())));
    spent.len()
}

/// Each counter must hold exactly what the log says was let through.
fn audit_budgets(gate: &Gate, log: &[Value]) {
    let mut paid = BTreeMap::<_, i64>::new();
    for record in log.iter().filter(|record| is_let_through(record)) {
        *paid.entry(record["run"].as_str()).or_default() +=
            record["args"]["amount"].as_i64().unwrap();
    }
    for (run, paid) in paid {
        assert!(paid <= BUDGET, "{run:?} paid {paid}");
        let code =
            |amount| gate.check(&Event::from_value(refund(&json!(run), amount)).unwrap()).code;
        assert_ne!(code(BUDGET - paid), Code::Limit, "{run:?} was charged for more than ran");
        assert_eq!(code(BUDGET - paid + 1), Code::Limit, "{run:?} lost a charge");
    }
}

#[test]
fn a_thousand_kills_spend_no_approval_twice_exceed_no_budget_and_lose_no_record() {
    let race = &Race {
        folder: tempfile::tempdir().unwrap(),
        kills: AtomicUsize::new(0),
        answered: Mutex::default(),
        confirmed: Mutex::default(),
    };
    std::fs::write(race.options().policy.unwrap(), POLICY).unwrap();
    thread::scope(|scope| {
        for seed in 0..HOOKS {
            scope.spawn(move || race.run_hooks(Rng::with_seed(seed)));
        }
        for seed in HOOKS..HOOKS + APPROVERS {
            scope.spawn(move || race.run_approvers(Rng::with_seed(seed)));
        }
    });

    let operator = Operator::new(race.options());
    assert_eq!(operator.verify(None).unwrap().flaw, None);
    let log = log(&operator);
    audit_answers(race, &log);
    let spent = audit_approvals(race, &operator, &log);
    audit_budgets(&Gate::new(race.options()), &log);

    let limited = log.iter().filter(|record| record["code"] == "limit").count();
    let events = log.iter().filter(|record| record["event"] != "ticket_approved").count();
    let unanswered = events - race.answered.lock().unwrap().len();
    println!(
        "{events} events, {unanswered} killed after their commit, {spent} approvals spent, {limited} over budget"
    );
    assert!(spent > 0 && limited > 0, "the race never reached what it is meant to test");
}
