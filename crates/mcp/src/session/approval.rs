//! Puts an ask to the client's own user, where there is one and the rule names nobody else.

use std::sync::Arc;
use std::time::{Duration, Instant};

use seamgate::{Code, Decision, Operator, Ticket, Verdict, local_user, visible};
use serde_json::{Value, json};

use super::{MAX_OPEN, Request, Session};
use crate::message::Message;
use crate::protocol::{CAPABILITIES_KEY, ELICIT};
use crate::{fresh_id, lock, warn};

/// How long a call is held for an answer. Common clients give a call up after a minute.
const HOLD_TIME: Duration = Duration::from_secs(50);
/// How long a modern client may take to come back with one.
const OFFER_TIME: Duration = Duration::from_secs(3600);
/// The most that a person is asked to read in a form. A larger call waits for `seamgate approve`.
const MAX_SHOWN_BYTES: usize = 8192;
/// Starts the ids of the gateway's questions, and is the key of the one in `inputRequests`.
const MARK: &str = "seamgate-approval";

/// A ticket that the user has been asked about.
pub(super) struct Offer {
    /// The id of the gateway's request, or in the modern era its `requestState`.
    pub id: Value,
    ticket: String,
    /// In the legacy era, the call that waits, and the refusal that it gets without an answer.
    held: Option<(Request, Verdict)>,
    until: Instant,
}

impl Session {
    /// Asks the user about a stopped request if that can be done, and otherwise refuses it.
    pub(super) fn put_to_user(&self, request: Request, verdict: Verdict) {
        let ticket = self.ticket_for_user(&request, &verdict);
        let asking =
            ticket.and_then(|ticket| Some((form(&ticket)?, ticket.id, fresh_id(MARK).ok()?)));
        let Some((form, ticket, id)) = asking else { return self.refuse(&request, &verdict) };
        let (now, id) = (Instant::now(), Value::from(id));
        let offer = Offer { id: id.clone(), ticket, held: None, until: now + OFFER_TIME };
        if request.message.is_modern() {
            self.state().approvals.push(offer);
            let result = json!({
                "resultType": "input_required",
                "inputRequests": {MARK: {"method": ELICIT, "params": form}},
                "requestState": id,
                "_meta": {"seamgate": verdict},
            });
            return self.answer(&request, Message::result(request.message.id(), result), 200);
        }
        let reply = request.reply.clone();
        // The call must not time out first, as if the server were slow.
        let until = now + HOLD_TIME.min(self.gateway.config.timeout * 3 / 4);
        self.state().approvals.push(Offer { held: Some((request, verdict)), until, ..offer });
        reply.send(Message::request(&id, ELICIT, form).text);
    }

    fn ticket_for_user(&self, request: &Request, verdict: &Verdict) -> Option<Ticket> {
        let (state, params) = (self.state(), request.message.params());
        let capabilities = params["_meta"].get(CAPABILITIES_KEY).unwrap_or(&state.capabilities);
        let modes = capabilities["elicitation"].as_object()?;
        let is_due = self.gateway.config.elicits
            // A server takes no approval from an actor.
            && self.gateway.options.server.is_none()
            && (modes.is_empty() || modes.contains_key("form"))
            && verdict.decision == Decision::Ask
            // That one takes looking into, and not a quick yes.
            && verdict.code != Code::UnknownOutcome
            && !request.was_put_to_user
            && params.get("requestState").or(params.get("inputResponses")).is_none()
            && state.approvals.len() < MAX_OPEN;
        drop(state);
        let id = verdict.ticket.as_ref().filter(|_| is_due)?;
        self.gateway.ledger.gate.ticket(id).ok()?.filter(|ticket| ticket.local)
    }

    fn take_offers(&self, is_wanted: impl Fn(&Offer) -> bool) -> Vec<Offer> {
        self.state().approvals.extract_if(.., |own| is_wanted(own)).collect()
    }

