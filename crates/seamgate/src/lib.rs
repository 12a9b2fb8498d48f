//! A deterministic gate for the actions of AI agents.
//!
//! A [`Gate`] judges each action against one policy, and records the attempt and its effect. It is
//! the agent's handle, and cannot approve. An [`Operator`] is the person's.
//!
//! ```
//! use seamgate::{Gate, Operator, Options, Stopped};
//! use serde_json::json;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let (policy, state) = (folder.path().join("seamgate.yaml"), folder.path().join("state"));
//! std::fs::write(&policy, "tools: {issue_refund: {tier: irreversible}}")?;
//! let options = Options { policy: Some(policy), state, ..Options::from_environment() };
//! let gate = Gate::new(options.clone());
//! let run = gate.run("support-4711").actor("support-bot");
//! let refund = || {
//!     run.call("refund-1", "issue_refund", json!({"amount": 600}), |args| {
//!         Ok::<_, String>(json!({"refunded": args["amount"]}))
//!     })
//! };
//!
//! let Err(Stopped::NeedsApproval { ticket, .. }) = refund() else { unreachable!() };
//! Operator::new(options).approve(&ticket, "finance", None)?;
//! assert_eq!(refund()?, json!({"refunded": 600}));
//! # Ok(())
//! # }
//! ```

mod backlog;
mod case;
mod checks;
mod digest;
mod event;
mod explain;
mod export;
mod gate;
mod history;
pub mod json;
mod judge;
mod machine;
mod mask;
pub mod network;
mod operator;
mod options;
#[doc(hidden)]
pub mod origin;
mod outside;
mod pages;
mod pause;
mod pins;
mod pool;
mod prune;
mod reactions;
mod record;
mod recorder;
mod remote;
mod repair;
mod replay;
mod report;
mod review;
mod run;
mod settle;
mod shared_store;
pub mod sheet;
mod sources;
mod starter;
mod stretch;
mod tally;
mod testing;
mod text;
mod tokens;
mod tools;
mod undo;
mod verdict;
mod vouch;
mod wording;

pub use case::Case;
pub use digest::of_value as value_digest;
pub use event::{Event, Hook, Host, Seam};
pub use explain::{Explanation, Match};
pub use export::EXPORT_TURN;
pub use gate::boundary::shows_secret;
pub use gate::{Gate, PolicyStatus, panic_fault};
pub use operator::{Halt, Operator, OperatorError, RunDetails, local_user, short_run_id};
pub use options::{Clock, Options, SECRET_VARIABLES};
pub use pause::Pause;
pub use pins::Pin;
pub use reactions::{ReactionStatus, Sweeper, carry_lane, run_as_command};
pub use record::Say;
pub use remote::{Client, Identity, Offer, Server, Standing};
pub use replay::{Change, ReplayScope, Replayed, Shift};
pub use report::shape::*;
pub use review::{Review, Reviews, Why};
pub use run::{Agent, Stopped};
pub use seamgate_effects as effects;
pub use seamgate_policy::{
    Contract, Expectation, Level, Pack, PackRule, Period, Problem, Role, json_schema, packs,
};
pub use seamgate_store::{
    Answer, Filter, Head, MAX_PAGE, Order, Page, Paging, Pruned, Record, Refusal, Repaired, Run,
    RunState, Ticket, TicketAction, TicketCopy, TicketDecision, TicketFilter, TicketStatus,
    Timestamp, Verification,
};
#[doc(hidden)]
pub use shared_store::lock;
pub use sources::Trusted;
pub use starter::starter_policy;
pub use stretch::Progress;
pub use testing::{Findings, TestOutcome};
pub use text::{gist, visible};
pub use tokens::{KEYRING_LEASE, Keyring, SESSION_LIFE, Secret, Session, Token, TokenRole};
pub use undo::{Undoable, Undone};
pub use verdict::{Code, Decision, Fault, FaultKind, Verdict};
