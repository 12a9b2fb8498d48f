//! `seamgate connect`.

use std::io::{self, BufRead, IsTerminal, Read};
use std::process::ExitCode;

use clap::Args;
use seamgate::{Identity, Options, Server};

use crate::output::{Outcome, Output};

const MAX_TOKEN_BYTES: u64 = 4096;

#[derive(Args)]
#[command(after_help = "Example:\n  seamgate connect https://gate.example.com < laptop.token")]
pub struct Connect {
    /// The server's URL; the token is read from standard input. Without one, show the connection
    url: Option<String>,
    /// Go back to the local policy and store
    #[arg(long, conflicts_with = "url")]
    off: bool,
}

impl Connect {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        match (self.url, &options.server) {
            (Some(url), _) => {
                let identity = Server::connect(&options, &url, &token()?)?;
                output.item(&identity, show)?;
            }
            (None, _) if self.off => {
                let was_saved = Server::disconnect(&options)?;
                output.line(if was_saved { "Disconnected." } else { "No server was saved." })?;
                if Server::from_environment().is_some() {
                    output.line("SEAMGATE_SERVER still names one.")?;
                }
            }
            (None, Some(server)) => {
                server.identities()?.iter().try_for_each(|own| output.item(own, show))?;
            }
            (None, None) => output.line("No server is used: verdicts and records are local.")?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(output: &mut Output, Identity { server, name, role }: &Identity) -> io::Result<()> {
    output.line(format_args!("Connected to {server} as the {role} {name}."))
}

/// An argument would show in the process list and the shell's history.
fn token() -> Outcome<String> {
    if io::stdin().is_terminal() {
        eprint!("Token: ");
    }
    let mut line = String::new();
    io::stdin().lock().take(MAX_TOKEN_BYTES).read_line(&mut line)?;
    match line.trim_start_matches('\u{feff}').trim() {
        "" => {
            Err("give the token on standard input; `seamgate token create` on the server makes one"
                .into())
        }
        token => Ok(token.to_owned()),
    }
}
