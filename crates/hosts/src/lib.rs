//! Connects coding agents' hooks to the gate.
