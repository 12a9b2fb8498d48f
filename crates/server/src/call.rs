//! A request as its handler gets it. The types of its parts say who may make it and what it holds,
//! both to the server and to the OpenAPI file.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use http_body_util::BodyExt;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use seamgate::{Fault, TokenRole};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::answer::Answer;
use crate::problem::Kind;
use crate::site::{Backend, Caller, Identified};

/// The most that an event, or a list of tools, may weigh.
pub(crate) const MAX_EVENT_BYTES: usize = seamgate::json::MAX_BYTES;
/// The most that any other body may. An event of this size still joins a group.
pub(crate) const SMALL_BYTES: usize = 64 << 10;
/// The most that all larger bodies in memory may weigh together.
const BUDGET_BYTES: usize = 4 * MAX_EVENT_BYTES;
/// How long a body may take, and how much must come for each further second.
const BODY_TIME: Duration = Duration::from_secs(5);
const BYTES_A_SECOND: f64 = (64 << 10) as f64;

/// Finds out who makes a request, if it is awaited.
pub(crate) trait Identifying: Future<Output = Answer<Identified>> + Send {}

impl<F: Future<Output = Answer<Identified>> + Send> Identifying for F {}

/// Who may make a request.
pub(crate) trait Who: Sized + Send + 'static {
    /// For the API's readers; `None` if no token is needed.
    const NEEDS: Option<&'static str>;

    fn admit(caller: impl Identifying) -> impl Future<Output = Answer<Self>> + Send;
}

/// Anyone at all.
pub(crate) struct Anyone;
/// Any holder of a token or a session.
pub(crate) struct Holder(pub Caller);
/// An approver, by name.
pub(crate) struct Approver(pub String);
/// An actor. It is let in even when the store is lost, to be given a fault as its verdict.
pub(crate) struct Actor(pub Caller, pub Option<Fault>);
/// Any holder, even when the store is lost, which is when metrics are wanted most.
pub(crate) struct Scraper;

impl Who for Scraper {
    const NEEDS: Option<&'static str> = Some("For any token.");

    async fn admit(caller: impl Identifying) -> Answer<Self> {
        caller.await.map(|_| Self)
    }
}

impl Who for Anyone {
    const NEEDS: Option<&'static str> = None;

    async fn admit(_: impl Identifying) -> Answer<Self> {
        Ok(Self)
    }
}

impl Who for Holder {
    const NEEDS: Option<&'static str> = Some("For any token. An actor sees only what is its own.");

    async fn admit(caller: impl Identifying) -> Answer<Self> {
        let (caller, doubt) = caller.await?;
        doubt.map_or(Ok(Self(caller)), |fault| Err(fault.into()))
    }
}

impl Who for Approver {
    const NEEDS: Option<&'static str> = Some("For approvers.");

    async fn admit(caller: impl Identifying) -> Answer<Self> {
        let Holder(caller) = Holder::admit(caller).await?;
        match (caller.role(), caller.name()) {
            (TokenRole::Approver, Some(name)) => Ok(Self(name.to_owned())),
            _ => Err(Kind::Forbidden.because("this needs an approver's token")),
        }
    }
}

impl Who for Actor {
    const NEEDS: Option<&'static str> = Some("For actors. The token decides who speaks.");

    async fn admit(caller: impl Identifying) -> Answer<Self> {
        match caller.await? {
            (caller, doubt) if caller.role() == TokenRole::Actor => Ok(Self(caller, doubt)),
            _ => Err(Kind::Forbidden.because("this needs an actor's token")),
        }
    }
}

/// A request's body.
pub(crate) trait Payload: Sized + Send + 'static {
    const MAX_BYTES: usize;

    /// Whether a request must have one.
    fn is_required() -> bool {
        Self::read(Bytes::new()).is_err()
    }

    fn read(bytes: Bytes) -> Answer<Self>;

    fn schema(schemas: &mut SchemaGenerator) -> Option<Schema>;
}

impl Payload for () {
    const MAX_BYTES: usize = SMALL_BYTES;

    fn read(_: Bytes) -> Answer<Self> {
        Ok(())
    }

    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }
}

/// A small JSON object. No body at all reads as an empty one.
pub(crate) struct Form<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Payload for Form<T> {
    const MAX_BYTES: usize = SMALL_BYTES;

    fn read(bytes: Bytes) -> Answer<Self> {
        object(if bytes.is_empty() { b"{}" } else { &bytes }).map(Self)
    }

