//! The `undo` key of a contract.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Source;
use super::file::PolicyFile;
use super::outside::{Text, Written};
use super::problem::Problem;
use super::syntax::{At, Either, Texts};
use crate::{Compensation, Layer, Period, Tier};

const TIMEOUT: Period = Period::seconds(30);
const MAX_TIMEOUT: Period = Period::seconds(600);

/// What takes a call back. It gets the call's arguments and result as JSON.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct UndoEntry {
    /// A command, which gets the JSON on its standard input.
    run: Option<Texts>,
    /// A URL, which gets the JSON in a POST.
    url: Option<Text>,
    /// Header fields for the `url`.
    headers: BTreeMap<String, Text>,
    /// How long it may take: 30s unless set, and at most 10m.
    timeout: Option<Period>,
}

pub(super) fn compile(
    layer: &mut Layer,
    source: &Source,
    file: &PolicyFile,
    home: &str,
) -> Result<(), Problem> {
    for (tool, contract) in file.tools.iter().filter_map(|(tool, own)| Some((tool, own.as_ref()?)))
    {
        let Some(At { value, position }) = contract.undo.clone() else { continue };
        let entry = match value {
            Either::Long(entry) => entry,
            Either::Short(value) => {
                UndoEntry { run: Some(Texts(vec![At { value, position }])), ..UndoEntry::default() }
            }
        };
        let timeout = entry.timeout.unwrap_or(TIMEOUT);
        if contract.tier != Some(Tier::Reversible) {
            return Err(
                source.problem(position, "only a tool with `tier: reversible` has an `undo`")
            );
        } else if timeout > MAX_TIMEOUT {
            return Err(source.problem(position, format!("`timeout` is at most {MAX_TIMEOUT}")));
        }
        let target =
            Written { source, position, home }.target(&entry.run, &entry.url, &entry.headers)?;
        layer.compensations.push(Compensation { tool: tool.clone(), target, timeout });
    }
    Ok(())
}
