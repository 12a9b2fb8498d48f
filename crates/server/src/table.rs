//! The table of routes, from which come both the router and the OpenAPI file.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::IntoResponse;
use axum::routing::{MethodFilter, on};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::answer::{Answer, Described};
use crate::call::{ApiRequest, Payload, Who};
use crate::openapi::{Operation, describe};
use crate::problem::Kind;
use crate::site::Backend;

pub(crate) struct Table<S> {
    router: Router<Arc<S>>,
    pub operations: Vec<Operation>,
}

impl<S: Backend> Table<S> {
    pub fn new() -> Self {
        Self { router: Router::new(), operations: Vec::new() }
    }

    /// `route` is a method and a path.
    pub fn add<W, Q, B, R, F>(
        mut self,
        route: &'static str,
        handler: impl Fn(ApiRequest<S, W, Q, B>) -> F + Copy + Send + Sync + 'static,
        summary: &'static str,
    ) -> Self
    where
        W: Who,
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: Payload,
        R: Described,
        F: Future<Output = Answer<R>> + Send,
    {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let filter = method.parse::<Method>().ok().and_then(|own| own.try_into().ok());
        let has_id = path.contains("{id}");
        let serve = move |State(site): State<Arc<S>>, request: Request| async move {
            let answer = async {
                let (call, _room) = ApiRequest::read(Arc::clone(&site), has_id, request).await?;
                handler(call).await
            };
            let response = answer.await.into_response();
            site.judges().metrics.count_request(route, response.status());
            response
        };
        self.router = self.router.route(path, on(filter.unwrap_or(MethodFilter::GET), serve));
        self.operations.push(Operation { method, path, summary, describe: describe::<W, Q, B, R> });
        self
    }

    pub fn into_router(self, site: &Arc<S>) -> Router {
        self.router
            .fallback(async || Kind::NotFound.because("there is no such route"))
            .method_not_allowed_fallback(async || {
                Kind::MethodNotAllowed.because("the route does not take this method")
            })
            .with_state(Arc::clone(site))
    }
}
