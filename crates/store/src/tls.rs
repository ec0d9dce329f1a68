//! The cryptography behind every outgoing connection.

/// Call it before building a `reqwest` client, which is compiled with no TLS provider of its own.
#[expect(deprecated, reason = "the other provider, aws-lc, would add minutes of C to the quick start's build")]
pub fn install_tls_provider() {
    // It fails only if one is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
