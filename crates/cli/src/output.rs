//! Printing. Every line for a person passes through here, so an agent's text stays text.

use std::env;
use std::error::Error;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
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
    /// Whether each stream takes colour.
    colours_stdout: bool,
    colours_stderr: bool,
}

/// What a word means to its reader, and so its colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    /// The tone of a decision, or of a ticket's, run's or finding's status.
    pub fn of(word: &str) -> Self {
        match word.trim() {
            "allow" | "ok" | "approved" | "succeeded" | "gated" => Self::Good,
            "ask" | "warning" | "open" | "waiting_on_human" | "ran unjudged" => Self::Doubtful,
            "deny" | "off" | "error" | "rejected" | "failed" | "ungated" => Self::Bad,
            _ => Self::Plain,
        }
    }

    /// The parameter of the terminal's escape sequence.
    fn code(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Good => Some("32"),
            Self::Doubtful => Some("33"),
            Self::Bad => Some("1;31"),
        }
    }
}

/// `NO_COLOR` wins over `CLICOLOR_FORCE`, and that over what `stream` is.
fn takes_colour(stream: &impl IsTerminal) -> bool {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty());
    let is = |name, value| set(name).is_some_and(|own| own == value);
    set("NO_COLOR").is_none()
        && (set("CLICOLOR_FORCE").is_some_and(|own| own != "0")
            || stream.is_terminal() && !is("TERM", "dumb") && !is("CLICOLOR", "0"))
}

impl Output {
    pub fn new(json: bool) -> Self {
        let (colours_stdout, colours_stderr) =
            (takes_colour(&io::stdout()), takes_colour(&io::stderr()));
        Self { json, stdout: BufWriter::new(io::stdout()), colours_stdout, colours_stderr }
    }

    /// One line for a person. With `--json` it goes to standard error.
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        self.toned(&[(Tone::Plain, &text.to_string())])
    }

    /// A [`Self::line`] that starts with a decision or a status, in that word's colour.
    pub fn headed(&mut self, word: &str, rest: impl Display) -> io::Result<()> {
        self.toned(&[(Tone::of(word), word), (Tone::Plain, &rest.to_string())])
    }

    /// A [`Self::line`] made of parts. Colour is added only after each is made safe to show.
    pub fn toned(&mut self, parts: &[(Tone, &str)]) -> io::Result<()> {
        let colours = if self.json { self.colours_stderr } else { self.colours_stdout };
        let mut text = String::new();
        for (tone, part) in parts {
            match tone.code().filter(|_| colours && !part.is_empty()) {
                Some(code) => text.extend(["\x1b[", code, "m", &visible(part), "\x1b[0m"]),
                None => text.push_str(&visible(part)),
            }
        }
        let text = text.trim_end_matches(' ');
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

/// A bar for long work, whose length is yet to be set. It shows on standard error if that is a
/// terminal, and is wiped when it is dropped.
pub fn progress(label: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}% {eta}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style).with_prefix(label)
}

/// A [`progress`] bar that is told how much is done, and of how much.
pub fn tracking(label: &'static str) -> impl Fn(u64, u64) {
    let bar = progress(label);
    move |done, all| {
        bar.set_length(all);
        bar.set_position(done);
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
