//! Swaps a placeholder for its secret on the way out, and hides the secret on the way back.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderName, HeaderValue, LOCATION,
    TRANSFER_ENCODING,
};
use hyper::{Request, Response, StatusCode};
use seamgate::network::{Secret, SecretSource, normal_path};

use crate::Outside;
use crate::conversation::Conversation;
use crate::forward::{Target, address, details, strip_hop_by_hop};
use crate::redact::{Redacted, Redactor};
use crate::refusal::{Refusal, Reply};

const MAX_SECRET_BYTES: usize = 8 << 10;
/// The longest that a scheme such as `Bearer ` may be.
const MAX_LEAD_BYTES: usize = 32;
/// Servers do not store or show these. A placeholder in any other header stays a placeholder.
const USUAL_HEADERS: [&str; 6] =
    ["authorization", "x-api-key", "api-key", "x-goog-api-key", "private-token", "x-auth-token"];
/// With these a server might act on another method or path than was judged, or return a secret in
/// pieces too small to recognise.
const WITHHELD_HEADERS: [&str; 8] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
    "forwarded",
    "range",
    "if-range",
];

/// A secret with its value.
pub(crate) struct Credential {
    pub secret: Secret,
    pub placeholder: String,
    pub redactor: Arc<Redactor>,
    value: String,
}

impl Credential {
    pub(crate) fn load(secret: Secret, outside: &Outside) -> Result<Self, String> {
        let (text, origin) = match &secret.source {
            SecretSource::Variable(name) => {
                (outside.variables.get(name).ok_or(format!("{name} is not set"))?.clone(), name)
            }
            SecretSource::File(file) => {
                (read(file).map_err(|error| format!("{file} cannot be read: {error}"))?, file)
            }
        };
        let value = text.trim_start_matches('\u{feff}').trim();
        if value.is_empty() || value.contains(char::is_control) || text.len() > MAX_SECRET_BYTES {
            return Err(format!("{origin} must hold one line of at most {MAX_SECRET_BYTES} bytes"));
        }
        Ok(Self {
            placeholder: format!("seamgate-placeholder-{}", secret.name),
            redactor: Arc::new(Redactor::new(value)),
            value: value.to_owned(),
            secret,
        })
    }

    /// The headers that hold the placeholder, with the real value in its place.
    fn filled(&self, headers: &HeaderMap) -> Vec<(HeaderName, HeaderValue)> {
        let carries = |name: &str| match &self.secret.header {
            Some(header) => header == name,
            None => USUAL_HEADERS.contains(&name),
        };
        let carriers = headers.iter().filter(|(name, _)| carries(name.as_str()));
        let filled = carriers.filter_map(|(name, value)| {
            let mut value = HeaderValue::try_from(self.fill(value.to_str().ok()?)?).ok()?;
            value.set_sensitive(true);
            Some((name.clone(), value))
        });
        filled.collect()
    }

    fn fill(&self, text: &str) -> Option<String> {
        if let Some(lead) = text.strip_suffix(&self.placeholder) {
            return (lead.len() <= MAX_LEAD_BYTES).then(|| format!("{lead}{}", self.value));
        }
        let (_, encoded) =
            text.split_once(' ').filter(|own| own.0.eq_ignore_ascii_case("basic"))?;
        let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        let pair = match pair.split_once(':')? {
            (user, password) if password == self.placeholder => format!("{user}:{}", self.value),
            (user, password) if user == self.placeholder => format!("{}:{password}", self.value),
            _ => return None,
        };
        Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
    }
}

fn read(file: &str) -> io::Result<String> {
    // Opening a pipe would hang.
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    io::read_to_string(File::open(file)?.take(MAX_SECRET_BYTES as u64 + 1))
}

impl Conversation {
    /// Answers a request to the local address. Its placeholder says where it is going.
    pub(crate) async fn broker(&self, mut request: Request<Incoming>) -> Result<Reply, Refusal> {
        let credentials = self.egress.credentials.iter();
        let mut carried = credentials.map(|own| (own, own.filled(request.headers())));
        let (credential, filled) = carried.find(|own| !own.1.is_empty()).ok_or_else(|| {
            let cause = "this address takes requests that carry a secret's placeholder, in the \
                header where the real value would go";
            Refusal::new(StatusCode::UNAUTHORIZED, cause)
        })?;
        let secret = &credential.secret;
        let target = Target { endpoint: secret.endpoint.clone(), is_secure: secret.is_secure };
        let given = request.uri().path();
        // The policy refuses a path that has no normal form, and the refusal is recorded.
        let path = normal_path(given).unwrap_or_else(|| given.to_owned());
        let mut details = details(&request, &target, &path);
        details["brokered"] = secret.name.clone().into();
        if secret.is_read_only {
            details["writes"] = false.into();
        }
        address(&mut request, &target, &path)?;
        let complete = |headers: &mut HeaderMap| {
            WITHHELD_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            filled.into_iter().for_each(|(name, value)| drop(headers.insert(name, value)));
        };
        let response = self.exchange(request, target, details, complete).await?;
        self.without_secret(response, credential)
    }

    fn without_secret(
        &self,
        response: Response<Incoming>,
        credential: &Credential,
    ) -> Result<Reply, Refusal> {
        let Credential { redactor, secret, .. } = credential;
        let (mut head, body) = response.into_parts();
        let is_only = |name, plain: &str| {
            let mut values = head.headers.get_all::<HeaderName>(name).iter();
            values.all(|value| value.as_bytes().eq_ignore_ascii_case(plain.as_bytes()))
        };
        let is_plain =
            is_only(CONTENT_ENCODING, "identity") && is_only(TRANSFER_ENCODING, "chunked");
        if !is_plain && !body.is_end_stream() {
            return Err(Refusal::unreachable(format!(
                "{} answered {} with a compressed body, although asked not to; it is withheld, \
                since it could hold the secret",
                secret.endpoint,
                head.status.as_u16(),
            )));
        }
        strip_hop_by_hop(&mut head.headers);
        // A redirect is never followed here. One within the destination comes back to be judged.
        let location = head.headers.get(LOCATION).and_then(|value| value.to_str().ok());
        let rest = location.and_then(|own| own.strip_prefix(&secret.origin())?.strip_prefix('/'));
        if let Some(Ok(local)) = rest.map(|rest| format!("http://{}/{rest}", self.local).parse()) {
            head.headers.insert(LOCATION, local);
        }
        // Built afresh, so that the server's own status text stays behind.
        let mut reply = Response::new(Redacted::new(body, Arc::clone(redactor)).boxed());
        *reply.status_mut() = head.status;
        for (name, value) in head.headers.iter().filter(|own| !redactor.finds(own.0.as_ref())) {
            let mut text = value.as_bytes().to_vec();
            redactor.mask(&mut text);
            if let Ok(value) = HeaderValue::try_from(text) {
                reply.headers_mut().append(name, value);
            }
        }
        Ok(reply)
    }
}
