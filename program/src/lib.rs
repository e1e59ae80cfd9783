//! All that the compiler and the reference share: dtypes, host tensors, and the model language with
//! the interpreter that turns it into ATen calls. Nothing here computes on a tensor.

mod anatomy;
mod arithmetic;
mod call;
mod dtype;
mod facts;
mod float8;
mod footprint;
mod formula;
mod gradients;
mod interpret;
mod layout;
mod model;
mod open_vectors;
mod operator;
mod options;
mod program;
mod relaxations;
mod scalar;
mod signals;
mod spellings;
mod standard;
mod suggestion;
mod tensor;
mod trace;
mod variation;
mod vendor;

pub use anatomy::{Anatomy, Function, Maker};
pub use arithmetic::evaluate_number_call;
pub use call::{Arg, Fault, FaultKind, Machine, MemoryFormat, NumberId, TensorId};
pub use dtype::{DType, Kind};
pub use facts::{COUNTERS, STAGES};
pub use float8::Float8;
pub use footprint::{Footprint, Place};
pub use formula::Formula;
pub use gradients::{COTANGENT_PATTERN, Gradients, cotangent_start};
pub use layout::{Arrangement, Layout};
#[doc(hidden)]
pub use model::{FlatModel, Line, Piece};
pub use model::{Model, ModelError, is_identifier, with_pasted_function_called};
pub use open_vectors::OpenVectors;
pub use operator::{Operator, Param, ParamType, canonical_operator_name};
pub use options::{Codegen, CompileOptions, ConstantsIn, Fold, MatmulKernel, Mode};
pub use program::{Argument, ConstantSet, Dim, Extent, InputType, Program, RunInputs, RunOutputs};
pub use relaxations::{AllowedError, Limit, Relaxation, Relaxations, Scope};
pub use scalar::Scalar;
pub use signals::{SIGNAL_DELAY, was_asked_to_end};
pub use spellings::decomposable;
pub use standard::Standard;
pub use suggestion::did_you_mean;
pub use tensor::{Buffer, HostTensor, TensorRef};
pub use trace::{Operand, Outline, Produced, Trace, TracedCall, Wishes, trace};
pub use variation::{Draws, Variation};
pub use vendor::{Declaration, DeclarationPart, DeclaredBody, VendorOps};
