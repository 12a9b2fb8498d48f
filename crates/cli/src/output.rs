//! Printing. Every line for a person passes through here, so an agent's text stays text.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use jiff::tz::TimeZone;
pub use seamgate::gist;
use seamgate::visible;
use serde::Serialize;

/// How a command ends.
pub type Outcome<T = ExitCode> = Result<T, Box<dyn Error>>;

/// Standard output, for a person or as JSON Lines.
pub struct Output {
    pub json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, stdout: BufWriter::new(io::stdout()) }
    }

    /// One line for a person. With `--json` it goes to standard error.
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        let text = text.to_string();
        let text = visible(text.trim_end_matches(' '));
        if self.json { writeln!(io::stderr(), "{text}") } else { writeln!(self.stdout, "{text}") }
    }

    /// Text of several lines. Each is set off, so that none can pass for one of the gate's own.
    pub fn block(&mut self, indent: &str, text: &str) -> io::Result<()> {
        text.split('\n').try_for_each(|line| self.line(format_args!("{indent}{line}")))
    }

    /// With `--json`, `value`; otherwise whatever `show` prints.
    pub fn item<T: Serialize>(
        &mut self,
        value: &T,
        show: impl FnOnce(&mut Self, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.json { self.verbatim(&serde_json::to_string(value)?) } else { show(self, value) }
    }

    /// Text that is already fit to print, such as JSON.
    pub fn verbatim(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.stdout, "{text}")
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let flushed = self.flush();
        outcome.and_then(|code| Ok(flushed.map(|()| code)?)).unwrap_or_else(|error| {
            if error
                .downcast_ref::<io::Error>()
                .is_none_or(|own| own.kind() != io::ErrorKind::BrokenPipe)
            {
                eprintln!("seamgate: {}", visible(&error.to_string()));
            }
            ExitCode::FAILURE
        })
    }
}

/// A time on the reader's own clock.
pub fn local(time: Timestamp) -> impl Display {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The name that a unit variant has in JSON.
pub fn name(value: &impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|own| own.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// `1 ticket`, `2 tickets`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
