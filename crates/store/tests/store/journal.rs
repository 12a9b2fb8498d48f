//! SQLite's journal: what is appended to it is as committed as what is in the database.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use seamgate_store::{Error, Store, Tables, Topic};

use crate::bed::{at, deadline};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn open(&self) -> Store {
        Store::open(self.0.path(), deadline()).unwrap()
    }

    fn journal(&self) -> PathBuf {
        self.0.path().join("seamgate.journal")
    }

    fn record(&self) -> seamgate_store::Result<()> {
        self.open().transact(deadline(), true, |tables| tables.append(at(1), "r", "{}"))
    }

    /// How many records a walk of the chain finds.
    fn verified(&self) -> i64 {
        let found = self.open().read(deadline()).verify(None, |_, _| {}).unwrap();
        assert_eq!(found.flaw, None);
        found.head.seq
    }
}

#[test]
fn an_ordinary_transaction_leaves_the_database_alone() {
    let folder = Folder::new();
    folder.record().unwrap();
    let database = rusqlite::Connection::open(folder.0.path().join("seamgate.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    folder.record().unwrap();
    drop(database);
    assert_eq!(folder.verified(), 2);
}

#[test]
fn a_write_that_was_cut_short_loses_only_itself() {
    let folder = Folder::new();
    folder.record().unwrap();
    let one = fs::read(folder.journal()).unwrap().len();
    folder.record().unwrap();
    let two = fs::read(folder.journal()).unwrap();
    for length in one..two.len() {
        fs::write(folder.journal(), &two[..length]).unwrap();
        folder.record().unwrap();
        assert_eq!(fs::read(folder.journal()).unwrap(), two);
    }
}

#[test]
fn a_journal_that_comes_back_after_its_fold_is_not_folded_twice() {
    let folder = Folder::new();
    (0..3).for_each(|_| folder.record().unwrap());
    let mut before = fs::read(folder.journal()).unwrap();
    assert_eq!(folder.verified(), 3);
    // As after a loss of power: the machine has been started since.
    before[8..16].fill(1);
    fs::write(folder.journal(), &before).unwrap();
    folder.record().unwrap();
    let mut unfolded = fs::read(folder.journal()).unwrap();
    unfolded[8..16].fill(1);
    fs::write(folder.journal(), &unfolded).unwrap();
    assert_eq!(folder.verified(), 4);
}

/// Writes records, and a note that counts them, until a part of the journal has been folded ahead.
fn fold_a_part(folder: &Folder) -> i64 {
    let body = format!(r#"{{"text":"{}"}}"#, "x".repeat(4000));
    let mut count = 0;
    loop {
        let (mut store, began) = (folder.open(), Instant::now());
        let mut write = || {
            count += 1;
            let both = |tables: &Tables| {
                tables.append(at(1), "r", &body)?;
                tables.put_note("r", Topic::Checkpoint, "", &count)
            };
            store.transact(deadline(), true, both).unwrap();
        };
        (0..100).for_each(|_| write());
        std::thread::sleep(Duration::from_millis(110).saturating_sub(began.elapsed()));
        write();
        drop(store);
        let database = rusqlite::Connection::open(folder.0.path().join("seamgate.db")).unwrap();
        let position = database.query_row("SELECT position FROM folded", [], |row| row.get(0));
        if position.is_ok_and(|own: i64| own < i64::MAX) {
            return count;
        }
    }
}

fn counted(folder: &Folder) -> Option<i64> {
    folder.open().read(deadline()).note("r", Topic::Checkpoint, "").unwrap()
}

#[test]
fn what_was_folded_ahead_is_not_folded_again() {
    let folder = Folder::new();
    let count = fold_a_part(&folder);
    folder.record().unwrap();
    assert_eq!((folder.verified(), counted(&folder)), (count + 1, Some(count)));
}

#[test]
fn a_journal_that_a_loss_of_power_left_behind_the_database_takes_nothing_back() {
    let folder = Folder::new();
    fold_a_part(&folder);
    let mut journal = fs::read(folder.journal()).unwrap();
    journal.truncate(journal.len() / 2);
    journal[8..16].fill(1);
    fs::write(folder.journal(), journal).unwrap();
    let records = folder.verified();
    assert!(records >= 100);
    assert_eq!(counted(&folder), Some(records));
}

#[test]
fn a_spoilt_entry_is_damage_and_not_the_end() {
    let folder = Folder::new();
    (0..3).for_each(|_| folder.record().unwrap());
    let sound = fs::read(folder.journal()).unwrap();
    for place in (0..7).chain(32..sound.len()) {
        let mut bytes = sound.clone();
        bytes[place] ^= 0x10;
        fs::write(folder.journal(), &bytes).unwrap();
        assert!(folder.record().unwrap_err().is_damage(), "{place}");
        assert!(folder.open().examine(deadline()).unwrap_err().is_damage(), "{place}");
        assert!(
            !folder
                .open()
                .read(deadline())
                .verify(None, |_, _| {})
                .is_ok_and(|own| own.flaw.is_none())
        );
        assert_eq!(fs::read(folder.journal()).unwrap(), bytes);
    }
}

#[test]
fn a_repair_saves_the_entries_around_a_spoilt_one_and_tells_of_the_loss() {
    let folder = Folder::new();
    (0..3).for_each(|_| folder.record().unwrap());
    let mut bytes = fs::read(folder.journal()).unwrap();
    let middle = (40 + bytes.len()) / 2;
    bytes[middle] ^= 1;
    fs::write(folder.journal(), bytes).unwrap();
    let repaired =
        seamgate_store::Location::folder(folder.0.path()).repair(at(2), deadline()).unwrap();
    assert_eq!(repaired.incomplete, ["calls", "notes", "records", "runs"]);
    assert_eq!((repaired.records, folder.verified()), (2, 2));
}

#[test]
fn a_process_that_knows_no_journal_cannot_add_a_record() {
    let folder = Folder::new();
    folder.record().unwrap();
    let database = rusqlite::Connection::open(folder.0.path().join("seamgate.db")).unwrap();
    database.execute_batch("INSERT INTO records VALUES (9, 1, 'r', '{}', x'00')").unwrap_err();
}

#[test]
fn a_writer_waits_its_turn_until_its_deadline() {
    let folder = Folder::new();
    let append = |tables: &Tables| tables.append(at(1), "r", "{}");
    let soon = || Instant::now() + Duration::from_millis(20);
    let refused = folder
        .open()
        .transact(deadline(), true, |_| Ok(folder.open().transact(soon(), true, append)));
    assert!(matches!(refused, Ok(Err(Error::Held))), "{refused:?}");
    std::thread::scope(|scope| {
        (0..100).for_each(|_| drop(scope.spawn(|| folder.record().unwrap())))
    });
    assert_eq!(folder.verified(), 100);
}

#[test]
fn every_connection_sees_the_same_notes_whatever_is_folded_when() {
    for seed in 0..8 {
        let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(seed));
        let (mut stores, mut model) = ([(); 3].map(|()| folder.open()), BTreeMap::new());
        for step in 0..400 {
            let key = random.u8(..3).to_string();
            let (removes, folds, keeps) = (random.bool(), random.usize(..12), random.u8(..5) > 0);
            let change = |tables: &Tables| {
                assert_eq!(
                    tables.notes::<u32>("r", Topic::Refusal)?,
                    Vec::from_iter(model.values().copied())
                );
                (folds == 0).then(|| tables.head()).transpose()?;
                match removes {
                    true => assert_eq!(
                        tables.remove_note("r", Topic::Refusal, &key)?,
                        model.contains_key(&key)
                    ),
                    false => tables.put_note("r", Topic::Refusal, &key, &step)?,
                }
                (folds == 1).then(|| tables.head()).transpose()
            };
            stores[random.usize(..3)].transact(deadline(), keeps, change).unwrap();
            if keeps {
                let _earlier =
                    if removes { model.remove(&key) } else { model.insert(key.clone(), step) };
            }
            let reader = &mut stores[random.usize(..3)];
            if random.u8(..10) == 0 {
                *reader = folder.open();
            }
            let tables = reader.read(deadline());
            assert_eq!(tables.note("r", Topic::Refusal, &key).unwrap(), model.get(&key).copied());
            assert_eq!(
                tables.notes::<u32>("r", Topic::Refusal).unwrap().len(),
                model.len(),
                "{seed} {step}"
            );
        }
    }
}
