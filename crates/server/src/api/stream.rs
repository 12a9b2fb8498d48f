//! The live stream of records.
//!
//! Each reader pulls from the store at its own pace. So it sees what any server or hook wrote, can
//! resume anywhere, and holds nobody up when it is slow.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::Write;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderValue;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use schemars::{JsonSchema, SchemaGenerator};
use seamgate::{Filter, Operator, OperatorError, lock};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::Cursor;
use super::records::{shows, visible_to};
use crate::admission::text;
use crate::answer::{Answer, Described, described, typed};
use crate::call::{ApiRequest, Holder};
use crate::problem::Kind;
use crate::site::{Caller, Team};

const MEDIA_TYPE: &str = "text/event-stream";
/// How many streams one name may have open.
const MAX_STREAMS: usize = 64;
/// How many records one read looks at, and about how much it may give.
const CHUNK_RECORDS: i64 = 2000;
const CHUNK_BYTES: usize = 128 << 10;
/// How often a quiet stream says that it is alive, and looks whether it should end.
const HEARTBEAT: Duration = Duration::from_secs(10);
const LOOK: Duration = Duration::from_millis(250);

/// The streams that are open, and the end of the log as they know it.
#[derive(Default)]
pub(crate) struct Streams {
    by_name: Mutex<BTreeMap<String, usize>>,
    head: watch::Sender<i64>,
}

impl Streams {
    pub fn count(&self) -> usize {
        self.head.receiver_count()
    }

    /// One look at the store serves all readers. A failure ends them by way of their tokens.
    pub fn advance(&self, operator: &Operator) {
        if self.count() > 0
            && let Ok(head) = operator.head()
        {
            self.head.send_if_modified(|own| std::mem::replace(own, head.seq) != head.seq);
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    /// Begin after this `seq`, not at the end of the log. The header `Last-Event-ID` goes first.
    cursor: Option<Cursor>,
}

pub(super) struct Events(Body);

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        let mut response = typed(MEDIA_TYPE, self.0);
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

impl Described for Events {
    fn responses(_: &mut SchemaGenerator) -> Value {
        let words = "Server-sent events: `id` is the record's `seq`, and `data` the record.";
        json!({"200": described(words, MEDIA_TYPE, json!({"type": "string"}))})
    }
}

pub(super) async fn follow(call: ApiRequest<Team, Holder, Start>) -> Answer<Events> {
    let ApiRequest { site: team, who: Holder(caller), query, request, .. } = call;
    let resumed = text(&request, "last-event-id").filter(|own| !own.is_empty()).map(str::parse);
    let resumed = resumed.transpose();
    let resumed = resumed.map_err(|_| Kind::BadRequest.because("Last-Event-ID is no `seq`"))?;
    let end = team.operate(Operator::head).await?.seq;
    let position = resumed.or(query.cursor.map(|own| own.0)).map_or(end, |own| own.clamp(0, end));
    let reader = Reader::open(team, caller, position)?;
    let chunks = stream::unfold(reader, async |mut own| Some((own.next().await?, own)));
    // An id without data is no event, but tells the client where to resume.
    let opening = stream::iter([format!(": open\nid: {position}\n\n")]);
    Ok(Events(Body::from_stream(opening.chain(chunks).map(Ok::<_, Infallible>))))
}

struct Reader {
    team: Arc<Team>,
    caller: Caller,
    position: i64,
    head: watch::Receiver<i64>,
}

impl Reader {
    fn open(team: Arc<Team>, caller: Caller, position: i64) -> Answer<Self> {
        let mut by_name = lock(&team.streams.by_name);
        let open = by_name.entry(caller.name().unwrap_or_default().to_owned()).or_default();
        if *open == MAX_STREAMS {
            return Err(Kind::Busy.because(format!("this name has {MAX_STREAMS} streams open")));
        }
        *open += 1;
        drop(by_name);
        Ok(Self { head: team.streams.head.subscribe(), team, caller, position })
    }

    /// The next text to send, or `None` once the stream must end.
    async fn next(&mut self) -> Option<String> {
        let started = Instant::now();
        loop {
            let head = *self.head.borrow_and_update();
            let mut chunk = String::new();
            if self.position < head {
                let (caller, after) = (self.caller.clone(), self.position);
                let reading = self.team.operate(move |own| read(own, &caller, after, head));
                (chunk, self.position) = reading.await.ok()?;
            } else {
                let _ = timeout(LOOK, self.head.changed()).await;
            }
            // After the read, so that nothing written since a revocation is sent.
            if !self.may_go_on().await {
                return None;
            } else if !chunk.is_empty() {
                return Some(chunk);
            } else if started.elapsed() >= HEARTBEAT {
                return Some(":\n\n".into());
            }
        }
    }

    async fn may_go_on(&self) -> bool {
        let Caller::Holder { digest, .. } = &self.caller else { return false };
        let is_stopping = *self.team.stopping.borrow();
        !is_stopping && matches!(self.team.holder(digest.clone()).await, Ok((_, None)))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut by_name = lock(&self.team.streams.by_name);
        let name = self.caller.name().unwrap_or_default();
        by_name.get_mut(name).into_iter().for_each(|open| *open -= 1);
        by_name.retain(|_, open| *open > 0);
    }
}

/// Records as events, and the position up to which the log was read.
fn read(
    operator: &Operator,
    caller: &Caller,
    after: i64,
    head: i64,
) -> Result<(String, i64), OperatorError> {
    let through = Some(head.min(after + CHUNK_RECORDS));
    let filter = Filter { after, through, ..visible_to(caller) };
    let (mut chunk, mut cut_at) = (String::new(), None);
    let through = operator.records(&filter, |record| {
        if shows(caller, &record) {
            let _ = write!(chunk, "id: {}\ndata: {}\n\n", record.seq, record.to_json());
        }
        if chunk.len() < CHUNK_BYTES {
            return ControlFlow::Continue(());
        }
        cut_at = Some(record.seq);
        ControlFlow::Break(())
    })?;
    Ok((chunk, cut_at.unwrap_or(through)))
}
