//! `seamgate completions`.

use std::process::ExitCode;

use clap_complete::aot::{Bash, Fish, Zsh, generate};

use crate::output::{Outcome, Output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(seamgate completions bash)\n  \
    seamgate completions fish > ~/.config/fish/completions/seamgate.fish")]
pub struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Clone, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    pub fn run(self, mut command: clap::Command, output: &mut Output) -> Outcome {
        let mut script = Vec::new();
        match self.shell {
            Shell::Bash => generate(Bash, &mut command, "seamgate", &mut script),
            Shell::Zsh => generate(Zsh, &mut command, "seamgate", &mut script),
            Shell::Fish => generate(Fish, &mut command, "seamgate", &mut script),
        }
        output.verbatim(str::from_utf8(&script)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}
