//! What a name says about whether a variable or a file holds a secret.

use crate::path;

const SECRET_WORDS: &str = "SECRET SECRETS TOKEN PASSWORD PASSWD PASSPHRASE PASS APIKEY CREDENTIALS \
    PAT PGPASSWORD DSN";
/// A last word that makes a name describe a secret instead of holding it.
const ABOUT_WORDS: &str = "FILE PATH DIR URL URI ID NAME COUNT LIMIT LENGTH SIZE TYPE TTL ENDPOINT";
const PLAIN_KEYS: &str = "PUBLIC PUB CACHE SORT PRIMARY PARTITION";
/// Marks of a file of variables that holds only placeholders.
const TEMPLATE_WORDS: &str = "example sample template tmpl tpl dist defaults schema";

/// Whether a variable of this name is likely to hold a secret.
pub fn looks_secret(name: &str) -> bool {
    let listed = |list: &str, word: &str| list.split_whitespace().any(|item| item == word);
    let has = |list| name.split('_').any(|word| listed(list, word));
    let is_about = name.rsplit('_').next().is_some_and(|last| listed(ABOUT_WORDS, last));
    let is_key = name.ends_with("_KEY") && !has(PLAIN_KEYS);
    matches!(name, "DATABASE_URL" | "MYSQL_PWD") || (!is_about && (has(SECRET_WORDS) || is_key))
}

/// Whether the file holds `NAME=value` lines, whose names are no secret.
pub fn is_env_file(file: &str) -> bool {
    let name = path::name(file);
    name.starts_with(".env") || name.ends_with(".env")
}

/// Whether it is such a file with placeholders for values, as `.env.example` is.
pub fn is_env_template(file: &str) -> bool {
    is_env_file(file) && TEMPLATE_WORDS.split(' ').any(|word| path::name(file).contains(word))
}

/// Whether it is such a file with real values.
pub fn holds_secrets(file: &str) -> bool {
    is_env_file(file) && !is_env_template(file)
}
