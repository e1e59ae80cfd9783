//! Conversions of the half types in integer arithmetic, which every target has and which vectorizes.

use tensorcert_program::DType;

use super::code::Code;
use super::{Type, Var};
use crate::graph::BinaryOp::{Add, And, Mul, Or, ShiftLeft, ShiftRight, Sub};
use crate::graph::CompareOp::Lt;

/// The difference between the exponent biases of float32 and float16, in float32's exponent field.
const REBIAS: i64 = (127 - 15) << 23;
const SINGLE_INFINITY: i64 = 0x7f80_0000;

impl Code {
    pub(super) fn widen_half(&mut self, half: Var, dtype: DType) -> Var {
        let extended = self.convert(half, Type::I32);
        let at_top = self.with_literal(ShiftLeft, extended, 16);
        if dtype == DType::BFloat16 {
            return self.bitcast(at_top, Type::F32);
        }
        let sign = self.with_literal(And, at_top, 0x8000_0000);
        let magnitude = self.with_literal(And, extended, 0x7fff);
        let aligned = self.with_literal(ShiftLeft, magnitude, 13);
        let (normal, special) =
            (self.with_literal(Add, aligned, REBIAS), self.with_literal(Or, aligned, SINGLE_INFINITY));
        let steps = self.convert(magnitude, Type::F32);
        let subnormal = self.with_literal(Mul, steps, DType::Float16.smallest_subnormal());
        let subnormal = self.bitcast(subnormal, Type::I32);
        let (is_subnormal, is_finite) =
            (self.compare_with(Lt, magnitude, 0x400), self.compare_with(Lt, magnitude, 0x7c00));
        let large = self.select(is_finite, normal, special);
        let unsigned = self.select(is_subnormal, subnormal, large);
        let bits = self.binary(Or, unsigned, sign);
        self.bitcast(bits, Type::F32)
    }

    pub(super) fn narrow_to_half(&mut self, single: Var, dtype: DType) -> Var {
        let bits = self.bitcast(single, Type::I32);
        let magnitude = self.with_literal(And, bits, 0x7fff_ffff);
        let is_number = self.compare_with(Lt, magnitude, SINGLE_INFINITY + 1);
        let sign = self.with_literal(And, bits, 0x8000_0000);
        let half = if dtype == DType::BFloat16 {
            // No number's rounding carries into the sign, so that can stay in place.
            let (number, nan) = (self.nudged_to_even(bits, 16), self.with_literal(Or, sign, 0x7fc0_0000));
            let at_top = self.select(is_number, number, nan);
            self.with_literal(ShiftRight, at_top, 16)
        } else {
            let (number, nan) = (self.float16_magnitude(magnitude), self.literal(Type::I32, 0x7e00));
            let (unsigned, sign) = (self.select(is_number, number, nan), self.with_literal(ShiftRight, sign, 16));
            self.binary(Or, unsigned, sign)
        };
        self.convert(half, Type::I16)
    }

    fn float16_magnitude(&mut self, magnitude: Var) -> Var {
        let rebiased = self.with_literal(Sub, magnitude, REBIAS);
        let nudged = self.nudged_to_even(rebiased, 13);
        let normal = self.with_literal(ShiftRight, nudged, 13);
        // Float32 values just above 0.5 lie one float16 subnormal apart, so this addition does the rounding.
        let value = self.bitcast(magnitude, Type::F32);
        let offset = self.with_literal(Add, value, 0.5);
        let offset = self.bitcast(offset, Type::I32);
        let subnormal = self.with_literal(Sub, offset, i64::from(0.5_f32.to_bits()));
        let is_subnormal = self.compare_with(Lt, magnitude, REBIAS + (1 << 23));
        let (is_finite, infinity) =
            (self.compare_with(Lt, magnitude, REBIAS + (31 << 23)), self.literal(Type::I32, 0x7c00));
        let large = self.select(is_finite, normal, infinity);
        self.select(is_subnormal, subnormal, large)
    }

    /// Dropping the last `count` bits of the result rounds `bits` to the nearest, and ties to even.
    fn nudged_to_even(&mut self, bits: Var, count: i64) -> Var {
        let truncated = self.with_literal(ShiftRight, bits, count);
        let is_odd = self.with_literal(And, truncated, 1);
        let nudge = self.with_literal(Add, is_odd, (1 << (count - 1)) - 1);
        self.binary(Add, bits, nudge)
    }
}
