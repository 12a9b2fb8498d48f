//! What handlers give back, and how each kind is described.

use std::marker::PhantomData;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use seamgate_http::JSON;
use serde::Serialize;
use serde_json::{Value, json};

use crate::problem::Problem;

/// How a handler ends.
pub(crate) type Answer<T> = Result<T, Problem>;

/// A response that OpenAPI can describe.
pub(crate) trait Described: IntoResponse {
    /// OpenAPI's responses, by status code.
    fn responses(schemas: &mut SchemaGenerator) -> Value;
}

pub(crate) fn typed(media_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// OpenAPI's words for a response with a body.
pub(crate) fn described(description: &str, media_type: &str, schema: impl Serialize) -> Value {
    json!({"description": description, "content": {media_type: {"schema": schema}}})
}

/// A value, as JSON.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let mut text = Vec::with_capacity(512);
        match serde_json::to_writer(&mut text, &self.0) {
            Ok(()) => typed(JSON, text),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

impl<T: Serialize + JsonSchema> Described for Json<T> {
    fn responses(schemas: &mut SchemaGenerator) -> Value {
        Shaped::<T>::responses(schemas)
    }
}

/// A response that is made already, whose body is JSON in the shape of `T`.
pub(crate) struct Shaped<T>(Response, PhantomData<fn() -> T>);

impl<T> Shaped<T> {
    pub fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

impl<T> IntoResponse for Shaped<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: JsonSchema> Described for Shaped<T> {
    fn responses(schemas: &mut SchemaGenerator) -> Value {
        json!({"200": described("OK", JSON, schemas.subschema_for::<T>())})
    }
}

/// Part of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub(crate) struct Page<T> {
    /// A page of a search may be short, or empty, and still have a `next`.
    pub items: Vec<T>,
    /// The `cursor` for the next page; null at the end.
    pub next: Option<i64>,
}

impl<T> From<Vec<T>> for Json<Page<T>> {
    fn from(items: Vec<T>) -> Self {
        Self(Page { items, next: None })
    }
}

impl<T> From<seamgate::Page<T>> for Json<Page<T>> {
    fn from(page: seamgate::Page<T>) -> Self {
        Self(Page { items: page.items, next: page.next })
    }
}
