//! A server's credentials, held in the state folder and not by the client.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use seamgate::Options;
use seamgate_http::{Headers, is_field_name};
use serde::{Deserialize, Serialize};

use crate::{Error, Name, Url};

/// What the gateway adds on the way to one server.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Credentials {
    #[serde(skip)]
    file: PathBuf,
    pub(crate) variables: BTreeMap<String, String>,
    /// By origin, so that another server under the same name gets none.
    headers: BTreeMap<String, BTreeMap<String, String>>,
}

impl Credentials {
    /// Those held under `name`.
    pub fn load(options: &Options, name: &Name) -> Result<Self, Error> {
        let file = name.folder(options).join("credentials.json");
        let held = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            // The parser's own message could quote a secret.
            read => read.and_then(|bytes| {
                serde_json::from_slice(&bytes).or(Err(io::ErrorKind::InvalidData.into()))
            }),
        };
        let held = held.map_err(|error| Error::Usage(format!("{}: {error}", file.display())))?;
        // An origin may have been stored in another spelling, such as with its usual port.
        let mut headers = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (origin, fields) in held.headers {
            let origin = origin.parse().map_or(origin, |url: Url| url.origin());
            headers.entry(origin).or_default().extend(fields);
        }
        Ok(Self { file, headers, variables: held.variables })
    }

    /// Sets or forgets a variable in the environment of the server's command.
    pub fn set_variable(&mut self, name: &str, value: Option<String>) -> Result<(), Error> {
        if name.is_empty()
            || name.contains('=')
            || value.as_ref().is_some_and(|own| own.contains('\0'))
        {
            return Err(Error::Usage(
                "give the variable's name alone, and its value as input".into(),
            ));
        }
        put(&mut self.variables, name, value);
        self.save()
    }

    /// Sets or forgets a header in requests to the origin of `url`.
    pub fn set_header(
        &mut self,
        url: &Url,
        name: &str,
        value: Option<String>,
    ) -> Result<(), Error> {
        if !is_field_name(name) || value.as_ref().is_some_and(|own| own.contains(char::is_control))
        {
            return Err(Error::Usage("give the header's name alone, and one line as input".into()));
        } else if url.is_exposed() && value.is_some() {
            return Err(Error::Usage("credentials leave this machine only over https".into()));
        }
        put(self.headers.entry(url.origin()).or_default(), &name.to_ascii_lowercase(), value);
        self.save()
    }

    /// What is held, without the values.
    pub fn names(&self) -> Vec<String> {
        let variables = self.variables.keys().map(|name| format!("variable {name}"));
        let headers = (self.headers.iter()).flat_map(|(origin, all)| {
            all.keys().map(move |name| format!("header {name} for {origin}"))
        });
        variables.chain(headers).collect()
    }

    pub(crate) fn headers(&self, url: &Url) -> Headers {
        Headers(self.headers.get(&url.origin()).cloned().into_iter().flatten().collect())
    }

    fn save(&self) -> Result<(), Error> {
        Ok(write_private(&self.file, &serde_json::to_vec(self).map_err(io::Error::from)?)?)
    }
}

fn put(all: &mut BTreeMap<String, String>, name: &str, value: Option<String>) {
    match value {
        Some(value) => all.insert(name.to_owned(), value),
        None => all.remove(name),
    };
}

/// Replaces `file` whole, for its owner alone.
fn write_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file))?;
    let draft = file.with_extension(crate::fresh_id("")?);
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?.write_all(bytes)?;
    fs::rename(draft, file)
}
