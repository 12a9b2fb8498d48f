//! Work that may wait, done off the event loop.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Result, Task};
use serde::Serialize;

use crate::written;

/// A promise of JSON text.
pub type Later = AsyncTask<Job>;

pub struct Job(Option<Box<dyn FnOnce() -> Result<String> + Send>>);

pub fn later<T: Serialize>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Later {
    AsyncTask::new(Job(Some(Box::new(|| written(&work()?)))))
}

impl Task for Job {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        // A panic that left a pool thread would end the whole process.
        let outcome = self.0.take().and_then(|work| catch_unwind(AssertUnwindSafe(work)).ok());
        outcome.unwrap_or_else(|| Err(napi::Error::from_reason("the native module panicked")))
    }

    fn resolve(&mut self, _: Env, text: String) -> Result<String> {
        Ok(text)
    }
}
