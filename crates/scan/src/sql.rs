//! Whether SQL writes, as far as its text is known.

use seamgate_inline::sql_lexer::{self, Kind, Reading};

use crate::condition::Answer;
use crate::model::HOLE;

const READS: &str = "select show explain describe desc values table pragma begin start commit end \
    rollback savepoint release set use declare fetch close listen unlisten lock analyze install load";
const CHANGES_ROWS: &str = "insert update delete merge";
/// What `create`, `drop` and `alter` are followed by.
const OBJECTS: &str = "table index view schema database trigger function procedure sequence type \
    role user extension unique temp temporary or virtual materialized";

fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|own| own.eq_ignore_ascii_case(word))
}

/// The words of `text` and its `;` and holes, less comments. Quoted text is an empty word, but for
/// the block that `DO` runs.
fn words(text: &str, runs_blocks: bool) -> Vec<&str> {
    let (tokens, is_closed) = sql_lexer::tokens(text, Reading::Standard);
    let mut found = Vec::new();
    for token in tokens {
        match token.kind {
            Kind::Word => found.push(token.text),
            Kind::Symbol if token.text.starts_with([';', HOLE, '{', '%']) => found.push(token.text),
            Kind::Symbol => {}
            Kind::Command => found.extend(["", ";"]),
            Kind::Text if found.last().is_some_and(|last| is_one_of(last, "do")) && runs_blocks => {
                found.extend(words(token.text, false));
            }
            Kind::Text | Kind::Quoted => found.push(""),
        }
    }
    found.extend((!is_closed).then_some(""));
    found
}

/// `Yes` only if the text has the shape of a statement that writes; prose may start with "update".
pub fn writes(text: &str, is_whole: bool) -> Answer {
    let words = words(text, true);
    let statements = words.split(|word| *word == ";").filter(|own| !own.is_empty());
    // Empty text is what a statement is built onto.
    statements.map(|own| statement(own, is_whole)).max().unwrap_or(Answer::Maybe)
}

fn statement(words: &[&str], is_whole: bool) -> Answer {
    let word = |index: usize| words.get(index).copied().unwrap_or_default();
    let has = |wanted: &str| words.iter().skip(1).take(8).any(|own| is_one_of(own, wanted));
    let is_cut = !is_whole && words.len() <= 2 && !word(0).contains(char::is_lowercase);
    let has_shape = match word(0).to_ascii_lowercase().as_str() {
        "insert" | "replace" | "merge" | "upsert" => is_one_of(word(1), "into or ignore") || is_cut,
        "delete" => is_one_of(word(1), "from") || is_cut,
        "update" => has("set") || is_cut,
        "create" | "drop" | "alter" => is_one_of(word(1), OBJECTS) || is_cut,
        "truncate" => words.len() == 2 || has("table cascade restart"),
        "grant" | "revoke" => has("on"),
        "load" if is_one_of(word(1), "data") => has("infile"),
        "copy" if has("to") => return Answer::No,
        "with" => {
            let changes =
                |pair: &[&str]| is_one_of(pair[1], CHANGES_ROWS) && !is_one_of(pair[0], "for key");
            if !words.windows(2).any(changes) {
                return Answer::No;
            }
            has("as")
        }
        first if is_one_of(first, READS) => return Answer::No,
        _ => false,
    };
    if has_shape { Answer::Yes } else { Answer::Maybe }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_writes_from_reads() {
        for (text, expected) in [
            ("select * from t where a = 'delete from t; drop table t'", Answer::No),
            ("  -- delete from t\n/* x */ (SELECT 1)", Answer::No),
            ("WITH a AS (SELECT 1) SELECT * FROM a FOR UPDATE", Answer::No),
            ("BEGIN; COMMIT;", Answer::No),
            ("WITH a AS (SELECT 1) DELETE FROM t", Answer::Yes),
            ("SELECT 1; DROP TABLE t", Answer::Yes),
            ("update \"a b\" set x = 1", Answer::Yes),
            ("INSERT OR REPLACE INTO t VALUES (1)", Answer::Yes),
            ("SELECT $a$ ; DROP TABLE t $a$, E'\\'; DROP TABLE t'", Answer::No),
            ("DO $$ BEGIN PERFORM 1; DELETE FROM t; END $$", Answer::Yes),
            ("TRUNCATE orders", Answer::Yes),
            ("Update the readme", Answer::Maybe),
            ("CALL refund(1)", Answer::Maybe),
            ("\0 FROM t", Answer::Maybe),
            ("é'", Answer::Maybe),
        ] {
            assert_eq!(writes(text, true), expected, "{text}");
        }
    }
}
