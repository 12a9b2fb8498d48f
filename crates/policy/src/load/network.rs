//! The `network` and `secrets` keys.

use schemars::JsonSchema;
use seamgate_effects::{path, url};
use serde::Deserialize;

use super::any_case::is_word;
use super::problem::{Problem, suggest};
use super::syntax::{At, Texts, or_empty};
use super::{Documents, Source};
use crate::Rule;
use crate::layer::{List, OnlyIf, Selector};
use crate::network::{
    Endpoint, GROUPS, Network, Opening, PRESETS, Secret, SecretSource, is_public, key_rule,
    normal_path,
};
use crate::pattern::{Pattern, Reach, escape};

/// `TRACE` is left out, since its answer is the request.
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
const KEEP_TO_TERMS: &str = "Keep to that, or tell the user.";

/// What a contained agent may reach.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkEntry {
    /// Named sets of hosts; `packages` and the contained agent's own model, unless set.
    pub presets: Option<Texts>,
    /// Hosts or addresses, each with an optional port, and ranges such as `10.0.0.0/8`.
    #[serde(deserialize_with = "or_empty")]
    pub allow: Texts,
}

/// A secret that is added to a contained agent's requests outside the sandbox.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SecretEntry {
    /// The variable that holds its value; the secret's own name, unless set.
    pub env: Option<At<String>>,
    /// The file that holds its value, relative to this file.
    pub file: Option<At<String>>,
    /// Its one destination, such as `https://api.example.com`.
    pub to: At<String>,
    /// The methods that may carry it; GET and HEAD, unless set.
    pub methods: Option<At<Texts>>,
    /// Globs for the paths that may carry it; all beneath `to`, unless set.
    pub paths: Option<At<Texts>>,
    /// The header that carries it, if that is not one of the usual.
    pub header: Option<At<String>>,
    /// The variable that gets the local address; the secret's name and `_URL`, unless set.
    pub url_variable: Option<At<String>>,
    /// Whether its requests change nothing, as a model's do, so that a dry run may make them.
    #[serde(default)]
    pub read_only: bool,
}

pub(super) fn settings(
    documents: &Documents,
    home: &str,
    rules: &mut Vec<Rule>,
    warnings: &mut Vec<Problem>,
) -> Result<Network, Problem> {
    let mut network = Network::default();
    for (source, file) in &documents.policies {
        if let Some(names) = &file.network.presets {
            let listed = network.presets.get_or_insert_default();
            for name in &names.0 {
                listed.extend(presets(name, source)?);
            }
        }
        for text in &file.network.allow.0 {
            network.allow.push(opening(text, source)?);
        }
        warnings.extend(
            file.network.allow.0.iter().filter_map(|own| lone_localhost(own, &network, source)),
        );
        for (name, entry) in &file.secrets {
            let secret = secret(name, entry, source, home)?;
            let taken = network.secrets.iter().flat_map(|own| [&own.name, &own.url_variable]);
            let twice = taken.clone().find(|own| **own == secret.url_variable);
            if let Some(twice) =
                taken.chain([&secret.url_variable]).find(|own| *own == name).or(twice)
            {
                return Err(source.problem(entry.position, format!("`{twice}` is set twice")));
            }
            if let SecretSource::File(file) = &secret.source {
                rules.push(
                    reading_rule(name, file)
                        .map_err(|cause| source.problem(entry.position, cause))?,
                );
            }
            network.secrets.push(secret);
        }
    }
    Ok(network)
}

/// `localhost` is a name like any other, and opens no private address.
fn lone_localhost(text: &At<String>, network: &Network, source: &Source) -> Option<Problem> {
    let text_given = text.trim().to_ascii_lowercase();
    let Endpoint { port, .. } =
        Endpoint::parse(&text_given, 80).filter(|own| own.host == "localhost")?;
    let meant = text_given.replace("localhost", "127.0.0.1");
    let message = format!("`localhost` opens nothing unless its address is named; add `{meant}`");
    let is_named = network.allow.iter().any(|own| own.names("127.0.0.1", port));
    (!is_named).then(|| source.problem(text.position, message))
}

/// Without a sandbox nothing hides a secret's file, so it is guarded as other credentials are.
fn reading_rule(name: &str, file: &str) -> Result<Rule, String> {
    let (text, reach) = (format!("Read(/{})", escape(file)), Reach::Generous);
    let pattern = Pattern::parse(&text, reach, None).map_err(|flaw| flaw.message)?;
    let selector = Selector { patterns: vec![pattern], except: vec![], when: None, reach };
    Ok(Rule {
        reason: Some(format!("This file holds the secret {name}.")),
        only_if: Some(OnlyIf::Exposed),
        ..Rule::new(format!("credentials/{name}"), List::Ask, selector)
    })
}

fn presets(name: &At<String>, source: &Source) -> Result<Vec<String>, Problem> {
    let known = || GROUPS.into_iter().chain(PRESETS.iter().map(|preset| preset.name));
    if !known().any(|own| is_word(own, name)) {
        let message = format!("no preset is called `{}`; {}", name.value, suggest(name, known()));
        return Err(source.problem(name.position, message));
    }
    let named = PRESETS.iter().filter(|own| is_word(own.name, name) || is_word(own.group, name));
    Ok(named.map(|preset| preset.name.to_owned()).collect())
}

