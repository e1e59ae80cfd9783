//! PyTorch's operators as functions over primitives, one file a family.
//!
//! A family matches on the operator's name and answers `None` for the others. It lowers the pure
//! form only, and knows nothing of targets.

mod activations;
mod attention;
mod binary;
mod bits;
mod convolution;
mod copies;
mod creation;
mod distances;
pub(crate) mod division;
mod einsum;
mod embeddings;
mod fourier;
mod indexing;
mod joining;
mod layouts;
mod linalg;
mod losses;
mod matmul;
mod matrices;
mod metadata;
mod norms;
mod padding;
mod patches;
mod pooling;
pub(crate) mod power;
mod quantization;
mod random;
mod reductions;
mod resampling;
mod scattering;
mod sorting;
mod special;
mod splitting;
mod unary;
mod views;
mod windows;

pub(crate) use layouts::as_in_eager;

use crate::call::{Call, Lowered, Output};
use crate::graph::Value;

type Elementwise = for<'g> fn(&Call<'_, 'g>) -> Lowered<Value<'g>>;
type Family = for<'g> fn(&Call<'_, 'g>) -> Lowered<Output<'g>>;

/// Their results take the memory order of their operands.
const ELEMENTWISE: &[Elementwise] =
    &[unary::lower, binary::lower, bits::lower, division::lower, power::lower, activations::lower, special::lower];

const FAMILIES: &[Family] = &[
    metadata::lower,
    bits::lower_frexp,
    views::lower,
    splitting::lower,
    copies::lower,
    creation::lower,
    joining::lower,
    indexing::lower,
    scattering::lower,
    reductions::lower,
    norms::lower,
    matmul::lower,
    convolution::lower,
    linalg::lower,
    matrices::lower,
    einsum::lower,
    attention::lower,
    padding::lower,
    patches::lower,
    pooling::lower,
    resampling::lower,
    embeddings::lower,
    sorting::lower,
    distances::lower,
    losses::lower,
    fourier::lower,
    quantization::lower,
    random::lower,
];

pub(crate) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    for family in ELEMENTWISE {
        if let Some(value) = family(op)? {
            let is_always_contiguous = matches!(op.name, "masked_fill" | "log_sigmoid");
            return Ok(Some(if is_always_contiguous { value.into() } else { op.in_operand_order(value) }));
        }
    }
    FAMILIES.iter().find_map(|family| family(op).transpose()).transpose()
}
