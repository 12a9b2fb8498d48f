//! Signing in to the console, and out.

use axum::http::header::SET_COOKIE;
use axum::response::AppendHeaders;
use schemars::JsonSchema;
use seamgate::{Operator, OperatorError, Secret, TokenRole};
use serde::{Deserialize, Serialize};

use crate::admission::is_local;
use crate::answer::{Answer, Json, Shaped};
use crate::call::{Anyone, ApiRequest, Form, Holder, NoQuery};
use crate::problem::Kind;
use crate::site::{Backend, Caller, Team};

/// Who a request speaks as.
#[derive(Serialize, JsonSchema)]
pub(super) struct Me {
    name: String,
    role: TokenRole,
}

impl From<&Caller> for Me {
    fn from(caller: &Caller) -> Self {
        Self { name: caller.name().unwrap_or_default().to_owned(), role: caller.role() }
    }
}

pub(super) async fn me<S: Backend>(call: ApiRequest<S, Holder>) -> Answer<Json<Me>> {
    Ok(Json(Me::from(&call.who.0)))
}

/// What a session is begun with.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Proof {
    /// The code of a sign-in link. It works once.
    Code(String),
    /// A token. Revoking it ends the session.
    Token(String),
}

impl Proof {
    fn secret(&self) -> Secret<'_> {
        match self {
            Self::Code(code) => Secret::Code(code.trim()),
            Self::Token(token) => Secret::Token(token.trim()),
        }
    }
}

/// A session, whose first half is in the cookie that this answer sets.
#[derive(Serialize, JsonSchema)]
pub(super) struct Session {
    #[serde(flatten)]
    me: Me,
    /// The second half, to be sent as `X-Seamgate-Key` with every request.
    key: String,
}

pub(super) async fn begin(
    call: ApiRequest<Team, Anyone, NoQuery, Form<Proof>>,
) -> Answer<Shaped<Session>> {
    let ApiRequest { site: team, body: Form(proof), request, .. } = call;
    // A wrong guess is answered from memory.
    let (caller, _) = team.holder(proof.secret().digest()).await?;
    let sign_in = move |operator: &Operator| match operator.sign_in(proof.secret()) {
        Err(OperatorError::Unknown(_)) => Ok(None),
        outcome => outcome.map(Some),
    };
    let session = team.operate(sign_in).await?;
    let session = session.ok_or_else(|| Kind::Unauthorized.because("it has just been spent"))?;
    let cookie = team.door.cookie(is_local(&request), Some(&session.cookie));
    let headers = AppendHeaders(cookie.map(|own| (SET_COOKIE, own)));
    Ok(Shaped::new((headers, Json(Session { me: Me::from(&caller), key: session.key }))))
}

pub(super) async fn end(call: ApiRequest<Team, Holder>) -> Answer<Shaped<Me>> {
    let ApiRequest { site: team, who: Holder(caller), request, .. } = call;
    let me = Me::from(&caller);
    if let Caller::Holder { digest, .. } = caller {
        team.operate(move |own| own.sign_out(&digest)).await?;
    }
    let cookie = team.door.cookie(is_local(&request), None);
    Ok(Shaped::new((AppendHeaders(cookie.map(|own| (SET_COOKIE, own))), Json(me))))
}
