//! The `contain` key: what `seamgate contain` opens and closes besides what the rules say.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Source;
use super::problem::Problem;
use super::syntax::{At, Texts};
use crate::boundary::ContainSettings;

/// Settings of `seamgate contain`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ContainEntry {
    /// Files and folders that can be written besides the project: `~/x`, `/x`, or from its root.
    pub write: Texts,
    /// Variables that are passed in though they look secret, `*` standing for any text.
    pub keep_variables: Texts,
    /// Variables that are removed though they do not look secret, `*` standing for any text.
    pub remove_variables: Texts,
}

impl ContainEntry {
    pub(super) fn add_to(
        &self,
        settings: &mut ContainSettings,
        source: &Source,
    ) -> Result<(), Problem> {
        let refuse = |text: &At<String>, why: &str| Err(source.problem(text.position, why));
        let is_plain = |path: &&At<String>| !path.is_empty() && !path.contains(['*', '?', '$']);
        if let Some(path) = self.write.0.iter().find(|path| !is_plain(path)) {
            return refuse(path, "`write` takes plain paths, without wildcards or variables");
        }
        let mut names = self.keep_variables.0.iter().chain(&self.remove_variables.0);
        if let Some(name) =
            names.find(|name| name.is_empty() || name.contains(['=', '$', ' ', ',']))
        {
            return refuse(name, "give a variable's name alone");
        }
        settings.write.extend(self.write.values());
        settings.keep_variables.extend(self.keep_variables.values());
        settings.remove_variables.extend(self.remove_variables.values());
        Ok(())
    }
}
