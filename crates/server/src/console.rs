//! The console's files, which are built into the program.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const BLOB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/console"));
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// Paths and contents, as `build.rs` packed them.
fn files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    let mut rest = BLOB;
    std::iter::from_fn(move || {
        let (line, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        let (path, length) = str::from_utf8(line).ok()?.trim_end().rsplit_once(' ')?;
        let content;
        (content, rest) = after.split_at_checked(length.parse().ok()?)?;
        Some((path, content))
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "application/octet-stream",
    }
}

pub(crate) fn add_to(router: Router) -> Router {
    files().fold(router, |router, (path, content)| {
        let headers = [
            (header::CONTENT_TYPE, media_type(path)),
            (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        let path = if path == "/index.html" { "/" } else { path };
        router.route(path, get(move || async move { (headers, content) }))
    })
}
