//! `seamgate token`.

use std::io;
use std::process::ExitCode;

use seamgate::{Operator, Options, Period, TokenRole, local_user};
use serde_json::json;

use crate::output::{Outcome, Output, count, local, name};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate token create --actor support-bot\n  \
    seamgate token create --approver dana\n  seamgate token revoke dana")]
pub struct Token {
    #[command(subcommand)]
    command: TokenCommand,
}

#[derive(clap::Subcommand)]
enum TokenCommand {
    /// Print a new token, alone. It cannot be shown again
    #[command(after_help = "Example:\n  seamgate token create --actor support-bot --expires 90d")]
    #[command(group(clap::ArgGroup::new("owner").required(true)))]
    Create {
        /// For an agent: it sends events, and sees its own runs
        #[arg(long, value_name = "NAME", group = "owner")]
        actor: Option<String>,
        /// For a person: they decide tickets, and see everything
        #[arg(long, value_name = "NAME", group = "owner")]
        approver: Option<String>,
        /// How long it lasts, such as 90d; otherwise until it is revoked
        #[arg(long, value_name = "SPAN")]
        expires: Option<Period>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = "Example:\n  seamgate token list --json")]
    List,
    /// Revoke a token, or all of a name's, and end their sessions and streams
    #[command(after_help = "Example:\n  seamgate token revoke k_8f3k2m9x")]
    Revoke {
        /// The token's id, the token itself, or its owner's name
        which: String,
    },
}

impl Token {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        // Tokens are made where the store is, so that no token can make another.
        let operator = Operator::new(Options { server: None, ..options });
        match self.command {
            TokenCommand::Create { actor, approver, expires } => {
                let role = if actor.is_some() { TokenRole::Actor } else { TokenRole::Approver };
                let owner = actor.or(approver).unwrap_or_default();
                let life = expires.map(Period::duration);
                let (token, secret) = operator.create_token(&owner, role, life, &local_user())?;
                let mut shown = json!(token);
                shown["token"] = secret.as_str().into();
                output.item(&shown, |output, _| output.verbatim(&secret))?;
            }
            TokenCommand::List => {
                let tokens = operator.tokens()?;
                tokens.iter().try_for_each(|token| output.item(token, show))?;
                output.line(format!("{}.", count(tokens.len(), "token")))?;
            }
            TokenCommand::Revoke { which } => {
                let tokens = operator.revoke_tokens(which.trim(), &local_user())?;
                tokens.iter().try_for_each(|token| output.item(token, show))?;
                output.line(format!("Revoked {}.", count(tokens.len(), "token")))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(output: &mut Output, token: &seamgate::Token) -> io::Result<()> {
    let end = token.expires_at.map(|end| format!("  (until {})", local(end))).unwrap_or_default();
    let (role, made) = (name(&token.role), local(token.created_at));
    output.line(format!("{}  {role:<8}  {made}  {}{end}", token.id, token.name))
}
