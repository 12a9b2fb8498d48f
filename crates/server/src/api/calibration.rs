//! What the log says about the policy, and the queue of reviews.

use schemars::JsonSchema;
use seamgate_insight::{Insight, Report, Review, Reviews, Stats};
use serde::Deserialize;

use super::records::Time;
use super::{Listing, Reason, paging, unknown};
use crate::answer::{Answer, Json};
use crate::call::{ApiRequest, Approver, Form, NoQuery};
use crate::site::Team;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Span {
    /// The whole log unless given. A whole hour is answered quickest.
    since: Option<Time>,
}

pub(super) async fn stats(call: ApiRequest<Team, Approver, Span>) -> Answer<Json<Stats>> {
    let since = call.query.since.map(|own| own.0);
    call.site.operate(move |own| Insight::of(own).stats(since)).await.map(Json)
}

pub(super) async fn report(call: ApiRequest<Team, Approver, Span>) -> Answer<Json<Report>> {
    let since = call.query.since.map(|own| own.0);
    call.site.operate(move |own| Insight::of(own).report(since)).await.map(Json)
}

pub(super) async fn reviews(call: ApiRequest<Team, Approver, Listing>) -> Answer<Json<Reviews>> {
    let paging = paging(call.query.limit, call.query.cursor);
    call.site
        .operate(move |own| Insight::of(own).reviews(paging.cursor, paging.limit))
        .await
        .map(Json)
}

pub(super) async fn close(
    call: ApiRequest<Team, Approver, NoQuery, Form<Reason>>,
) -> Answer<Json<Review>> {
    let ApiRequest { site, who: Approver(by), id, body: Form(Reason { note }), .. } = call;
    let seq = id.parse().map_err(|_| unknown("review", &id))?;
    site.operate(move |own| Insight::of(own).close_review(seq, &by, &note)).await.map(Json)
}
