//! A panic inside the gate is a refusal, and the gate goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use seamgate::{Decision, Event, FaultKind, Gate, Operator, Options, Timestamp};

#[test]
fn a_panic_refuses_and_is_recorded_if_it_can_be() {
    for (panics, records) in [(1, 2), (2, 1)] {
        let folder = tempfile::tempdir().unwrap();
        let policy = folder.path().join("policy.yaml");
        std::fs::write(&policy, "default: allow\ntimeout: 20s").unwrap();
        let options = Options::isolated(policy, folder.path().join("state"));
        let readings = AtomicUsize::new(0);
        let clock = Arc::new(move || {
            assert!(readings.fetch_add(1, Ordering::Relaxed) >= panics, "the clock broke");
            Timestamp::now()
        });
        let gate = Gate::new(Options { clock, ..options.clone() });

        let verdict = gate.handle(&Event::command("ls"));
        assert_eq!(verdict.decision, Decision::Deny);
        assert_eq!(verdict.fault.unwrap().kind, FaultKind::Panic);
        assert!(verdict.reason.unwrap().contains("the clock broke"));
        assert_eq!(gate.handle(&Event::command("ls")).decision, Decision::Allow);
        assert_eq!(Operator::new(options).verify(None).unwrap().head.seq, records);
    }
}
