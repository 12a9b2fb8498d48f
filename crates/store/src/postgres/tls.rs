//! TLS to the database, by libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;

#[derive(Default)]
pub(super) struct Settings {
    pub mode: Option<String>,
    roots: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

impl Settings {
    /// Where the URL's parameter `name` belongs, if it is about TLS.
    pub fn slot(&mut self, name: &str) -> Option<&mut Option<String>> {
        match name {
            "sslmode" => Some(&mut self.mode),
            "sslrootcert" => Some(&mut self.roots),
            "sslcert" => Some(&mut self.certificate),
            "sslkey" => Some(&mut self.key),
            _ => None,
        }
    }

    pub fn build(self) -> Result<(SslMode, ClientConfig), String> {
        let usual = if self.roots.is_some() { "verify-full" } else { "prefer" };
        let name = self.mode.as_deref().unwrap_or(usual);
        let mode = match name {
            "disable" => SslMode::Disable,
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err("sslmode is disable, prefer, require, verify-ca or verify-full".into()),
        };
        let builder = seamgate_http::tls_builder().map_err(|error| error.to_string())?;
        let mut verifier = Verifier {
            own: Vec::new(),
            roots: None,
            checks_name: name == "verify-full",
            algorithms: builder.crypto_provider().signature_verification_algorithms,
        };
        match self.roots.as_deref() {
            Some(file) if file != "system" => {
                verifier.own = certificates(file)?;
                let roots = verifier.roots.insert(RootCertStore::empty());
                roots.add_parsable_certificates(verifier.own.clone());
            }
            None if !name.starts_with("verify-") => {}
            // Anyone can get a certificate from a public authority, so only its name proves anything.
            _ => {
                let roots = seamgate_http::system_roots().map_err(|error| error.to_string())?;
                (verifier.roots, verifier.checks_name) = (Some(roots), true);
            }
        }
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (self.certificate, self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(file)) => {
                let key = PrivateKeyDer::from_pem_file(&file);
                let key = key.map_err(|error| format!("{file} holds no key: {error}"))?;
                let config = builder.with_client_auth_cert(certificates(&certificate)?, key);
                config.map_err(|error| format!("sslcert and sslkey cannot be used: {error}"))?
            }
            _ => return Err("sslcert and sslkey must be given together".into()),
        };
        Ok((mode, config))
    }
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(format!("{file} holds no certificate")),
        read => read.map_err(|error| format!("{file} cannot be read: {error}")),
    }
}

#[derive(Debug)]
struct Verifier {
    /// Those in `sslrootcert`. A self-signed server presents one of these itself.
    own: Vec<CertificateDer<'static>>,
    /// Without any, the connection is encrypted but the server is taken on trust.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (ParsedCertificate::try_from(presented)?, self.algorithms.all);
            if !self.own.iter().any(|own| own == presented) {
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
