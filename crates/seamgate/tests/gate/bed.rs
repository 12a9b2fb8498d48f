//! A gate and an operator on one scratch store, with a clock that the test moves.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use seamgate::{
    Event, Filter, Gate, Host, Operator, Options, RunState, Ticket, Timestamp, Verdict,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub const REFUNDS: &str = r#"
tools:
  lookup: {tier: read}
  refund:
    version: 2
    tier: irreversible
    schema:
      type: object
      required: [order, amount]
      properties:
        order: {type: string, pattern: "^A-[0-9]+$"}
        amount: {type: number}
approvers: {finance: [dana, lee], legal: [lee, sam], board: [kim]}
allow: [refund]
"#;
pub const BIG_REFUNDS_ASK: &str = "
ask:
  - {id: big, match: refund, when: args.amount > 500, approvers: [finance], reason: Over 500.}
";

pub struct Bed {
    pub gate: Gate,
    pub operator: Operator,
    pub options: Options,
    pub host: Option<Host>,
    seconds: Arc<AtomicI64>,
    folder: TempDir,
}

impl Bed {
    pub fn new(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let seconds = Arc::new(AtomicI64::new(1_800_000_000));
        let now = Arc::clone(&seconds);
        let options = Options {
            clock: Arc::new(move || Timestamp::from_second(now.load(Ordering::SeqCst)).unwrap()),
            store: crate::scratch::database(),
            cwd: folder.path().into(),
            home: folder.path().join("home"),
            ..Options::isolated(folder.path().join("policy.yaml"), folder.path().join("state"))
        };
        let (gate, operator) = (Gate::new(options.clone()), Operator::new(options.clone()));
        let bed = Self { gate, operator, options, host: None, seconds, folder };
        bed.set_policy(policy);
        bed
    }

    /// The refund tools, with `more` policy.
    pub fn refunds(more: &str) -> Self {
        Self::new(&format!("{REFUNDS}{more}"))
    }

    pub fn under(self, host: Host) -> Self {
        Self { host: Some(host), ..self }
    }

    /// The timeout keeps a busy machine from turning a verdict into a fault.
    pub fn set_policy(&self, policy: &str) {
        self.write("policy.yaml", &format!("timeout: 20s\n{policy}"));
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub fn advance(&self, seconds: i64) {
        self.seconds.fetch_add(seconds, Ordering::SeqCst);
    }

    /// Unless `fields` say otherwise, an action that `bot` proposes in the run `r1`.
    pub fn event(&self, fields: &Value) -> Event {
        let usual = json!({"event": "before_action", "run": "r1", "actor": "bot"});
        let event = Event::from_value(with(&usual, fields.clone())).unwrap();
        Event { origin: self.host.clone().map(seamgate::Origin::Host).unwrap_or_default(), ..event }
    }

    pub fn send(&self, fields: &Value) -> Verdict {
        self.gate.handle(&self.event(fields))
    }

    /// Sends the event, whose verdict must have this decision and code.
    #[track_caller]
    pub fn expect(&self, fields: &Value, expected: &str) -> Verdict {
        let verdict = self.send(fields);
        assert_eq!(gist(&verdict), expected, "{fields}\n{verdict:#?}");
        verdict
    }

    /// Sends an event that must pass, and without a fault.
    #[track_caller]
    pub fn pass(&self, fields: &Value) -> Verdict {
        let verdict = self.send(fields);
        assert!(verdict.passes() && verdict.fault.is_none(), "{fields}\n{verdict:#?}");
        verdict
    }

    /// Takes the action, and reports `result`.
    #[track_caller]
    pub fn perform(&self, action: &Value, result: Value) {
        self.pass(action);
        self.pass(&done(action, result));
    }

    /// Sends an event that must be stopped with a ticket, and gives the ticket's id.
    #[track_caller]
    pub fn open_ticket(&self, fields: &Value) -> String {
        let verdict = self.send(fields);
        assert!(!verdict.passes() && verdict.ticket.is_some(), "{fields}\n{verdict:#?}");
        verdict.ticket.unwrap()
    }

    #[track_caller]
    pub fn approve(&self, ticket: &str) {
        self.operator.approve(ticket, "lee", None).unwrap();
    }

    pub fn ticket(&self, id: &str) -> Ticket {
        self.operator.ticket(id).unwrap()
    }

    pub fn queue(&self) -> Vec<String> {
        self.operator.tickets(false).unwrap().into_iter().map(|ticket| ticket.id).collect()
    }

    pub fn state(&self, run: &str) -> RunState {
        self.operator.run(run).unwrap().run.state
    }

    pub fn log(&self) -> Vec<Value> {
        let mut records = Vec::new();
        let keep = |record: seamgate::Record| {
            records.push(serde_json::from_str(&record.body).unwrap());
            ControlFlow::Continue(())
        };
        self.operator.records(&Filter::default(), keep).unwrap();
        records
    }
}

/// Every event's verdict, in as few transactions as can be.
pub fn handle_all(gate: &Gate, events: &[Event]) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    while let rest @ [first, ..] = &events[verdicts.len()..] {
        let leading = gate.handle_batch(rest);
        verdicts.extend(if leading.is_empty() { vec![gate.handle(first)] } else { leading });
    }
    verdicts
}

/// The decision and the code, as in `ask rule`.
pub fn gist(verdict: &Verdict) -> String {
    format!("{} {}", verdict.decision, verdict.code)
}

#[track_caller]
pub fn assert_says(verdict: &Verdict, words: &str) {
    assert!(verdict.reason.as_ref().is_some_and(|own| own.contains(words)), "{verdict:#?}");
}

pub fn with(fields: &Value, more: Value) -> Value {
    let mut fields = fields.as_object().unwrap().clone();
    fields.extend(more.as_object().unwrap().clone());
    fields.into()
}

pub fn in_run(run: &str, fields: &Value) -> Value {
    with(fields, json!({ "run": run }))
}

pub fn named(call: &str, fields: &Value) -> Value {
    with(fields, json!({ "call": call }))
}

pub fn action(tool: &str, args: Value) -> Value {
    json!({"tool": tool, "args": args})
}

pub fn bash(command: &str) -> Value {
    action("Bash", json!({ "command": command }))
}

pub fn lookup() -> Value {
    action("lookup", json!({}))
}

pub fn refund(amount: impl Into<Value>) -> Value {
    action("refund", json!({"order": "A-1", "amount": amount.into()}))
}

pub fn done(action: &Value, result: Value) -> Value {
    with(action, json!({"event": "after_action", "result": result}))
}

pub fn failed(action: &Value, error: Value) -> Value {
    with(action, json!({"event": "after_action", "error": error}))
}

pub fn never_ran(action: &Value) -> Value {
    failed(action, json!({"executed": false}))
}

pub fn seam(name: &str) -> Value {
    json!({ "event": name })
}

pub fn saying(name: &str, text: &str) -> Value {
    json!({"event": name, "text": text})
}
