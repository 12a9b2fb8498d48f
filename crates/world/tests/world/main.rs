//! The answers, checked in real repositories that the git program builds.

#![allow(clippy::unwrap_used, reason = "a fixture that cannot be built should stop its test")]

mod against_git;
mod damage;
mod discards;
mod files;
mod fixture;
mod own_work;
mod plain;
mod questions;
mod sweeps;
