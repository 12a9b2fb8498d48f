//! Name look-ups in a static program.
#![allow(unsafe_code, reason = "glibc offers this in no other way")]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Keeps glibc from loading this machine's look-up modules, which may belong to another version.
pub fn use_built_in_lookups() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings, and no other thread is looking up a name.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
