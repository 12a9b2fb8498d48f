//! Who may use a server: tokens, sign-in codes and the console's sessions.
//!
//! Only digests are stored. Every secret is long and random, so a slow hash would add nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use seamgate_store::{Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::digest;
use crate::commit::record::{log, said};
use crate::operator::Operator;
use crate::vocabulary::{Event, Fault, FaultKind, OperatorError, Outcome, Timestamp, Verdict};

/// How long a server may go by a [`Keyring`], from when it began to read it. Whoever changes a
/// credential waits as long before saying so, and by then the change holds on every server.
pub const KEYRING_LEASE: Duration = Duration::from_millis(50);
/// How long a session lasts.
pub const SESSION_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const CODE_LIFE: Duration = Duration::from_secs(15 * 60);
/// A further session ends a name's oldest.
const MAX_SESSIONS: usize = 32;
const MAX_NAME_BYTES: usize = 128;
/// At five bits each.
const SECRET_LETTERS: usize = 40;
/// The scope of the note that changes whenever a credential does.
const REVISION: &str = "revision";

/// What a token's owner may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenRole {
    /// Sends events, and sees its own runs.
    Actor,
    /// Decides tickets, steers runs, and sees everything.
    Approver,
}

/// A token, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// What it is revoked by.
    pub id: String,
    /// Who speaks with it.
    pub name: String,
    /// What they may do.
    pub role: TokenRole,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it lapses, if ever.
    pub expires_at: Option<Timestamp>,
}

/// A secret that a request brings.
#[derive(Clone, Copy)]
pub enum Secret<'a> {
    /// A bearer token.
    Token(&'a str),
    /// The code of a sign-in link.
    Code(&'a str),
    /// The two halves of a session.
    Session(&'a str, &'a str),
}

impl Secret<'_> {
    /// What it is stored under. One kind of secret never passes for another.
    pub fn digest(self) -> String {
        digest::of_bytes(match self {
            Self::Token(token) => ["token\n", token].concat(),
            Self::Code(code) => ["code\n", code].concat(),
            Self::Session(cookie, key) => ["session\n", cookie, "\n", key].concat(),
        })
    }
}

/// A session that has just begun. It is good only with both of its halves.
pub struct Session {
    /// The half for a cookie, which scripts cannot read.
    pub cookie: String,
    /// The half for the page's own storage, which the host's other ports cannot read.
    pub key: String,
    /// Whose it is.
    pub owner: Token,
}

#[derive(Serialize, Deserialize)]
struct Credential {
    digest: String,
    /// For a session, the digest of the token that began it.
    from: Option<String>,
    token: Token,
}

/// Every credential, as the store held them at one moment.
#[derive(Default)]
pub struct Keyring {
    revision: Option<String>,
    by_digest: HashMap<String, Arc<Token>>,
}

impl Token {
    fn is_live(&self, now: impl FnOnce() -> Timestamp) -> bool {
        self.expires_at.is_none_or(|end| now() < end)
    }
}

impl Keyring {
    /// The owner of the secret with this digest.
    pub fn owner(&self, digest: &str) -> Option<&Arc<Token>> {
        self.by_digest.get(digest).filter(|token| token.is_live(Timestamp::now))
    }
}

impl Operator {
    /// Makes a token, and gives its secret, which is not kept.
    pub fn create_token(
        &self,
        name: &str,
        role: TokenRole,
        life: Option<Duration>,
        by: &str,
    ) -> Outcome<(Token, String)> {
        let is_plain = name.trim() == name && crate::base::text::visible(name) == name;
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !is_plain {
            let rule = format!(
                "a name has 1 to {MAX_NAME_BYTES} bytes, nothing invisible, and no space at its ends"
            );
            return Err(Fault::new(FaultKind::Input, rule).into());
        }
        let (id, secret) = (random("k_", 8)?, random("sgt_", SECRET_LETTERS)?);
        let token = self.change_credentials(|tables, now| {
            let token = fresh(&id, name, role, now, life);
            put(tables, Topic::Token, Secret::Token(&secret), None, &token)?;
            log_token(tables, now, "token_created", &token, by).map(|()| Ok(token))
        })?;
        Ok((token, secret))
    }

    /// The tokens that have not been revoked, oldest first.
    pub fn tokens(&self) -> Outcome<Vec<Token>> {
        let stored: Vec<Credential> = self.read(|tables| tables.notes("", Topic::Token))?;
        let mut tokens: Vec<_> = stored.into_iter().map(|own| own.token).collect();
        tokens.sort_by_key(|token| token.created_at);
        Ok(tokens)
    }

    /// Revokes a token by its id or its secret, or all of a name's, and ends their sessions.
    pub fn revoke_tokens(&self, which: &str, by: &str) -> Outcome<Vec<Token>> {
        let digest = Secret::Token(which).digest();
        let is_meant = |own: &Credential| {
            own.token.id == which || own.token.name == which || own.digest == digest
        };
        self.change_credentials(|tables, now| {
            let tokens = remove(tables, Topic::Token, is_meant)?;
            let sessions = remove(tables, Topic::Session, is_meant)?;
            if tokens.is_empty() && sessions.is_empty() {
                return Ok(Err(OperatorError::Unknown("such token, id or name".into())));
            }
            tokens.iter().try_for_each(|own| log_token(tables, now, "token_revoked", own, by))?;
            Ok(Ok(tokens))
        })
    }

    /// A code with which the approver `name` can sign in, once and soon.
    pub fn sign_in_code(&self, name: &str) -> Outcome<String> {
        let code = random("", SECRET_LETTERS)?;
        self.change_credentials(|tables, now| {
            remove(tables, Topic::Session, |own| !own.token.is_live(|| now))?;
            let owner = fresh("", name, TokenRole::Approver, now, Some(CODE_LIFE));
            put(tables, Topic::Session, Secret::Code(&code), None, &owner).map(Ok)
        })?;
        Ok(code)
    }

