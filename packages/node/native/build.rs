//! Gives the linker what a Node module needs on each platform.

fn main() {
    napi_build::setup();
}
