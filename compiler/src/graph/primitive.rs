//! The operations that every PyTorch operator is written in.
//!
//! Operands of elementwise primitives have one shape and, but for a condition, one dtype. The half
//! types are only moved and cast: arithmetic on them happens in float32.

use serde::{Deserialize, Serialize};
use tensorcert_program::{DType, Scalar};

use super::{HostScalar, View, ViewStep};
use crate::size::{Size, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
    Input(usize),
    Constant(usize),
    Full(Scalar),
    /// A size as a 0-d int64 tensor.
    Size(Size),
    /// 0, 1, 2, … in int64.
    Iota,

    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    /// Of a condition and two values.
    Select,
    Cast,
    /// Between dtypes of one width.
    Bitcast,
    /// Of a real and an imaginary part.
    Complex,
    Real,
    Imaginary,

    View(View),
    /// Its input, in memory of its own.
    Copy,
    /// Of a tensor and a 0-d fill value, with how much is added before each dim.
    Pad(Vec<Size>),
    Concat(usize),
    /// Of a base and new values for the part of it that the views show.
    Overwrite(Vec<ViewStep>),
    /// Of a source and one int64 index for each of its leading dims. The indices have one shape,
    /// which takes the place of those dims. They are clamped, so it is for an `Assert` to refuse them.
    Gather,
    /// Of a base, values shaped as `Gather`'s result, and indices. Without a `Combine`, any one value wins.
    Scatter(Option<Combine>),

    /// The reduced dims stay, with size 1.
    Reduce(Combine, Vec<usize>),
    /// An inclusive scan along the last dim.
    Scan(Combine),
    /// `[…, m, k]` by `[…, k, n]`, with equal batch dims.
    Matmul,
    /// A `Matmul` whose kernel computes the right operand from int8 as it goes, so that it is never stored as floats.
    Int8Matmul,
    /// A correlation of `[batch, channels, …]` with `[filters, channels / groups, …]`.
    Conv {
        groups: Size,
        axes: Vec<ConvAxis>,
    },
    /// The lower factor, from the lower triangle. Its diagonal is not positive where there is none.
    Cholesky,
    /// `x` with `a x = b`. It is not finite where `a` is singular.
    Solve {
        /// Whether `a` has zeros below its diagonal. Eliminating those would spread NaN downwards.
        is_upper: bool,
    },
    Factorize(Factorization),

    /// Its input, marked as one whose gradient is wanted. The number keeps two marks of one value apart.
    Tracked(usize),
    /// Its input, as a factor in the stand-in of a `Redirect`. It has no gradient there, but has one in a second derivative.
    Slope,
    /// Its first input, whose gradient goes to the second instead, or nowhere if there is none.
    Redirect,
    /// With respect to a `Tracked` node, of a 0-d loss.
    Gradient,

    /// A declared operator, until `vendor_ops` expands it. Of its operands, then its body's value, then
    /// its body's effects.
    Vendor(VendorOp),

    /// A 0-d value that the host computes, from operands of one element each.
    HostScalar(HostScalar),
    /// Binds a symbol to a 0-d int64.
    ReadSize(Symbol),
    /// Refuses the inputs with this message unless a 0-d bool is true.
    Assert(String),
}

/// Each gives more rows than its matrix has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Factorization {
    /// `L` below the diagonal and `U` from it on. One more row has the row that each step swapped its own with.
    Lu,
    /// Householder's reflectors below the diagonal and `R` from it on. One more row has the reflectors' scales.
    Qr,
    /// Of a square matrix whose elements are at most about 1: `A V`, whose columns are orthogonal, over the orthogonal `V`.
    Jacobi,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VendorOp {
    pub name: String,
    /// What is printed of the arguments that are no operands.
    pub attributes: Vec<String>,
    pub operands: usize,
    pub has_effect: bool,
}

impl Primitive {
    pub(crate) fn is_matmul(&self) -> bool {
        matches!(self, Primitive::Matmul | Primitive::Int8Matmul)
    }

