//! `seamgate contain`, with no hook. Each attempt that fails inside is shown to succeed outside.

mod cell;
mod files;
mod git;
mod keep;
mod life;
mod reach;
mod settings;