    /// Begins a session with a token, or with a code, which is spent.
    pub fn sign_in(&self, secret: Secret<'_>) -> Outcome<Session> {
        let (cookie, key) = (random("", SECRET_LETTERS)?, random("", SECRET_LETTERS)?);
        let (digest, is_token) = (secret.digest(), matches!(secret, Secret::Token(_)));
        let owner = self.change_credentials(|tables, now| {
            let found = match secret {
                Secret::Token(_) => {
                    tables.note::<Credential>("", Topic::Token, &digest)?.map(|own| own.token)
                }
                Secret::Code(_) => {
                    remove(tables, Topic::Session, |own| own.digest == digest)?.pop()
                }
                Secret::Session(..) => None,
            };
            let Some(found) = found.filter(|own| own.is_live(|| now)) else {
                return Ok(Err(OperatorError::Unknown("such token or code".into())));
            };
            make_room(tables, &found, now)?;
            let mut owner = fresh(&found.id, &found.name, found.role, now, Some(SESSION_LIFE));
            if is_token && found.expires_at.is_some() {
                owner.expires_at = owner.expires_at.min(found.expires_at);
            }
            let from = is_token.then(|| digest.clone());
            put(tables, Topic::Session, Secret::Session(&cookie, &key), from, &owner)?;
            Ok(Ok(owner))
        })?;
        Ok(Session { cookie, key, owner })
    }

    /// Ends the session with this digest, if there is one.
    pub fn sign_out(&self, digest: &str) -> Outcome<()> {
        self.change_credentials(|tables, _| {
            tables.remove_note("", Topic::Session, digest).map(|_| Ok(()))
        })
    }

    /// The credentials as they are now: `known` itself, if none has changed. `Unknown` says that
    /// there is no store.
    pub fn keyring(&self, known: &Arc<Keyring>) -> Outcome<Arc<Keyring>> {
        let found = self.read(|tables| {
            let revision = tables.note(REVISION, Topic::Token, "")?;
            if revision == known.revision {
                return Ok(Some(Arc::clone(known)));
            }
            let mut by_digest = HashMap::new();
            for topic in [Topic::Token, Topic::Session] {
                for Credential { digest, from, token } in tables.notes("", topic)? {
                    // A sign-in may have raced the revocation of its token.
                    if from.is_none_or(|token| by_digest.contains_key(&token)) {
                        by_digest.insert(digest, Arc::new(token));
                    }
                }
            }
            Ok(Some(Arc::new(Keyring { revision, by_digest })))
        })?;
        found.ok_or_else(|| OperatorError::Unknown("store any more".into()))
    }

    fn change_credentials<T>(
        &self,
        work: impl Fn(&Tables, Timestamp) -> seamgate_store::Result<Outcome<T>>,
    ) -> Outcome<T> {
        let revision = random("", 20)?;
        let outcome = self.change(|tables, now| {
            tables.put_note(REVISION, Topic::Token, "", &revision)?;
            work(tables, now)
        })?;
        std::thread::sleep(KEYRING_LEASE);
        Ok(outcome)
    }
}

fn random(prefix: &str, letters: usize) -> Result<String, Fault> {
    digest::fresh_id(prefix, letters).map_err(|error| Fault::new(FaultKind::Store, error))
}

fn fresh(id: &str, name: &str, role: TokenRole, now: Timestamp, life: Option<Duration>) -> Token {
    let expires_at = life.map(|life| now.checked_add(life).unwrap_or(Timestamp::MAX));
    Token { id: id.to_owned(), name: name.to_owned(), role, created_at: now, expires_at }
}

fn put(
    tables: &Tables,
    topic: Topic,
    secret: Secret<'_>,
    from: Option<String>,
    token: &Token,
) -> seamgate_store::Result<()> {
    let credential = Credential { digest: secret.digest(), from, token: token.clone() };
    tables.put_note("", topic, &credential.digest, &credential)
}

fn remove(
    tables: &Tables,
    topic: Topic,
    is_meant: impl Fn(&Credential) -> bool,
) -> seamgate_store::Result<Vec<Token>> {
    let mut removed = Vec::new();
    for credential in tables.notes::<Credential>("", topic)?.into_iter().filter(is_meant) {
        if tables.remove_note("", topic, &credential.digest)? {
            removed.push(credential.token);
        }
    }
    Ok(removed)
}

/// Forgets the sessions that have lapsed, and the oldest of an owner who has too many.
fn make_room(tables: &Tables, owner: &Token, now: Timestamp) -> seamgate_store::Result<()> {
    let is_own = |token: &Token| (&token.name, token.role) == (&owner.name, owner.role);
    let sessions: Vec<Credential> = tables.notes("", Topic::Session)?;
    let own: Vec<_> = sessions.iter().filter(|own| is_own(&own.token)).collect();
    let oldest = own.iter().min_by_key(|own| own.token.created_at);
    let surplus = oldest.filter(|_| own.len() >= MAX_SESSIONS).map(|own| &own.digest);
    let is_spare = |own: &Credential| !own.token.is_live(|| now) || Some(&own.digest) == surplus;
    remove(tables, Topic::Session, is_spare).map(drop)
}

fn log_token(
    tables: &Tables,
    now: Timestamp,
    name: &str,
    token: &Token,
    by: &str,
) -> seamgate_store::Result<()> {
    let args = json!({"id": token.id, "name": token.name, "role": token.role});
    log(tables, now, name, &Event { args, ..said("", by, None) }, &Verdict::default())
}
