//! The certificates that the client trusts.

use std::path::Path;
use std::sync::Arc;

use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use saf_engine::Result;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{unavailable, variable};

/// Trusts `SSL_CERT_FILE` alone if it is set, else the system's certificates, else the Mozilla roots that are built in.
pub fn config() -> Result<TlsConfig> {
    let file = variable("SSL_CERT_FILE");
    let found = match &file {
        Some(path) => load_certs_from_paths(Some(Path::new(path)), None),
        None => load_native_certs(),
    };
    let roots = match file {
        _ if !found.certs.is_empty() => found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into(),
        Some(path) => {
            return Err(unavailable(format!("`SSL_CERT_FILE` names `{path}`, which has no readable certificate")));
        }
        None => RootCerts::WebPki,
    };
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds for every target with a C compiler"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build())
}
