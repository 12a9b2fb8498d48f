//! `seamgate packs`, and the reference page that is generated from it.

use std::io;
use std::process::ExitCode;

use seamgate::{Pack, packs};
use serde_json::json;

use crate::output::{Outcome, Output};

const PAGE_OPENING: &str = "# Built-in packs

These rules lie beneath every policy. `seamgate packs --markdown` generates this page.
[The policy](policy.md#packs) says how to narrow one or switch it off. The examples are judged in
the project that `bench/fixture.sh` lays out, and the tests run them all.";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate packs git")]
pub struct Packs {
    /// Only this pack or rule, with patterns and examples
    name: Option<String>,
    /// Print the reference page
    #[arg(long, conflicts_with_all = ["name", "json"])]
    markdown: bool,
}

impl Packs {
    pub fn run(self, output: &mut Output) -> Outcome {
        if self.markdown {
            output.verbatim(PAGE_OPENING)?;
            packs()?.iter().try_for_each(|pack| markdown(output, pack))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut found = false;
        for pack in packs()? {
            let is_wanted =
                |id: &str| self.name.as_deref().is_none_or(|name| name == pack.name || name == id);
            for (position, rule) in pack.rules.iter().filter(|rule| is_wanted(&rule.id)).enumerate()
            {
                found = true;
                let mut shown = json!(rule);
                shown["pack"] = pack.name.into();
                output.item(&shown, |output, _| {
                    if position == 0 {
                        output.line(format!("{}: {}", pack.name, pack.description))?;
                    }
                    output.line(format!(
                        "  {:<4} {:<32} {}",
                        rule.decision.to_string(),
                        rule.id,
                        rule.reason
                    ))?;
                    if self.name.is_some() {
                        output.line(format!("       instead: {}", rule.instead))?;
                        output.line(format!("       match:   {}", rule.patterns.join(", ")))?;
                        rule.stops
                            .iter()
                            .try_for_each(|own| output.line(format!("       stops:   {own}")))?;
                        rule.passes
                            .iter()
                            .try_for_each(|own| output.line(format!("       passes:  {own}")))?;
                    }
                    Ok(())
                })?;
            }
        }
        match self.name.filter(|_| !found) {
            Some(name) => {
                Err(format!("no pack or rule is called {name}; `seamgate packs` lists them").into())
            }
            None => Ok(ExitCode::SUCCESS),
        }
    }
}

fn markdown(output: &mut Output, pack: &Pack) -> io::Result<()> {
    let code = |examples: &[String]| {
        let one_line = examples.iter().filter(|own| !own.contains(['\n', '`'])).take(2);
        one_line
            .map(|own| format!("`{}`", own.replace('|', "\\|")))
            .collect::<Vec<_>>()
            .join("<br>")
    };
    output.verbatim(&format!("\n## {}\n\n{}\n", pack.name, pack.description))?;
    output.verbatim(
        "| Rule | Does | Why, and the safer way | Stops | Passes |\n|---|---|---|---|---|",
    )?;
    pack.rules.iter().try_for_each(|rule| {
        let (stops, passes) = (code(&rule.stops), code(&rule.passes));
        let why = format!("{} {}", rule.reason, rule.instead).replace('|', "\\|");
        output.verbatim(&format!(
            "| `{}` | {} | {why} | {stops} | {passes} |",
            rule.id, rule.decision
        ))
    })
}
