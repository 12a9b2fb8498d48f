//! How the server is: health, metrics, its policy and its description.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use seamgate::{Gate, PolicyStatus, lock};
use seamgate_http::JSON;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::answer::{Answer, Described, Json, Shaped, described, typed};
use crate::call::{Anyone, ApiRequest, Approver, Holder, Scraper};
use crate::metrics::Exposition;
use crate::site::Team;

/// How the server, or a part of it, is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Condition {
    Ok,
    /// The policy's files do not load, and the last good policy is in force.
    Degraded,
    /// The store is lost or takes no writes, so every verdict is a fault.
    Down,
}

/// How the server is. Anyone may ask, so it names no causes.
#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    status: Condition,
    store: Condition,
    policy: Condition,
}

impl IntoResponse for Health {
    fn into_response(self) -> Response {
        let is_down = self.status == Condition::Down;
        let status = if is_down { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
        (status, Json(self)).into_response()
    }
}

impl Described for Health {
    fn responses(schemas: &mut SchemaGenerator) -> Value {
        let mut response = |words| described(words, JSON, schemas.subschema_for::<Self>());
        json!({"200": response("It can judge."), "503": response("Its store is lost, or takes no writes.")})
    }
}

async fn examine(team: &Team) -> Health {
    let works = team.keys.current().await.1.is_none() && team.probe.can_record().await;
    let store = if works { Condition::Ok } else { Condition::Down };
    let policy = lock(&team.policy_error).as_ref().map_or(Condition::Ok, |_| Condition::Degraded);
    Health { status: store.max(policy), store, policy }
}

pub(super) async fn health(call: ApiRequest<Team, Anyone>) -> Answer<Health> {
    Ok(examine(&call.site).await)
}

impl IntoResponse for Exposition {
    fn into_response(self) -> Response {
        typed("text/plain; version=0.0.4; charset=utf-8", self.0)
    }
}

impl Described for Exposition {
    fn responses(_: &mut SchemaGenerator) -> Value {
        json!({"200": described("OK", "text/plain", json!({"type": "string"}))})
    }
}

pub(super) async fn metrics(call: ApiRequest<Team, Scraper>) -> Answer<Exposition> {
    let (health, mut page) = (examine(&call.site).await, call.site.judges.metrics.exposition());
    let is_ok = |part| u8::from(part == Condition::Ok);
    page.gauge("store_up", "Whether the store takes writes.", is_ok(health.store));
    page.gauge("policy_ok", "Whether the policy's files load.", is_ok(health.policy));
    page.gauge("streams", "Open streams of records.", call.site.streams.count());
    Ok(page)
}

pub(super) async fn policy(call: ApiRequest<Team, Approver>) -> Answer<Json<PolicyStatus>> {
    call.site.judges.alone(Gate::policy_status).await?.map(Json).map_err(Into::into)
}

pub(super) async fn description(
    call: ApiRequest<Team, Holder>,
) -> Answer<Shaped<Map<String, Value>>> {
    call.site.pages.run(|| Shaped::new(Json(crate::openapi()))).await
}
