//! A person's requests to a server. The token's owner acts, whatever name is given.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use seamgate_http::encoded;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Failure, Remote, Server};
use crate::operator::Outcome;
use crate::{
    Fault, FaultKind, Filter, Head, OperatorError, Options, Order, Page, Paging, Record, Timestamp,
    Verification, origin,
};

const PATIENCE: Duration = Duration::from_secs(30);
/// A walk of the whole log takes seconds for each million records.
const WALK_PATIENCE: Duration = Duration::from_secs(1800);
const PAGE: usize = 1000;

impl From<Failure> for OperatorError {
    fn from(failure: Failure) -> Self {
        match failure.status {
            403 => Self::Forbidden(failure.message),
            404 => Self::Unknown(failure.message.trim_start_matches("there is no ").to_owned()),
            409 => Self::Settled(failure.message),
            _ => Self::Fault(failure.into()),
        }
    }
}

/// The parameters of a query that have a value.
pub(crate) type Query<'a> = Vec<(&'a str, Option<String>)>;

fn unreadable(what: &str) -> OperatorError {
    Fault::new(FaultKind::Server, format!("the server sent {what} that cannot be read")).into()
}

impl Remote {
    pub(crate) fn for_operator(server: &Server) -> Self {
        Self::new(server, server.approver_token.as_ref().or(server.actor_token.as_ref()))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &[&str], query: &Query<'_>) -> Outcome<T> {
        Ok(self.request("GET", &target(path, query), "", Instant::now() + PATIENCE)?)
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &[&str], body: &Value) -> Outcome<T> {
        origin::require_person_at(&Options::from_environment().state, &self.server.address)?;
        let deadline = Instant::now() + PATIENCE;
        Ok(self.request("POST", &target(path, &Query::new()), &body.to_string(), deadline)?)
    }

    pub(crate) fn page<T: DeserializeOwned>(
        &self,
        list: &str,
        query: &Query<'_>,
        Paging { cursor, limit }: Paging,
    ) -> Outcome<Page<T>> {
        let paging = [
            ("cursor", cursor.map(|own| own.to_string())),
            ("limit", Some(limit.clamp(1, PAGE).to_string())),
        ];
        self.get(&[list], &[query, &paging[..]].concat())
    }

    /// The first `most` of a list, in its own order.
    pub(crate) fn list<T: DeserializeOwned>(
        &self,
        list: &str,
        query: &Query<'_>,
        most: usize,
    ) -> Outcome<Vec<T>> {
        gather(most, |paging| self.page(list, query, paging))
    }

    pub(crate) fn record_page(
        &self,
        filter: &Filter,
        order: Order,
        paging: Paging,
    ) -> Outcome<Page<Record>> {
        let time = |own: Option<Timestamp>| own.map(|own| own.to_string());
        let (name, edge) = match order {
            Order::Ascending => ("asc", Some(filter.after)),
            Order::Descending => ("desc", filter.through.map(|seq| seq.saturating_add(1))),
        };
        let mut query = vec![
            ("order", Some(name.into())),
            ("run", filter.run.clone()),
            ("q", filter.text.clone()),
            ("since", time(filter.since)),
            ("until", time(filter.until)),
        ];
        query.extend(filter.fields.iter().map(|(name, text)| (*name, Some(text.clone()))));
        let paging = Paging { cursor: paging.cursor.or(edge), ..paging };
        let Page { items, next } = self.page::<Box<RawValue>>("records", &query, paging)?;
        let items = items.iter().map(|own| record(own.get()).ok_or_else(|| unreadable("a record")));
        let mut items = items.collect::<Outcome<Vec<_>>>()?;
        let is_wanted =
            |seq: i64| seq > filter.after && filter.through.is_none_or(|last| seq <= last);
        items.retain(|record| is_wanted(record.seq));
        Ok(Page { items, next: next.filter(|seq| is_wanted(*seq)) })
    }

    /// The last record that the token's owner may see.
    pub(crate) fn head(&self) -> Outcome<Head> {
        let page = |paging| self.record_page(&Filter::default(), Order::Descending, paging);
        let last = gather(1, page)?.pop();
        let head = last.map(|Record { seq, hash, .. }| format!("{seq}:{hash}").parse());
        head.unwrap_or(Ok(Head::default())).map_err(|_| unreadable("a hash"))
    }

    pub(crate) fn records(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Outcome<i64> {
        let through = filter.through.map_or_else(|| self.head().map(|head| head.seq), Ok)?;
        let filter = &Filter { through: Some(through), ..filter.clone() };
        if let Some(latest) = filter.latest {
            let newest =
                gather(latest, |paging| self.record_page(filter, Order::Descending, paging))?;
            let _ = newest.into_iter().rev().try_for_each(visit);
            return Ok(through);
        }
        let mut cursor = None;
        loop {
            let page =
                self.record_page(filter, Order::Ascending, Paging { cursor, limit: PAGE })?;
            cursor = page.next;
            if page.items.into_iter().try_for_each(&mut visit).is_break() || cursor.is_none() {
                return Ok(through);
            }
        }
    }

    pub(crate) fn verify(&self, kept: Option<Head>) -> Outcome<Verification> {
        #[derive(Deserialize)]
        struct Told {
            head: String,
            #[serde(default)]
            pruned: i64,
            first_bad: Option<i64>,
            flaw: Option<String>,
        }
        let path = target(&["records", "verify"], &vec![("head", kept.map(|own| own.to_string()))]);
        let told: Told = self.request("GET", &path, "", Instant::now() + WALK_PATIENCE)?;
        let head = told.head.parse().map_err(|_| unreadable("a head"))?;
        Ok(Verification { head, pruned: told.pruned, flaw: told.first_bad.zip(told.flaw) })
    }
}

fn target(path: &[&str], query: &Query<'_>) -> String {
    let path: Vec<_> = path.iter().map(|part| encoded(part)).collect();
    let given =
        query.iter().filter_map(|(name, text)| Some(format!("{name}={}", encoded(text.as_ref()?))));
    let query = given.collect::<Vec<_>>().join("&");
    format!("/v1/{}{}{query}", path.join("/"), if query.is_empty() { "" } else { "?" })
}

fn gather<T>(most: usize, page: impl Fn(Paging) -> Outcome<Page<T>>) -> Outcome<Vec<T>> {
    let (mut all, mut cursor) = (Vec::new(), None);
    while all.len() < most {
        let Page { items, next } = page(Paging { cursor, limit: most - all.len() })?;
        all.extend(items);
        cursor = next;
        if cursor.is_none() {
            break;
        }
    }
    Ok(all)
}

/// Undoes [`Record::to_json`], keeping the body byte for byte.
fn record(json: &str) -> Option<Record> {
    let (seq, rest) = json.strip_prefix(r#"{"seq":"#)?.split_once(r#","time":""#)?;
    let (time, rest) = rest.split_once(r#"","hash":""#)?;
    let (hash, fields) = rest.split_once(r#"","#)?;
    let (seq, time) = (seq.parse().ok()?, time.parse().ok()?);
    Some(Record { seq, time, hash: hash.to_owned(), body: format!("{{{fields}") })
}
