//! The `seamgate` command.

fn main() {}