    fn schema(schemas: &mut SchemaGenerator) -> Option<Schema> {
        Some(schemas.subschema_for::<T>())
    }
}

pub(crate) fn object<T: DeserializeOwned>(bytes: &[u8]) -> Answer<T> {
    let value = Some(seamgate::json::parse(bytes)?).filter(serde_json::Value::is_object);
    let value = value.ok_or_else(|| Kind::BadRequest.because("the body must be a JSON object"))?;
    serde_json::from_value(value).map_err(|error| Kind::BadRequest.because(error))
}

/// JSON in the shape of `T`, which may be large, and which the handler reads itself.
pub(crate) struct Unread<T>(pub Bytes, pub PhantomData<fn() -> T>);

impl<T: JsonSchema + 'static> Payload for Unread<T> {
    const MAX_BYTES: usize = MAX_EVENT_BYTES;

    fn is_required() -> bool {
        true
    }

    fn read(bytes: Bytes) -> Answer<Self> {
        Ok(Self(bytes, PhantomData))
    }

    fn schema(schemas: &mut SchemaGenerator) -> Option<Schema> {
        Some(schemas.subschema_for::<T>())
    }
}

/// The query of a route that takes none.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoQuery {}

pub(crate) struct ApiRequest<S, W, Q = NoQuery, B = ()> {
    pub site: Arc<S>,
    pub who: W,
    /// The path's `{id}`, if it has one.
    pub id: String,
    pub query: Q,
    pub body: B,
    pub request: Parts,
}

impl<S: Backend, W: Who, Q: DeserializeOwned, B: Payload> ApiRequest<S, W, Q, B> {
    /// Nothing of the body is read until the caller is known. The permit holds the body's place in
    /// memory.
    pub async fn read(
        site: Arc<S>,
        has_id: bool,
        request: Request,
    ) -> Answer<(Self, Option<OwnedSemaphorePermit>)> {
        let (mut request, body) = request.into_parts();
        site.screen(&request)?;
        let who = W::admit(site.identify(&request)).await?;
        let mut id = String::new();
        if has_id {
            let path = Path::from_request_parts(&mut request, &()).await;
            Path(id) = path.map_err(|error| Kind::BadRequest.because(error.body_text()))?;
        }
        let query = Query::try_from_uri(&request.uri);
        let Query(query) = query.map_err(|error| Kind::BadRequest.because(error.body_text()))?;
        let (bytes, room) = site.judges().bodies.collect(body, B::MAX_BYTES).await?;
        Ok((Self { site, who, id, query, body: B::read(bytes)?, request }, room))
    }
}

/// Bounds the memory that bodies take, and the time.
pub(crate) struct Budget(Arc<Semaphore>);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }
}

impl Budget {
    async fn collect(
        &self,
        mut body: Body,
        most: usize,
    ) -> Answer<(Bytes, Option<OwnedSemaphorePermit>)> {
        let too_large = || Kind::TooLarge.because(format!("the body is larger than {most} bytes"));
        let announced = body.size_hint();
        if announced.lower() > most as u64 {
            return Err(too_large());
        }
        let (started, mut bytes, mut room) = (Instant::now(), Vec::new(), None);
        while !body.is_end_stream() {
            let earned = Duration::from_secs_f64(bytes.len() as f64 / BYTES_A_SECOND);
            let deadline = (started + earned).min(Instant::now()) + BODY_TIME;
            let frame = timeout_at(deadline, body.frame()).await;
            let frame = frame.map_err(|_| Kind::TooSlow.because("the body comes too slowly"))?;
            let Some(frame) = frame else { break };
            let frame = frame.map_err(|error| Kind::BadRequest.because(error))?;
            let Ok(data) = frame.into_data() else { continue };
            if bytes.len() + data.len() > most {
                return Err(too_large());
            } else if bytes.is_empty() && body.is_end_stream() {
                return Ok((data, None));
            } else if bytes.len() + data.len() > SMALL_BYTES && room.is_none() {
                // All at once, so that bodies cannot each hold a part and wait for the rest.
                let whole = announced.exact().map_or(most as u32, |size| size as u32);
                let taken = timeout(BODY_TIME / 2, Arc::clone(&self.0).acquire_many_owned(whole));
                let busy = || Kind::Busy.because("too many large bodies are under way");
                room = Some(taken.await.ok().and_then(Result::ok).ok_or_else(busy)?);
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes.into(), room))
    }
}
