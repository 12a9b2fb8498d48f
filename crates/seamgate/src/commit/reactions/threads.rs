//! Couriers as threads, in a program that may exit or fork at any moment.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::courier::{Courier, Progress};
use super::{Process, detached, is_store_gone, process};
use crate::base::lock;
use crate::commit::shared_store::SharedStore;
use crate::vocabulary::Options;

/// How long an exit waits for first attempts. What is left stays in the outbox.
const EXIT_WAIT: Duration = Duration::from_secs(3);
const EXIT_INTERVAL: Duration = Duration::from_millis(2);

type Stores = Vec<Weak<SharedStore>>;
/// By state folder and lane.
type Couriers = BTreeMap<(PathBuf, String), Slot>;

/// The couriers' stores. Whoever uses one holds this, so that none is open across a `fork`.
pub(super) static STORES: Mutex<Stores> = Mutex::new(Vec::new());
static COURIERS: Mutex<Couriers> = Mutex::new(BTreeMap::new());

thread_local! {
    static FORKING: RefCell<Option<(MutexGuard<'static, Stores>, MutexGuard<'static, Couriers>)>> =
        const { RefCell::new(None) };
}

struct Slot {
    thread: Thread,
    options: Options,
    /// A message has come since its round began.
    is_woken: bool,
    /// `Worked` while a round is under way.
    progress: Progress,
}

pub(super) fn wake(options: &Options, lane: &str) {
    watch_the_process();
    let key = (options.state.clone(), lane.to_owned());
    let mut couriers = lock(&COURIERS);
    if let Some(slot) = couriers.get_mut(&key) {
        slot.is_woken = true;
        return slot.thread.unpark();
    }
    let (own_options, own_key) = (options.clone(), key.clone());
    let builder = thread::Builder::new().name("seamgate-courier".into());
    // Without a thread, the messages wait for the next verdict that adds one.
    if let Ok(started) = builder.spawn(move || carry(&own_options, &own_key)) {
        let (thread, options) = (started.thread().clone(), options.clone());
        couriers.insert(key, Slot { thread, options, is_woken: true, progress: Progress::Worked });
    }
}

fn carry(options: &Options, key: &(PathBuf, String)) {
    let mut courier = Courier::new(options, &key.1);
    loop {
        if let Some(slot) = lock(&COURIERS).get_mut(key) {
            (slot.is_woken, slot.progress) = (false, Progress::Worked);
        }
        let progress = courier.round();
        let mut couriers = lock(&COURIERS);
        let Some(slot) = couriers.get_mut(key) else { return };
        slot.progress = progress;
        match progress {
            _ if slot.is_woken => {}
            Progress::Worked => {}
            Progress::Waiting | Progress::Lingering => {
                drop(couriers);
                thread::park_timeout(courier.nap());
            }
            Progress::Done | Progress::Unfit => return drop(couriers.remove(key)),
        }
    }
}

/// Waits a while for what is due, then lets the couriers go. Gives those that had not finished.
fn drain() -> Vec<(Options, String)> {
    let started = Instant::now();
    let is_busy = |slot: &Slot| slot.is_woken || slot.progress == Progress::Worked;
    while started.elapsed() < EXIT_WAIT && lock(&COURIERS).values().any(is_busy) {
        thread::sleep(EXIT_INTERVAL);
    }
    let couriers = std::mem::take(&mut *lock(&COURIERS)).into_iter();
    let unfinished = couriers.filter(|own| is_busy(&own.1) || own.1.progress == Progress::Waiting);
    unfinished.map(|((_, lane), slot)| (slot.options, lane)).collect()
}

#[allow(unsafe_code, reason = "there is no safe way to hear of an exit or a fork")]
fn watch_the_process() {
    static WATCHING: Once = Once::new();
    // SAFETY: the handlers live as long as the library, and none of them unwinds.
    WATCHING.call_once(|| unsafe {
        nix::libc::atexit(before_exit);
        nix::libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
    });
}

extern "C" fn before_exit() {
    for (options, lane) in drain() {
        // Where the command is not installed, the rest waits for the next gate on this store.
        if process() == Process::Embedding && !is_store_gone(&options) {
            drop(detached::wake(&options, &lane, Some(detached::installed())));
        }
    }
}

extern "C" fn before_fork() {
    let stores = lock(&STORES);
    stores.iter().filter_map(Weak::upgrade).for_each(|store| store.close());
    let _ = FORKING.try_with(|held| held.replace(Some((stores, lock(&COURIERS)))));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

/// No thread has come along.
extern "C" fn in_child() {
    if let Ok(Some((_, mut couriers))) = FORKING.try_with(RefCell::take) {
        std::mem::forget(std::mem::take(&mut *couriers));
    }
}
