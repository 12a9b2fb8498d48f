//! A person's handle.

use std::sync::Arc;

use pyo3::prelude::*;
use seamgate_binding as binding;

use crate::fork::{Handle, detached, watched};
use crate::raised;
use crate::values::{parsed, python};

#[pyclass(frozen, module = "seamgate._native")]
pub struct Operator(Arc<binding::Operator>);

impl Handle for binding::Operator {
    fn close(&self) {
        self.close();
    }
}

#[pymethods]
impl Operator {
    #[new]
    fn new(settings: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(watched(settings.py(), binding::Operator::open(&parsed(settings, "settings")?))))
    }

    fn execute<'py>(
        &self,
        command: &Bound<'py, PyAny>,
        by: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, command) = (command.py(), parsed(command, "command")?);
        python(py, &detached(py, || self.0.execute(command, by)).map_err(raised)?)
    }

    fn close(&self, py: Python<'_>) {
        detached(py, || self.0.close());
    }
}
