//! Calls that eager accepts, but whose results PyTorch does not define. No device can be blamed for those.

use std::collections::HashMap;

use tch::Tensor;
use tensorcert_program::{Fault, Operator, TensorRef};

use crate::operators::{Accuracy, Known, Terms};
use crate::shim::{self, Boxed};
use crate::transfer::{described, dtype_of};
use crate::values::Arguments;

/// They write one value, which they read first, so the order of their writes makes no difference.
const FILLS: [&str; 4] = ["fill", "zero", "masked_fill", "index_fill"];

/// The byte at which each element starts, in row-major order.
fn addresses(tensor: &TensorRef) -> Vec<usize> {
    let mut addresses = Vec::new();
    tensor.for_each_run(|run| addresses.extend(run.step_by(tensor.dtype.bytes())));
    addresses
}

/// Whether two elements of a tensor lie in one place. Eager itself refuses a stride of 0.
fn overlaps_itself(tensor: &TensorRef) -> bool {
    let mut dims: Vec<_> = tensor.strides.iter().zip(&tensor.sizes).filter(|(_, size)| **size > 1).collect();
    dims.sort();
    let is_nested = dims.windows(2).all(|pair| pair[0].0 * pair[0].1 <= *pair[1].0);
    if is_nested {
        return false;
    }
    let mut addresses = addresses(tensor);
    addresses.sort_unstable();
    addresses.windows(2).any(|pair| pair[0] == pair[1])
}

/// Whether an elementwise call may read an element after it has changed it.
fn reads_what_it_wrote(operator: &Operator, destination: &TensorRef, source: &TensorRef) -> bool {
    let (written, read) = (addresses(destination), addresses(source));
    // A copy of an element onto itself changes nothing.
    let changes = |at: &usize| operator.pure_name() != "copy" || written[*at] != read[*at];
    let writer_of: HashMap<usize, usize> = (0..written.len()).filter(changes).map(|at| (written[at], at)).collect();
    read.iter().enumerate().any(|(at, address)| writer_of.get(address).is_some_and(|&writer| writer != at))
}

fn is_hazard(call: Arguments, accuracy: Accuracy, destination: &Tensor, source: &Tensor) -> Result<bool, Fault> {
    if shim::storage(destination) != shim::storage(source) {
        return Ok(false);
    }
    let written = described(destination, 0)?;
    if !written.overlaps(&described(source, 0)?) {
        return Ok(false);
    }
    let is_product = matches!(accuracy, Accuracy::Sum(Terms::LastSize(_) | Terms::Filter));
    match source.detach().f_expand_as(destination) {
        Ok(expanded) if !is_product && dtype_of(source)?.bytes() == written.dtype.bytes() => {
            Ok(reads_what_it_wrote(call.operator, &written, &described(&expanded, 0)?))
        }
        _ => Ok(true),
    }
}

/// Of a call that eager has accepted.
pub(crate) fn require_no_overlap(call: Arguments, accuracy: Accuracy) -> Result<(), Fault> {
    let name = call.operator.pure_name();
    let only_rearranges = accuracy == Accuracy::Movement && call.args.iter().flat_map(|arg| arg.tensors()).count() == 1;
    if FILLS.contains(&name) || only_rearranges || accuracy == Accuracy::Uninitialised {
        return Ok(());
    }
    let tensors = |is_written: bool| {
        let args = call.operator.params.iter().zip(call.args).filter(move |(param, _)| param.mutated == is_written);
        args.flat_map(|(param, arg)| arg.tensors().into_iter().map(|tensor| (param.name, tensor)))
    };
    let overlapping = |how: String| {
        let advice = "so eager's own result is undefined, and no device is to blame";
        Err(Fault::unsupported(format!("the case overlaps: `{}` {how}, {advice}", call.operator.name)))
    };
    for (_, destination) in tensors(true) {
        if name != "index_put" && overlaps_itself(&described(destination, 0)?) {
            return overlapping("writes to a tensor that has several elements in one place".to_owned());
        }
        for (source_name, source) in tensors(false) {
            if is_hazard(call, accuracy, destination, source)? {
                return overlapping(format!("writes to memory that it still reads as `{source_name}`"));
            }
        }
    }
    Ok(())
}

/// How many of a call's results PyTorch defines. The others vary with its kernel, and serve only its backward pass.
pub(crate) fn defined_results(operator: &Operator) -> usize {
    if operator.name.contains("embedding_bag") { 1 } else { usize::MAX }
}

/// A replay can follow a device's draws only where they are a call's one result. Those within a larger operator decide its
/// gradient and its other results unseen.
pub(crate) fn require_draws_in_sight(call: Arguments, known: Known, results: &[Boxed]) -> Result<(), Fault> {
    let is_tracked = results.iter().flat_map(Boxed::tensors).any(Tensor::requires_grad);
    if known.accuracy == Accuracy::Random && !known.has_entry() && (is_tracked || results.len() > 1) {
        let advice = "so it cannot be judged: write the dropout as a call of its own";
        return Err(Fault::unsupported(format!(
            "`{}` hides the random numbers that it draws, {advice}",
            call.operator.name
        )));
    }
    Ok(())
}

/// A search in a sequence that is not sorted gives whatever its method makes of that. The case asks too much, as if eager had refused.
pub(crate) fn require_sorted_sequence(call: Arguments) -> Result<(), Fault> {
    let Some(given) = call.tensor("sorted_sequence").or(call.tensor("boundaries")) else { return Ok(()) };
    let sequence = call.tensor("sorter").map_or(given.detach(), |order| given.detach().gather(-1, order, false));
    let [earlier, later] = [sequence.slice(-1, None, -1, 1), sequence.slice(-1, 1, None, 1)];
    if later.lt_tensor(&earlier).any().int64_value(&[]) != 0 {
        return Err(Fault::invalid(format!(
            "`{}` has no defined result for a sequence that is not sorted",
            call.operator.name
        )));
    }
    Ok(())
}

/// Eager's kernels read these operands as if they were contiguous, and do not check that they are.
const READ_AS_CONTIGUOUS: [(&str, &[&str]); 3] = [
    ("_embedding_bag", &["indices"]),
    ("_embedding_bag_forward_only", &["indices"]),
    ("native_layer_norm_backward", &["mean", "rstd"]),
];

pub(crate) fn require_strides_that_are_read(call: Arguments) -> Result<(), Fault> {
    let own = READ_AS_CONTIGUOUS.iter().filter(|(operator, _)| call.operator.name == *operator);
    let mut operands = own.flat_map(|(_, operands)| *operands);
    match operands.find(|name| call.tensor(name).is_some_and(|x| !x.is_contiguous())) {
        Some(name) => Err(Fault::unsupported(format!(
            "eager's `{}` ignores the strides of `{name}`, so it cannot be judged: make that contiguous",
            call.operator.name
        ))),
        None => Ok(()),
    }
}
