//! Times a decision, a recorded call, and both late in a long run: `cargo bench -p seamgate`.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use seamgate::effects::Place;
use seamgate::{Decision, Event, Gate, Options, Seam};
use seamgate_policy::{Action, Layer, Level, Policy, Protected, Sources};
use seamgate_world::{NoOwnWork, World};
use serde_json::{Value, json};
use tempfile::TempDir;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 401;
const DECISIONS_PER_ROUND: u32 = 200;
/// A step's time is the median of this many steps around it.
const STEPS_SAMPLED: usize = 200;
const LONG_RUN: usize = 10_000;

const CONTRACT: &str = "
tools:
  lookup: {tier: read}
  refund:
    tier: irreversible
    schema:
      type: object
      required: [order, amount]
      properties: {order: {type: string}, amount: {type: number}}
";
const LIMITED: &str = "
allow: [refund]
limits: [{match: refund, sum: args.amount, max: 1000000000, per: run, window: 24h}]
";
const VOUCHED: &str = "allow: [{match: refund, when: vouched(args.order)}]";

fn main() -> Outcome {
    println!("A decision, in ns: Policy::decide, Gate::check");
    for (name, contract) in [("a rule", ""), ("a rule and a schema", CONTRACT)] {
        for (amount, expected) in [(20, Decision::Allow), (600, Decision::Deny)] {
            for rules in [1, 1000] {
                let (alone, whole) = decision(&policy(contract, rules), amount, expected)?;
                println!("  {name:<20} {expected:?}\t{rules:>4} rules {alone:>7.0} {whole:>7.0}");
            }
        }
    }
    println!("Gate::handle, in µs: median at step 100, at step {LONG_RUN}, and mean of all");
    long_run("a read, both records", "", |gate, step| call(gate, "lookup", step, true))?;
    long_run("the same without ids", "", |gate, step| call(gate, "lookup", step, false))?;
    long_run("a payment, both records", "allow: [refund]", |gate, step| {
        call(gate, "refund", step, true)
    })?;
    long_run("the same under a limit", LIMITED, |gate, step| call(gate, "refund", step, true))?;
    long_run("a read, then vouched()", VOUCHED, |gate, step| {
        call(gate, "lookup", step, true);
        call(gate, "refund", step + 1, false);
    })?;
    long_run("an ask, with its ticket", VOUCHED, |gate, step| {
        let verdict = gate.handle(&Event { run: "r".into(), ..action("refund", step, 20) });
        assert_eq!(verdict.decision, Decision::Ask, "{verdict:?}");
    })
}

/// One rule is about the tool that is called, and each other about a tool of its own.
fn policy(contract: &str, rules: usize) -> String {
    let rule = |tool: &str| format!("  - {{match: {tool}, when: args.amount > 500}}\n");
    let others: String = (1..rules).map(|number| rule(&format!("tool_{number}"))).collect();
    let contract = contract.replace("irreversible", "reversible");
    format!("default: allow\ndeny:\n{}{others}{contract}", rule("refund"))
}

fn action(tool: &str, order: usize, amount: u32) -> Event {
    Event::action(tool, json!({"order": format!("A-{order}"), "amount": amount}))
}

fn decision(text: &str, amount: u32, expected: Decision) -> Outcome<(f64, f64)> {
    let event = action("refund", 1, amount);
    let loaded = Layer::load("/p/seamgate.yaml", Level::Project, &mut Text(text))?;
    let layers = loaded.into_iter().map(|loaded| loaded.layer).collect();
    let policy = Policy::new(layers, &Protected::default())?;
    let place = Place { cwd: "/p".into(), root: "/p".into(), home: "/h".into() };
    let world = World::new(&place, Instant::now(), &NoOwnWork);
    let action = Action::new("refund", &event.args, &place);
    let alone = nanoseconds(|| policy.decide(black_box(&action), &world).decision(), expected);
    let (_folder, gate) = gate(text)?;
    Ok((alone, nanoseconds(|| gate.check(black_box(&event)).decision, expected)))
}

fn nanoseconds(decide: impl Fn() -> Decision, expected: Decision) -> f64 {
    let round = |_| {
        let started = Instant::now();
        (0..DECISIONS_PER_ROUND).for_each(|_| assert_eq!(decide(), expected));
        started.elapsed().as_secs_f64() * 1e9 / f64::from(DECISIONS_PER_ROUND)
    };
    median(&(0..ROUNDS).map(round).collect::<Vec<_>>())
}

/// Its result names the next order.
fn call(gate: &Gate, tool: &str, order: usize, has_id: bool) {
    let call = has_id.then(|| format!("c{order}"));
    let before = Event { run: "r".into(), call, ..action(tool, order, 20) };
    let result = Some(Value::from(format!("A-{}", order + 1)));
    let after = Event { event: Seam::AfterAction, result, ..before.clone() };
    for verdict in [gate.handle(&before), gate.handle(&after)] {
        assert!(verdict.execution_id.is_some() && verdict.fault.is_none(), "{verdict:?}");
    }
}

fn long_run(name: &str, rules: &str, take_step: impl Fn(&Gate, usize)) -> Outcome {
    let (_folder, gate) = gate(&format!("{CONTRACT}{rules}"))?;
    let timed = |step| {
        let started = Instant::now();
        take_step(&gate, step);
        started.elapsed().as_secs_f64() * 1e6
    };
    let times: Vec<f64> = (0..LONG_RUN + STEPS_SAMPLED / 2).map(timed).collect();
    let early = median(&times[..STEPS_SAMPLED]);
    let late = median(&times[times.len() - STEPS_SAMPLED..]);
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    println!("  {name:<26} {early:>7.0} {late:>7.0} {mean:>7.0}");
    Ok(())
}

fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

fn gate(policy: &str) -> Outcome<(TempDir, Gate)> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("policy.yaml");
    std::fs::write(&file, policy)?;
    let gate = Gate::new(Options::isolated(file, folder.path().join("state")));
    Ok((folder, gate))
}

struct Text<'a>(&'a str);

impl Sources for Text<'_> {
    fn read(&mut self, _path: &str) -> Result<Option<String>, String> {
        Ok(Some(self.0.to_owned()))
    }

    fn home(&self) -> &str {
        "/h"
    }
}
