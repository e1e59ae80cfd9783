//! The addresses of the C library's functions.

// Naming foreign functions.
#![allow(unsafe_code)]

use crate::graph::{BinaryOp, UnaryOp};
use crate::kernel::Type;

macro_rules! functions {
    ($lookup:ident($kind:ident) $arguments:tt: $($op:ident $single:ident $double:ident,)*) => {
        pub(super) fn $lookup(op: $kind, ty: Type) -> usize {
            $(functions!(@declare $arguments $single $double);)*
            match (op, ty) {
                $(($kind::$op, Type::F32) => $single as *const () as usize,
                ($kind::$op, _) => $double as *const () as usize,)*
                _ => unreachable!("{op:?} is an instruction"),
            }
        }
    };
    (@declare ($($argument:ident),*) $single:ident $double:ident) => {
        unsafe extern "C" {
            fn $single($($argument: f32),*) -> f32;
            fn $double($($argument: f64),*) -> f64;
        }
    };
}

functions! { unary(UnaryOp) (x):
    Exp expf exp, Exp2 exp2f exp2, Expm1 expm1f expm1, Log logf log, Log2 log2f log2, Log10 log10f log10, Log1p log1pf log1p,
    Sin sinf sin, Cos cosf cos, Tan tanf tan, Asin asinf asin, Acos acosf acos, Atan atanf atan,
    Sinh sinhf sinh, Cosh coshf cosh, Tanh tanhf tanh, Asinh asinhf asinh, Acosh acoshf acosh, Atanh atanhf atanh,
    Erf erff erf, Erfc erfcf erfc,
}

functions! { binary(BinaryOp) (x, y):
    Rem fmodf fmod, Pow powf pow, Atan2 atan2f atan2, Hypot hypotf hypot,
}
