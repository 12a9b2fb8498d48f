//! Why a request was not carried out.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use seamgate::{Fault, FaultKind, OperatorError};
use serde::Serialize;

use crate::answer::Json;

/// Why a request was not carried out.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Problem {
    error: Cause,
}

/// The kind of a problem, and its cause in words.
#[derive(Debug, Clone, Serialize, JsonSchema)]
struct Cause {
    code: Kind,
    message: String,
}

/// The kind of a problem. Each has one status code.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProblemCode")]
pub(crate) enum Kind {
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    TooSlow = 408,
    Conflict = 409,
    TooLarge = 413,
    Busy = 429,
    Unavailable = 503,
}

impl Kind {
    pub fn because(self, message: impl ToString) -> Problem {
        Problem { error: Cause { code: self, message: message.to_string() } }
    }

    pub fn status(self) -> StatusCode {
        StatusCode::from_u16(self as u16).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let kind = self.error.code;
        let mut response = (kind.status(), Json(self)).into_response();
        let (name, value) = match kind {
            Kind::Unauthorized => (header::WWW_AUTHENTICATE, "Bearer"),
            Kind::Busy | Kind::Unavailable => (header::RETRY_AFTER, "1"),
            Kind::TooSlow | Kind::TooLarge => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let kind = match fault.kind {
            FaultKind::Input => Kind::BadRequest,
            FaultKind::Identity => Kind::Forbidden,
            _ => Kind::Unavailable,
        };
        kind.because(fault.message)
    }
}

impl From<OperatorError> for Problem {
    fn from(error: OperatorError) -> Self {
        let kind = match error {
            OperatorError::Unknown(_) => Kind::NotFound,
            OperatorError::Settled(_) => Kind::Conflict,
            OperatorError::Forbidden(_) => Kind::Forbidden,
            OperatorError::NoNote => Kind::BadRequest,
            OperatorError::Fault(fault) => return fault.into(),
        };
        kind.because(error)
    }
}