    /// The sizes that it holds.
    pub(super) fn sizes(&self) -> Vec<&Size> {
        match self {
            Primitive::Size(size) => vec![size],
            Primitive::View(view) => view.sizes(),
            Primitive::Pad(before) => before.iter().collect(),
            Primitive::HostScalar(scalar) => scalar.sizes(),
            Primitive::Overwrite(steps) => {
                steps.iter().flat_map(|step| step.view.sizes().into_iter().chain(&step.shape)).collect()
            }
            Primitive::Conv { groups, axes } => axes.iter().map(|axis| &axis.padding).chain([groups]).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it must run even if nothing reads it.
    pub(crate) fn has_effect(&self) -> bool {
        matches!(
            self,
            Primitive::ReadSize(_) | Primitive::Assert(_) | Primitive::Vendor(VendorOp { has_effect: true, .. })
        )
    }

    /// Whether each element depends on the operands' elements at the same index alone.
    pub(crate) fn is_elementwise(&self) -> bool {
        use Primitive::*;
        matches!(self, Unary(_) | Binary(_) | Compare(_) | Select | Cast | Bitcast | Complex | Real | Imaginary)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum UnaryOp {
    Neg,
    Abs,
    /// Logical for bool, bitwise for integers.
    Not,
    Floor,
    Ceil,
    Trunc,
    /// Halves go to the even neighbour.
    Round,
    Sqrt,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
}

impl UnaryOp {
    pub(crate) fn takes_floats_only(self) -> bool {
        !matches!(self, UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not)
    }

    pub(crate) fn is_transcendental(self) -> bool {
        use UnaryOp::*;
        !matches!(self, Neg | Abs | Not | Floor | Ceil | Trunc | Round | Sqrt)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum BinaryOp {
    /// Integer arithmetic wraps.
    Add,
    Sub,
    Mul,
    /// Integers truncate, and give 0 for a divisor of 0.
    Div,
    /// Has the sign of the dividend. Integers give 0 for a divisor of 0.
    Rem,
    /// Keeps NaN.
    Max,
    Min,
    And,
    Or,
    Xor,
    /// The count must be within the width.
    ShiftLeft,
    ShiftRight,
    Pow,
    Atan2,
    Hypot,
    CopySign,
}

impl BinaryOp {
    pub(crate) fn takes_floats_only(self) -> bool {
        matches!(self, BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot | BinaryOp::CopySign)
    }

    pub(crate) fn takes_integers_only(self) -> bool {
        matches!(self, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::ShiftLeft | BinaryOp::ShiftRight)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
}

/// How a reduction, scan or scatter joins two values. On bool, `Max` is "any" and `Min` is "all".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Sum,
    Product,
    Max,
    Min,
}

impl Combine {
    /// The value that changes nothing.
    pub(crate) fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = match dtype.integer_range() {
            _ if dtype == DType::UInt64 => (Scalar::Int(0), Scalar::Int(-1)),
            Some((least, greatest)) => (least.into(), greatest.into()),
            None => (f64::NEG_INFINITY.into(), f64::INFINITY.into()),
        };
        match self {
            Combine::Sum => Scalar::Int(0),
            Combine::Product => Scalar::Int(1),
            Combine::Max => least,
            Combine::Min => greatest,
        }
    }

    pub(crate) fn binary(self) -> BinaryOp {
        match self {
            Combine::Sum => BinaryOp::Add,
            Combine::Product => BinaryOp::Mul,
            Combine::Max => BinaryOp::Max,
            Combine::Min => BinaryOp::Min,
        }
    }
}

/// How a convolution walks one spatial dim. Output `o` and tap `t` read position
/// `o * stride + t * kernel_dilation - padding` of the input, once that is spread by `input_dilation`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ConvAxis {
    pub stride: i64,
    /// Before the input; may be negative. The output's size implies the padding after it.
    pub padding: Size,
    pub input_dilation: i64,
    pub kernel_dilation: i64,
}
