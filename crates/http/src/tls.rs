//! Whom TLS trusts. Nothing is read until a connection needs it.

use std::io;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use ureq::tls::{Certificate, TlsConfig};

fn certificates() -> io::Result<Vec<CertificateDer<'static>>> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        let cause = found.errors.first().map(|own| format!(" ({own})")).unwrap_or_default();
        let step = "set SSL_CERT_FILE or SSL_CERT_DIR";
        return Err(io::Error::other(format!("no trusted certificates were found{cause}; {step}")));
    }
    Ok(found.certs)
}

#[expect(deprecated, reason = "the other one is a large C library, and this is in every hook")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The certificates in `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's.
pub fn system_roots() -> io::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates()?);
    Ok(roots)
}

/// The start of a TLS client's settings.
pub fn tls_builder() -> io::Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let config = ClientConfig::builder_with_provider(provider());
    config.with_safe_default_protocol_versions().map_err(io::Error::other)
}

/// TLS that trusts [`system_roots`].
pub fn tls() -> io::Result<Arc<ClientConfig>> {
    Ok(Arc::new(tls_builder()?.with_root_certificates(system_roots()?).with_no_client_auth()))
}

/// The same, as `ureq` takes it.
pub(crate) fn for_agent() -> io::Result<TlsConfig> {
    let roots = certificates()?.into_iter().map(|own| Certificate::from_der(&own).to_owned());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
    Ok(config.root_certs(roots.into()).build())
}
