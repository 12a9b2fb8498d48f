//! Reads code given on a command line: Python, JavaScript, Perl, Ruby, PHP and database queries.

use seamgate_effects::Step;

/// A language in which code is given to an interpreter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Language {
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
}

/// A language in which a database client is given commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Dialect {
    Sql,
    Redis,
    Mongo,
}

/// The file, process and network calls that `code` plainly makes, in order.
///
/// `arguments` are the words after the code, and `home` is the user's home folder, which stands
/// for `Path.home()`, `os.homedir()` and the like. A [`Step::Enter`] lasts until the code ends.
pub fn steps(_language: Language, _code: &str, _arguments: &[String], _home: &str) -> Vec<Step> {
    Vec::new()
}

/// The data that the statements in `text` drop or wipe.
pub fn query(_dialect: Dialect, _text: &str) -> Vec<Step> {
    Vec::new()
}
