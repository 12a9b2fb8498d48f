//! Stores the gate's records, tickets, runs and counters.
