//! Calls that reach a host or a database.

use seamgate_effects::url::{host_of, is_this_machine};
use seamgate_effects::{Hazard, Step, is_known};

use super::files::TEMPORARY;
use crate::Language::JavaScript;
use crate::code::Reader;
use crate::query::{self, hazard};
use crate::value::{Arguments, Origin, Value};

impl Reader<'_> {
    pub(super) fn fetch(&mut self, url: &Value, arguments: &Arguments) -> Value {
        let hosts: Vec<_> = url.texts().into_iter().filter_map(host).collect();
        // A token in a header is used as it is meant to be.
        let second = arguments.positional.get(1).filter(|_| self.language != JavaScript).cloned();
        let body = second.or(arguments.get(1, "data json body content")).unwrap_or_default();
        if body.origin.has(Origin::SECRET | Origin::ENVIRONMENT)
            && !hosts.iter().any(|host| is_this_machine(host))
        {
            self.trace.steps.push(hazard(Hazard::SendSecret, "inline code that sends variables"));
        }
        self.trace.steps.extend(hosts.into_iter().map(|host| Step::Fetch { host, sends: false }));
        Value::unknown(Origin::FETCHED)
    }

    /// A method of a connection, or of a cursor or collection that came from one.
    pub(super) fn database_method(&mut self, name: &str, arguments: &Arguments) {
        if name.contains("exec") || matches!(name, "query" | "run" | "prepare" | "do") {
            for text in arguments.at(0).texts() {
                let steps = self.trace.sql.steps(text);
                self.trace
                    .steps
                    .extend(steps.into_iter().filter(|s| matches!(s, Step::Hazard { .. })));
            }
            return;
        }
        let unfiltered =
            arguments.all().all(|filter| filter.is_list() && filter.items().is_empty());
        self.trace.steps.extend(query::method(name, unfiltered));
    }
}

/// A connection to the database at `place`. One in memory or a temporary file is no loss.
pub fn connect(place: &Value) -> Value {
    let is_scratch = |place: &&str| {
        let file = place.strip_prefix("sqlite:///").unwrap_or(place);
        place.contains(":memory:")
            || *place == "sqlite://"
            || seamgate_effects::path::within(TEMPORARY, file).is_some()
    };
    let lasts = !place.texts().iter().all(is_scratch);
    Value::unknown(if lasts { Origin::DATABASE } else { Origin::default() })
}

fn host(url: &str) -> Option<String> {
    url.contains("://").then(|| host_of(url)).filter(|host| is_known(host) && !host.is_empty())
}
