//! Calls that go on as tasks. A task's handle is not an effect; its final status is.
//!
//! A verdict that these functions give keeps the message that they were told of from its reader.

use std::time::{Duration, Instant};

use seamgate::Verdict;
use serde_json::{Value, json};

use super::pending::Pending;
use super::rounds::Asked;
use super::{MAX_OPEN, Session};
use crate::ledger::{Attempt, ending_in};
use crate::message::Message;
use crate::upstream::Failure;

/// A legacy task's result comes apart from its status, and is waited for this long.
const RESULT_TIME: Duration = Duration::from_secs(2);

pub(super) struct Task {
    attempt: Attempt,
    asked: Asked,
    began: Instant,
    stage: Stage,
}

enum Stage {
    Working,
    /// Its final status is known, and its result may yet be fetched.
    Ended(Instant, Value),
    /// Its final status is on record.
    Recorded,
    /// So is its result, with the verdict that withholds it.
    Judged(Option<Box<Verdict>>),
}

impl Task {
    fn new(attempt: Attempt, stage: Stage) -> Self {
        Self { attempt, asked: Asked::new(), began: Instant::now(), stage }
    }
}

/// The task that a call's `result` stands for.
pub(super) fn handle_in(result: &Value) -> Option<&Value> {
    let task = if result["resultType"] == "task" { result } else { &result["task"] };
    // What also has content is read by clients as a result, and must be judged as one.
    let is_bare = ["content", "structuredContent", "contents", "messages"]
        .iter()
        .all(|key| result.get(key).is_none_or(|own| own.as_array().is_some_and(Vec::is_empty)));
    (task["taskId"].is_string() && is_bare).then_some(task)
}

fn of_status(status: &Value) -> seamgate::Ending {
    let is_completed = status["status"] == "completed";
    let error =
        json!({"status": status["status"], "message": status["statusMessage"], "timeout": false});
    if is_completed {
        seamgate::Ending::Returned(status.clone())
    } else {
        seamgate::Ending::Reported { result: None, error }
    }
}

impl Session {
    pub(super) fn task_began(&self, attempt: Attempt, status: &Value) -> Option<Verdict> {
        let id = status["taskId"].as_str()?.to_owned();
        let replaced = self.state().tasks.insert(id, Task::new(attempt, Stage::Working));
        replaced.into_iter().for_each(|task| self.abandon_task(task));
        self.task_reported(status)
    }

    pub(super) fn task_answered(&self, pending: &Pending, answer: &Message) -> Option<Verdict> {
        let result = &answer.value["result"];
        match (pending.method.as_str(), &pending.subject) {
            ("tasks/result", Some(id)) => self.with_task(id, |task| {
                let is_over = !result.is_null() || matches!(task.stage, Stage::Ended(..));
                is_over.then(|| self.conclude(task, &answer.value)).flatten()
            }),
            ("tasks/list", _) => result["tasks"]
                .as_array()?
                .iter()
                .map(|own| self.task_reported(own))
                .fold(None, Option::or),
            _ => self.task_reported(result),
        }
    }

    pub(super) fn task_reported(&self, status: &Value) -> Option<Verdict> {
        self.with_task(status["taskId"].as_str()?, |task| {
            if !status["result"].is_null() || !status["error"].is_null() {
                return self.conclude(task, status);
            }
            match (status["status"].as_str(), &task.stage) {
                (Some("completed" | "failed"), Stage::Working) => {
                    task.stage = Stage::Ended(Instant::now(), status.clone());
                }
                (Some("cancelled"), Stage::Working) => {
                    task.stage = Stage::Recorded;
                    self.gateway.ledger.record(task.attempt.clone(), of_status(status));
                }
                _ => {}
            }
            self.judge_inputs(&status["inputRequests"], &mut task.asked)
        })
    }

    /// The client answers some of a task's questions.
    pub(super) fn task_updated(&self, params: &Value) -> Option<Verdict> {
        let responses = &params["inputResponses"];
        self.with_task(params["taskId"].as_str()?, |task| {
            let answered = task.asked.extract_if(.., |own| responses.get(&own.0).is_some());
            self.record_inputs(answered.collect(), responses)
        })
    }

    fn conclude(&self, task: &mut Task, holder: &Value) -> Option<Verdict> {
        if let Stage::Judged(verdict) = &task.stage {
            return verdict.as_deref().cloned();
        }
        self.record_inputs(std::mem::take(&mut task.asked), &Value::Null);
        let verdict =
            self.gateway.ledger.record(task.attempt.clone(), ending_in(&mut holder.clone()));
        task.stage = Stage::Judged(verdict.clone().map(Box::new));
        verdict
    }

    /// Works on a task outside the session's lock. One that began under another gateway process is
    /// reported as a call of `tasks/result`.
    fn with_task(
        &self,
        id: &str,
        work: impl FnOnce(&mut Task) -> Option<Verdict>,
    ) -> Option<Verdict> {
        let _tending = crate::lock(&self.tending);
        let known = self.state().tasks.remove(id);
        let mut task = known.unwrap_or_else(|| {
            Task::new(
                Attempt::unjudged(self.action("tasks/result", json!({"taskId": id}))),
                Stage::Recorded,
            )
        });
        let verdict = work(&mut task);
        self.state().tasks.insert(id.to_owned(), task);
        verdict
    }

    pub(super) fn abandon_task(&self, task: Task) {
        self.record_inputs(task.asked, &Value::Null);
        let effect = match &task.stage {
            Stage::Working => (&Failure::unknown("the task's end was never seen")).into(),
            Stage::Ended(_, status) => of_status(status),
            Stage::Recorded | Stage::Judged(_) => return,
        };
        self.gateway.ledger.record(task.attempt, effect);
    }

    pub(super) fn expire_tasks(&self, now: Instant) {
        let (mut state, mut due, mut surplus) = (self.state(), Vec::new(), Vec::new());
        for task in state.tasks.values_mut() {
            if let Stage::Ended(at, status) = &task.stage
                && now - *at > RESULT_TIME
            {
                due.push((task.attempt.clone(), of_status(status)));
                task.stage = Stage::Recorded;
            }
        }
        if state.tasks.len() > MAX_OPEN {
            let mut tasks: Vec<_> = state.tasks.drain().collect();
            tasks.sort_by_key(|own| {
                std::cmp::Reverse((matches!(own.1.stage, Stage::Working), own.1.began))
            });
            surplus = tasks.split_off(MAX_OPEN);
            state.tasks.extend(tasks);
        }
        drop(state);
        due.into_iter()
            .for_each(|(attempt, effect)| drop(self.gateway.ledger.record(attempt, effect)));
        surplus.into_iter().for_each(|own| self.abandon_task(own.1));
    }
}
