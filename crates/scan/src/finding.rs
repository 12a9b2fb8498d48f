//! What a scan reports.

use serde::{Deserialize, Serialize};

/// What a call does, or why it cannot be seen through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An HTTP request with a method that is not safe.
    Http,
    /// A process is started.
    Process,
    /// A file or folder is removed.
    Delete,
    /// A file or folder is written, moved or made.
    Write,
    /// Mail is sent.
    Mail,
    /// SQL that writes, or an ORM's write.
    Sql,
    /// A write to a document database.
    Database,
    /// A change at a payment provider.
    Payment,
    /// A change at a cloud provider.
    Cloud,
    /// A chat or text message is sent.
    Message,
    /// Text is run as code.
    Eval,
    /// A module is chosen at run time.
    Import,
    /// A function is chosen at run time.
    Dispatch,
    /// A file of a type that holds code and is not read.
    Unread,
    /// A file or folder that could not be scanned.
    Error,
}

impl Kind {
    /// What it is, in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Http => "HTTP write",
            Self::Process => "process start",
            Self::Delete => "file removal",
            Self::Write => "file write",
            Self::Mail => "mail",
            Self::Sql => "SQL write",
            Self::Database => "database write",
            Self::Payment => "payment call",
            Self::Cloud => "cloud change",
            Self::Message => "message",
            Self::Eval => "text run as code",
            Self::Import => "module chosen at run time",
            Self::Dispatch => "function chosen at run time",
            Self::Unread => "code in a type of file that is not read",
            Self::Error => "file that could not be scanned",
        }
    }

    pub(crate) fn is_effect(self) -> bool {
        self < Self::Eval
    }
}

/// How a finding stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It goes around the gate, and fails the scan.
    Ungated,
    /// It runs only behind the gate.
    Gated,
    /// An exception in the policy covers it.
    Allowed,
    /// It goes around the gate, and the baseline holds it.
    Baseline,
    /// It may hide a side effect.
    Unseen,
    /// It could not be scanned, and fails the scan.
    Error,
}

/// One place in the source.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The file, from the current folder if it is beneath that.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// What is called, by the library's own name for it where that is known.
    pub call: String,
    /// What that does.
    pub kind: Kind,
    /// How it stands.
    pub status: Status,
    /// False if it writes only for some values of an argument that is known at run time.
    pub certain: bool,
    /// The named functions and classes around it; empty at a module's top level.
    pub function: String,
    /// The exception's reason, or the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The file, from the project's root.
    #[serde(skip)]
    pub(crate) project_path: String,
    /// Of the call's text less its layout.
    #[serde(skip)]
    pub(crate) digest: String,
}

impl Finding {
    /// Whether it fails the scan.
    pub fn fails(&self) -> bool {
        matches!(self.status, Status::Ungated | Status::Error)
    }

    /// What it is, in one line without its place.
    pub fn describe(&self) -> String {
        let Self { call, function, reason, .. } = self;
        let (what, reason) = (self.kind.describe(), reason.as_deref().unwrap_or_default());
        let what = if self.certain { what.to_owned() } else { format!("possible {what}") };
        let place = if function.is_empty() { String::new() } else { format!(" in {function}") };
        match self.status {
            Status::Error => format!("error: {reason}"),
            Status::Unseen if call.is_empty() => format!("not seen: {what}"),
            Status::Unseen => format!("not seen: {call}{place}: {what}"),
            Status::Ungated => format!("{call}{place}: {what} outside the gate"),
            Status::Gated => format!("gated: {call}{place}: {what}"),
            Status::Allowed => format!("allowed: {call}{place}: {what} ({reason})"),
            Status::Baseline => format!("in the baseline: {call}{place}: {what}"),
        }
    }
}
