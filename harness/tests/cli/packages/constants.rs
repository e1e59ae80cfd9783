//! Listing, extracting and replacing a package's constants.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use tensorcert_runner::ConstantSet::{Active, Inactive};
use tensorcert_runner::{Compiled, DType, HostTensor, Origin, SharedTensor};

use super::{FIRST_OUTPUT, floats, loaded, output};

/// Both constants filled with one value `n`, which makes each element of the output `9 * n`.
fn filled(value: f64) -> Vec<(String, SharedTensor)> {
    [("base", &[4, 4][..]), ("bias", &[4])]
        .map(|(name, sizes)| (name.to_owned(), floats(sizes, std::iter::repeat(value)).into()))
        .into()
}

fn stored(model: &Compiled) -> Vec<(&str, Origin, bool)> {
    let constants = model.description().constants.iter().filter(|constant| constant.is_stored);
    constants.map(|constant| (&constant.name[..], constant.origin, constant.is_updatable)).collect()
}

#[test]
fn folding_at_load_keeps_the_originals_and_folding_when_compiling_drops_them() {
    let (late, early) = (loaded(""), loaded("--compile fold=compile"));
    let [base, bias] = ["base", "bias"].map(|name| (name, Origin::Given, true));
    let folded = ["folded 0", "folded 1"].map(|name| (name, Origin::Folded, false));
    assert_eq!(stored(&late), [base, bias, ("literal 2", Origin::Compiler, false), folded[0], folded[1]]);
    assert_eq!(stored(&early), [bias, folded[0], folded[1]]);
    assert_eq!(late.extract(Active, "folded 0").unwrap(), early.extract(Active, "folded 0").unwrap());
    assert_eq!(late.extract(Active, "bias").unwrap(), floats(&[4], [1.0, 2.0, 3.0, 4.0]));
    assert!(early.extract(Active, "base").unwrap_err().message.contains("folded away"));
    assert!(early.update(Active, filled(1.0)).unwrap_err().message.contains("use `fold: load`"));
    assert!(loaded("--compile freeze=true").update(Active, filled(1.0)).unwrap_err().message.contains("frozen"));
}

#[test]
fn a_failed_update_leaves_the_old_constants() {
    let model = loaded("");
    let wrong = [
        ("bais", floats(&[4], []), "no constant `bais`; did you mean `bias`?"),
        ("bias", floats(&[2, 2], []), "shape [4], not [2, 2]"),
        ("bias", HostTensor::from_values(DType::Int32, vec![4], []), "dtype float32, not int32"),
        ("bias", HostTensor { sizes: vec![4], ..floats(&[3], []) }, "16 bytes, not 12"),
        ("base", floats(&[4, 4], []), "given twice"),
        ("folded 0", floats(&[4, 4], []), "the compiler made it"),
    ];
    for (name, value, cause) in wrong {
        for set in [Active, Inactive] {
            let refusal =
                model.update(set, vec![filled(5.0).remove(0), (name.to_owned(), value.clone().into())]).unwrap_err();
            assert!(refusal.message.contains(cause), "{refusal}");
        }
    }
    assert_eq!(output(&model, 1), FIRST_OUTPUT);
    assert!(model.swap().unwrap_err().message.contains("no inactive set"));
}

#[test]
fn lent_memory_is_held_until_its_set_is_freed() {
    let model = loaded("");
    let lent = filled(2.0);
    let held: Weak<_> = Arc::downgrade(&lent[0].1.data);
    model.update(Inactive, lent).unwrap();
    assert!(model.extract(Inactive, "folded 0").unwrap_err().message.contains("fold the inactive set first"));
    model.fold(Inactive).unwrap();
    assert_eq!(model.extract(Inactive, "folded 0").unwrap(), floats(&[4, 4], [2.0; 16]));
    for expected in [[18.0; 3], FIRST_OUTPUT] {
        model.swap().unwrap();
        assert_eq!((output(&model, 1), held.strong_count() > 0), (expected.into(), true));
    }
    model.free_inactive();
    assert_eq!(held.strong_count(), 0);
}

#[test]
fn while_constants_swap_every_result_belongs_wholly_to_one_set() {
    const THREADS: usize = 4;
    for device in ["cpu", "mps-sim"] {
        let model = loaded(&format!("--device {device}"));
        model.update(Active, filled(1.0)).unwrap();
        let (is_over, changes_seen) = (AtomicBool::new(false), [const { AtomicUsize::new(0) }; THREADS]);
        let run = |changes_seen: &AtomicUsize| {
            let mut last = 0.0;
            while !is_over.load(Ordering::Relaxed) {
                let values = output(&model, 64);
                // `base` from one set and `bias` from the next give 8a + b, which is no multiple of 9.
                assert!(
                    values.iter().all(|&value| value == values[0]) && values[0] % 9.0 == 0.0 && values[0] >= last,
                    "{values:?}"
                );
                changes_seen.fetch_add(usize::from(values[0] != last), Ordering::Relaxed);
                last = values[0];
            }
        };
        std::thread::scope(|scope| {
            let threads = changes_seen.each_ref().map(|seen| scope.spawn(|| run(seen)));
            let is_going = || {
                changes_seen.iter().any(|seen| seen.load(Ordering::Relaxed) < 25)
                    && !threads.iter().any(|thread| thread.is_finished())
            };
            for round in (2..1_000_000).take_while(|_| is_going()) {
                let set = if round % 3 == 0 { Active } else { Inactive };
                let changed = model
                    .update(set, filled(round.into()))
                    .and_then(|()| if set == Inactive { model.swap() } else { Ok(()) });
                changed.inspect_err(|_| is_over.store(true, Ordering::Relaxed)).unwrap();
                model.free_inactive();
            }
            is_over.store(true, Ordering::Relaxed);
        });
        assert!(changes_seen.iter().all(|seen| seen.load(Ordering::Relaxed) >= 25));
    }
}
