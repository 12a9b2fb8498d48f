//! A logged action as a policy's test, for `check --from` and `test --from`.

use seamgate::Expectation;
use seamgate_insight::Case;

use crate::output::Output;

pub fn print(output: &mut Output, case: &Case) -> std::io::Result<()> {
    output.block("", &format!("tests:\n  - {}", case.yaml()))?;
    warn(case);
    Ok(())
}

pub fn warn(case: &Case) {
    for part in &case.cut {
        eprintln!("note: the log holds {} only masked or shortened", seamgate::visible(part));
    }
}

pub fn expectation(text: &str) -> Result<Expectation, String> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|_| "a test expects allow, defer, ask, deny, pass or stop".to_owned())
}
