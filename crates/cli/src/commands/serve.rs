//! `seamgate serve`.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use seamgate::{Options, local_user};
use seamgate_http::Url;
use seamgate_server::{Collector, Server, Settings, Tls};
use serde_json::json;

use crate::output::{Outcome, Output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate serve --policy seamgate.yaml\n  \
    seamgate serve --listen 0.0.0.0:443 --tls-cert chain.pem --tls-key key.pem \\\n    \
    --public-url https://gate.example.com --store postgres://seamgate@db/seamgate")]
pub struct Serve {
    /// HOST:PORT, or a port on loopback; port 0 takes a free one. Beyond loopback TLS is needed
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7340")]
    listen: String,
    /// The certificate chain, as PEM; it is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Where people reach the server: for links, and for a proxy in front of it
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
    /// Export records as OpenTelemetry logs to this OTLP/HTTP endpoint, with the headers in
    /// OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,
    /// Print no sign-in link, for output that others can read
    #[arg(long)]
    no_sign_in: bool,
    /// Print the API's OpenAPI file, and serve nothing
    #[arg(long, exclusive = true)]
    openapi: bool,
}

impl Serve {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        if self.openapi {
            output.verbatim(&serde_json::to_string_pretty(&seamgate_server::openapi())?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let headers = env::var("OTEL_EXPORTER_OTLP_LOGS_HEADERS")
            .or_else(|_| env::var("OTEL_EXPORTER_OTLP_HEADERS"))
            .unwrap_or_default();
        let settings = Settings {
            listen: self.listen,
            tls: self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls { certificate, key }),
            public_url: self.public_url,
            collector: self.otlp.map(|url| Collector::new(&url, &headers)).transpose()?,
        };
        let server = Server::start(options, settings)?;
        let user = (!self.no_sign_in).then(local_user);
        let link = user.as_deref().map(|user| server.sign_in_link(user)).transpose()?;
        output.item(
            &json!({"url": server.url(), "sign_in": link, "user": user}),
            |output, _| {
                output.line(format!("Listening on {}", server.url()))?;
                let mut invited = user.iter().zip(&link);
                invited
                    .try_for_each(|(user, link)| output.line(format!("Sign in as {user}: {link}")))
            },
        )?;
        output.flush()?;
        server.run()?;
        Ok(ExitCode::SUCCESS)
    }
}
