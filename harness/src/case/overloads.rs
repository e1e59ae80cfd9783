//! The overloads that a case calls.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use tensorcert_compiler::{Operand, Produced};
use tensorcert_program::{Buffer, DType, HostTensor, canonical_operator_name};

use super::suite::TRACED_BYTES;
use super::{CaseRef, TensorSpec};
use crate::backend::trace;

/// The overloads that PyTorch 2.15 tags as core, one a line.
pub(crate) const CORE_ATEN: &str = include_str!("core-aten.txt");

/// Each with the dtype of its first operand that holds values, or else of its result. A case that must be refused has none.
pub(crate) fn overloads(found: &CaseRef) -> BTreeSet<(String, DType)> {
    let case = found.read();
    let traced = catch_unwind(|| {
        trace(&case.program_with(case.constants.iter().map(|(name, spec)| stand_in(name, spec)).collect())).ok()
    })
    .ok()
    .flatten();
    let trace = traced.filter(|_| case.expect.error.is_none()).unwrap_or_default();
    let mut dtypes = Vec::new();
    trace
        .arguments
        .iter()
        .chain(trace.calls.iter().flat_map(|call| &call.results))
        .for_each(|value| note(value, &mut dtypes));
    let calls = trace.calls.iter().filter(|call| !call.op.starts_with("python.")).filter_map(|call| {
        let operands =
            call.args.iter().filter(|(name, _)| *name != "condition").filter_map(|(_, arg)| first_value(arg));
        let results = call.results.iter().flat_map(Produced::tensors).map(|(dtype, _)| dtype);
        Some((call.op.clone(), operands.filter_map(|value| dtypes[value]).chain(results).next()?))
    });
    calls.collect()
}

/// `mul` for `aten.mul_.Tensor`, and `npu.npu_silu` for a vendor's.
pub(crate) fn family(overload: &str) -> &str {
    if overload.starts_with("aten.") {
        canonical_operator_name(overload)
    } else {
        overload.rsplit_once('.').map_or(overload, |(name, _)| name)
    }
}

/// As the reports name them: `mul:float32`. A case whose constants are huge has none.
pub(crate) fn operators_by_dtype(found: &CaseRef) -> Vec<String> {
    let called = if found.read().constant_bytes() <= TRACED_BYTES * 4 { overloads(found) } else { BTreeSet::new() };
    let named: BTreeSet<String> =
        called.iter().map(|(overload, dtype)| format!("{}:{dtype}", family(overload))).collect();
    named.into_iter().collect()
}

/// Only a small constant's values can decide which calls there are, and drawing a large one takes time.
fn stand_in(name: &str, spec: &TensorSpec) -> HostTensor {
    let sizes = spec.sizes(&[]);
    match sizes.iter().product::<usize>() {
        ..=4096 => spec.generate(name, 0, &[]),
        count => HostTensor { dtype: spec.dtype(), sizes, data: Buffer(vec![0; count * spec.dtype().bytes()]) },
    }
}

/// Adds an entry for each value, in the order of their numbers.
fn note(produced: &Produced, dtypes: &mut Vec<Option<DType>>) {
    match produced {
        Produced::Tensor { dtype, .. } => dtypes.push(Some(*dtype)),
        Produced::Number { .. } => dtypes.push(None),
        Produced::List(items) => items.iter().for_each(|item| note(item, dtypes)),
    }
}

fn first_value(arg: &Operand) -> Option<usize> {
    match arg {
        Operand::Value(value) => Some(*value),
        Operand::List(items) => items.iter().find_map(first_value),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use rayon::prelude::*;

    use super::*;
    use crate::case::{Selection, Suite};

    #[test]
    fn the_stock_suite_calls_every_overload_of_core_aten() {
        let all = Suite::load(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases")], &Selection::default()).cases;
        let called: BTreeSet<String> = all.par_iter().flat_map_iter(overloads).map(|(name, _)| name).collect();
        let missing: Vec<&str> = CORE_ATEN.lines().filter(|name| !called.contains(&format!("aten.{name}"))).collect();
        assert_eq!((CORE_ATEN.lines().count(), missing), (193, Vec::new()));
    }
}
