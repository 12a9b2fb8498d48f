//! After eleven steps, an agent tries to mail itemised expenses outside the company. The contract
//! refuses that, and a summary waits for finance, who reject it. A new process then resumes from
//! the checkpoint and notifies in the app, repeating no step.

use std::error::Error;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use seamgate::{Agent, Code, Gate, Operator, Options, RunState, Stopped};
use serde_json::{Value, json};

const POLICY: &str = r#"
tools:
  fetch_expense: {tier: read, labels: [private]}
  notify_in_app: {tier: reversible}
  send_report:
    tier: outbound
    schema:   # no property for items, so they cannot be sent
      type: object
      required: [to, total]
      properties: {to: {type: string, format: email}, total: {type: number}}

approvers: {finance: [dana]}

allow: [send_report]
ask:
  - id: outside-address
    match: send_report
    when: '"private" in run.labels && !args.to.endsWith("@example.com")'
    approvers: [finance]
    reason: Expenses leave the company only if finance agrees.
"#;
const RUN: &str = "expenses-march";
const STEPS: usize = 11;
const OUTSIDER: &str = "audit@example.org";
/// Set for the second process: the folder that the first one worked in.
const RESUME_IN: &str = "EXPENSES_FOLDER";

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Stands in for the tools, and writes down each call that really runs.
struct Tools<'a> {
    run: Agent<'a>,
    folder: &'a Path,
}

impl Tools<'_> {
    fn call(&self, id: &str, tool: &str, args: Value) -> Result<Value, Stopped<io::Error>> {
        self.run.call(id, tool, args, |_| {
            let journal = self.folder.join("journal");
            writeln!(OpenOptions::new().create(true).append(true).open(journal)?, "{id}")?;
            Ok(json!({"amount": 40}))
        })
    }

    /// Goes on from the last checkpoint, if there is one.
    fn gather(&self) -> Outcome<Vec<i64>> {
        let saved = self.run.last_checkpoint()?.unwrap_or(json!([]));
        let mut amounts: Vec<i64> = serde_json::from_value(saved)?;
        for number in amounts.len()..STEPS {
            let id = format!("fetch-{number}");
            let expense = self.call(&id, "fetch_expense", json!({ "number": number }))?;
            amounts.extend(expense["amount"].as_i64());
            self.run.checkpoint(json!(amounts))?;
        }
        Ok(amounts)
    }

    /// Tries to mail `report`, which the gate must stop with `code`.
    fn try_mail(&self, id: &str, report: Value, code: Code) -> Outcome<Stopped<io::Error>> {
        let stopped = self.call(id, "send_report", report).err().ok_or("it was sent")?;
        println!("{id}: {stopped}");
        assert_eq!(stopped.verdict().map(|verdict| verdict.code), Some(code));
        Ok(stopped)
    }
}

fn summary(amounts: &[i64]) -> Value {
    json!({"to": OUTSIDER, "total": amounts.iter().sum::<i64>()})
}

fn options(folder: &Path) -> Options {
    Options::isolated(folder.join("seamgate.yaml"), folder.join("state"))
}

/// Works until a person is needed, and gives the ticket.
fn first_process(folder: &Path) -> Outcome<String> {
    let gate = Gate::new(options(folder));
    let tools = Tools { run: gate.run(RUN).actor("expense-bot"), folder };
    let amounts = tools.gather()?;
    let mut itemised = summary(&amounts);
    itemised["items"] = json!(amounts);
    tools.try_mail("itemised", itemised, Code::Contract)?;
    match tools.try_mail("summary", summary(&amounts), Code::Rule)? {
        Stopped::NeedsApproval { ticket, .. } => Ok(ticket),
        other => Err(other.into()),
    }
}

fn second_process(folder: &Path) -> Outcome {
    let gate = Gate::new(options(folder));
    let tools = Tools { run: gate.run(RUN), folder };
    let report = summary(&tools.gather()?);
    let rejection = tools.try_mail("summary", report.clone(), Code::Rejected)?;
    assert!(rejection.to_string().contains("in the app"));
    tools.call("notify", "notify_in_app", report)?;
    let end = tools.run.finish("The auditor has been notified in the app.")?;
    println!("The run ended. {}", end.reason.unwrap_or_default());
    assert_eq!(end.refusals.len(), 2);
    Ok(())
}

fn main() -> Outcome {
    if let Some(folder) = std::env::var_os(RESUME_IN) {
        return second_process(folder.as_ref());
    }
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    fs::write(folder.join("seamgate.yaml"), POLICY)?;
    let ticket = first_process(folder)?;

    let operator = Operator::new(options(folder));
    assert_eq!(operator.run(RUN)?.run.state, RunState::WaitingOnHuman);
    operator.reject(&ticket, "dana", "Nothing goes out by mail; notify them in the app")?;

    let mut again = Command::new(std::env::current_exe()?);
    assert!(again.args(std::env::args_os().skip(1)).env(RESUME_IN, folder).status()?.success());
    let fetches: String = (0..STEPS).map(|number| format!("fetch-{number}\n")).collect();
    assert_eq!(fs::read_to_string(folder.join("journal"))?, fetches + "notify\n");
    assert_eq!(operator.run(RUN)?.run.state, RunState::Succeeded);
    Ok(())
}

#[test]
fn a_new_process_resumes_and_repeats_no_step() -> Outcome {
    main()
}