fn opening(text: &At<String>, source: &Source) -> Result<Opening, Problem> {
    Opening::parse(text.trim()).ok_or_else(|| {
        let host = url::host_of(text);
        let help = match Opening::parse(&host).filter(|_| text.contains("://")) {
            Some(_) => format!("did you mean `{host}`?"),
            None => "expected a host or address with an optional port, or a range".to_owned(),
        };
        source.problem(text.position, format!("`{}` can never match; {help}", text.value))
    })
}

fn secret(
    name: &str,
    entry: &At<SecretEntry>,
    source: &Source,
    home: &str,
) -> Result<Secret, Problem> {
    let variable = |name: &str, position| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match is_plain && name.starts_with(|first: char| !first.is_ascii_digit()) {
            true => Ok(name.to_owned()),
            // The text is not repeated, since it may be the value itself.
            false => Err(source.problem(position, "expected the name of a variable, without `$`")),
        }
    };
    let given = |own: &At<String>| variable(own, own.position);
    let name = variable(name, entry.position)?;
    let value_source = match (&entry.env, &entry.file) {
        (Some(_), Some(file)) => {
            return Err(source.problem(file.position, "a secret has either `env` or `file`"));
        }
        (_, Some(file)) => SecretSource::File(match path::within("~", file) {
            Some(rest) => path::join(home, rest),
            None => path::join(path::parent(&source.path).unwrap_or("/"), file),
        }),
        (env, _) => SecretSource::Variable(env.as_ref().map_or(Ok(name.clone()), given)?),
    };
    let (endpoint, is_secure, base) =
        destination(&entry.to).map_err(|cause| source.problem(entry.to.position, cause))?;
    let header = entry.header.as_ref().map(|header| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        match !header.is_empty() && header.bytes().all(is_plain) {
            true => Ok(header.to_ascii_lowercase()),
            false => Err(source.problem(header.position, "expected a header's name alone")),
        }
    });
    let methods = listed(&entry.methods, source, method)?;
    let paths = listed(&entry.paths, source, |text| path_glob(text, &base))?;
    let beneath = || vec![base.clone(), format!("{base}/**")];
    Ok(Secret {
        url_variable: entry.url_variable.as_ref().map_or(Ok(format!("{name}_URL")), given)?,
        header: header.transpose()?,
        is_read_only: entry.read_only,
        methods: methods.unwrap_or_else(|| vec!["GET".into(), "HEAD".into()]),
        paths: paths.unwrap_or_else(beneath).into_iter().filter(|own| !own.is_empty()).collect(),
        rule: key_rule(&format!("secrets.{name}"), Some(KEEP_TO_TERMS)),
        source: value_source,
        name,
        endpoint,
        is_secure,
        base,
    })
}

fn listed(
    texts: &Option<At<Texts>>,
    source: &Source,
    read: impl Fn(&str) -> Result<String, String>,
) -> Result<Option<Vec<String>>, Problem> {
    let Some(texts) = texts else { return Ok(None) };
    if texts.0.is_empty() {
        return Err(source.problem(texts.position, "an empty list lets no request through"));
    }
    let read = |text: &At<String>| read(text).map_err(|cause| source.problem(text.position, cause));
    texts.0.iter().map(read).collect::<Result<_, _>>().map(Some)
}

fn destination(text: &str) -> Result<(Endpoint, bool, String), &'static str> {
    let expected = "expected one address, such as `https://api.example.com`";
    let scheme = if text.contains("://") { "" } else { "https://" };
    let given = url::web(&[scheme, text.trim()].concat()).or(Err(expected))?;
    let is_secure = given.scheme() == "https";
    let is_plain = !text.contains(['?', '#', '*', '{']) && !given.path().contains('[');
    let endpoint = Endpoint::parse(given.authority(), if is_secure { 443 } else { 80 });
    let base = normal_path(&format!("{}/", given.path().trim_end_matches('/')));
    let (endpoint, base) = endpoint.zip(base).filter(|_| is_plain).ok_or(expected)?;
    let is_near =
        url::is_loopback(&endpoint.host) || endpoint.address().is_some_and(|own| !is_public(own));
    if !is_secure && !is_near {
        return Err("a secret goes over `http` only to a loopback or private address; use `https`");
    }
    Ok((endpoint, is_secure, base.trim_end_matches('/').to_owned()))
}

fn method(text: &str) -> Result<String, String> {
    let known = METHODS.iter().find(|own| own.eq_ignore_ascii_case(text));
    let unknown = || format!("`{text}` cannot carry a secret; {}", suggest(text, METHODS));
    known.map(|own| (*own).to_owned()).ok_or_else(unknown)
}

fn path_glob(text: &str, base: &str) -> Result<String, String> {
    let cause = match (fast_glob::validate(text), normal_path(text)) {
        (Err(cause), _) => cause.to_string(),
        _ if !text.starts_with('/') => format!("did you mean `/{text}`?"),
        (_, None) => "expected a plain path, without a query".to_owned(),
        (_, Some(normal)) if normal != text => format!("did you mean `{normal}`?"),
        _ if !text.starts_with(base) => {
            format!("it starts at the host; did you mean `{base}{text}`?")
        }
        _ => return Ok(text.to_owned()),
    };
    Err(format!("`{text}` can never match; {cause}"))
}
