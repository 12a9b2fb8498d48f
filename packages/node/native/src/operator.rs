//! A person's handle.

use std::sync::Arc;

use napi::Result;
use napi_derive::napi;
use seamgate_binding as binding;

use crate::job::{Later, later};
use crate::{read, thrown};

/// A person's handle on the store.
#[napi]
pub struct Operator {
    inner: Arc<binding::Operator>,
}

#[napi]
impl Operator {
    /// A handle on the store that `settings` names.
    #[napi(constructor, catch_unwind)]
    pub fn new(settings: String) -> Result<Self> {
        Ok(Self { inner: Arc::new(binding::Operator::open(&read(&settings)?)) })
    }

    /// Carries out a [`binding::Command`] in the name of `by`, or of the operating system's user.
    #[napi]
    pub fn execute(&self, command: String, by: Option<String>) -> Later {
        let operator = Arc::clone(&self.inner);
        later(move || operator.execute(read(&command)?, by.as_deref()).map_err(thrown))
    }

    /// Closes the store until it is next needed.
    #[napi]
    pub fn close(&self) -> Later {
        let operator = Arc::clone(&self.inner);
        later(move || {
            operator.close();
            Ok(())
        })
    }
}
