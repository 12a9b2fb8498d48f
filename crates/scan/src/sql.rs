//! Whether SQL writes, as far as its text is known.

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

/// The words of `text` and its `;` and holes, less comments. Quoted text is an empty word.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let until = |skip: usize, end: &str| {
            rest[skip..].find(end).map_or(rest.len(), |at| skip + at + end.len())
        };
        let length = match first {
            '-' if rest.starts_with("--") => until(2, "\n"),
            '/' if rest.starts_with("/*") => until(2, "*/"),
            '\'' | '"' | '`' => {
                words.push("");
                until(1, &rest[..1])
            }
            ';' | HOLE | '{' | '%' => {
                words.push(&rest[..1]);
                1
            }
            _ if first.is_alphanumeric() => {
                let length = rest
                    .find(|own: char| !own.is_alphanumeric() && own != '_')
                    .unwrap_or(rest.len());
                words.push(&rest[..length]);
                length
            }
            _ => first.len_utf8(),
        };
        rest = &rest[length..];
    }
    words
}

/// `Yes` only if the text has the shape of a statement that writes; prose may start with "update".
pub fn writes(text: &str, is_whole: bool) -> Answer {
    let words = words(text);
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
