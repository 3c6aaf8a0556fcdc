//! Whom to trust. Certificates come from files, since the systems' own verifiers would add a
//! dynamic library to a binary that every Git hook starts.

use std::sync::Arc;

use saf_engine::CommandResult;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::{unavailable, variable};

const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Trusts `SSL_CERT_FILE`, else the system's bundle, else the Mozilla roots that are built in.
pub fn config() -> CommandResult<TlsConfig> {
    let roots = match variable("SSL_CERT_FILE") {
        Some(path) => roots_in(&path)
            .ok_or_else(|| unavailable(format!("`SSL_CERT_FILE` names `{path}`, which has no readable certificate")))?,
        // On Windows anyone may create `\etc`.
        None => SYSTEM_BUNDLES.into_iter().filter(|_| cfg!(unix)).find_map(roots_in).unwrap_or(RootCerts::WebPki),
    };
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds for every target with a C compiler"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build())
}

fn roots_in(path: &str) -> Option<RootCerts> {
    let pem = std::fs::read(path).ok()?;
    let certificates = Vec::from_iter(parse_pem(&pem).map_while(|item| item.ok()).filter_map(|item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    }));
    (!certificates.is_empty()).then(|| RootCerts::new_with_certs(&certificates))
}