    /// A modern client repeats the call with the user's answer, which the server must not see.
    pub(super) fn take_up_approval(&self, request: &mut Request) {
        let params = request.message.params();
        let state = &params["requestState"];
        if state.as_str().is_some_and(|state| state.starts_with(MARK)) {
            for offer in self.take_offers(|own| own.id == *state && own.held.is_none()) {
                self.decide(&offer.ticket, &params["inputResponses"][MARK]);
            }
            request.was_put_to_user = true;
            request.message.set(&["params", "requestState"], None);
            request.message.set(&["params", "inputResponses"], None);
        }
    }

    /// A legacy client answers the gateway's own request.
    pub(super) fn user_answered(self: &Arc<Self>, answer: &Message) {
        let _turn = lock(&self.turn);
        for offer in self.take_offers(|own| own.id == *answer.id()) {
            if let Some((mut request, verdict)) = offer.held.filter(|own| self.is_awaited(&own.0)) {
                request.was_put_to_user = true;
                match self.decide(&offer.ticket, &answer.value["result"]) {
                    true => self.judge(request),
                    false => self.refuse(&request, &verdict),
                }
            }
        }
    }

    /// Gives whether the user decided. A form that is dismissed leaves the ticket open.
    fn decide(&self, ticket: &str, answer: &Value) -> bool {
        let (operator, user) = (Operator::new(self.gateway.options.clone()), local_user());
        let outcome = match (answer["action"].as_str(), answer["content"]["approve"].as_bool()) {
            (Some("accept"), Some(true)) => {
                operator.approve(ticket, &user, Some("Approved in the MCP client."))
            }
            (Some("accept"), Some(false)) | (Some("decline"), _) => {
                let note = "Declined in the MCP client.";
                // A yes from elsewhere must not run a call that its own user has just declined.
                drop(operator.withdraw(ticket, &user, Some(note)));
                operator.reject(ticket, &user, note)
            }
            _ => return false,
        };
        // A rejection from elsewhere stands, and the verdict will say so.
        outcome.err().inspect(|error| warn(error));
        true
    }

    /// The call with this `serial` is cancelled, so its question is too.
    pub(super) fn withdraw_approval(&self, serial: u64) {
        self.withdraw(|own| own.held.as_ref().is_some_and(|held| held.0.serial == serial));
    }

    pub(super) fn expire_approvals(&self, now: Instant) {
        let held = self.withdraw(|own| now > own.until);
        held.iter().for_each(|(request, verdict)| self.refuse(request, verdict));
    }

    fn withdraw(&self, is_due: impl Fn(&Offer) -> bool) -> Vec<(Request, Verdict)> {
        let withdraw = |offer: Offer| {
            let cancellation = Message::cancellation(&offer.id, "the call no longer waits");
            offer.held.inspect(|held| drop(held.0.reply.send(cancellation.text)))
        };
        self.take_offers(is_due).into_iter().filter_map(withdraw).collect()
    }
}

/// What the user is shown: all of the action, or nothing.
fn form(ticket: &Ticket) -> Option<Value> {
    let args = ticket.action.args.to_string();
    let loss = (!ticket.loss.is_empty())
        .then(|| format!("This would lose {}. ", ticket.loss_in_brief().join(", ")));
    let why = loss.unwrap_or_default() + &ticket.reason;
    let [why, tool, shown, rule] =
        [&why, &ticket.action.tool, &args, &ticket.rule].map(|own| visible(own));
    let message =
        format!("seamgate: {why}\n\n{tool} {shown}\n\nRule {rule}, ticket {}.", ticket.id);
    // Some clients accept a form with no fields by themselves.
    let approve = json!({"type": "boolean", "title": "Let this call go ahead, once"});
    let schema =
        json!({"type": "object", "properties": {"approve": approve}, "required": ["approve"]});
    (args.len() <= MAX_SHOWN_BYTES).then(|| json!({"message": message, "requestedSchema": schema}))
}
