//! Python numbers, which also stand for single tensor elements.

use std::fmt;
use std::hash::{Hash, Hasher};

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::{DType, Fault, Float8, Kind};

/// A Python number. Two are equal when their kinds and bits are, so NaN equals itself and `-0.0` is not `0.0`.
///
/// An element of `uint64` is the `Int` that has its bits, so one from 2⁶³ on is negative here.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
    Complex(f64, f64),
}

impl Scalar {
    pub fn kind(self) -> Kind {
        match self {
            Scalar::Bool(_) => Kind::Bool,
            Scalar::Int(_) => Kind::Int,
            Scalar::Float(_) => Kind::Float,
            Scalar::Complex(..) => Kind::Complex,
        }
    }

    /// The value, or its real part.
    pub fn real(self) -> f64 {
        match self {
            Scalar::Bool(value) => value.into(),
            Scalar::Int(value) => value as f64,
            Scalar::Float(value) | Scalar::Complex(value, _) => value,
        }
    }

    pub fn imaginary(self) -> f64 {
        if let Scalar::Complex(_, imaginary) = self { imaginary } else { 0.0 }
    }

    /// The value of an integer or a boolean.
    pub fn integer(self) -> Option<i64> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_nonzero(self) -> bool {
        self.real() != 0.0 || self.imaginary() != 0.0
    }

    /// The value that an element of `dtype` holds after storing this one.
    pub fn stored_as(self, dtype: DType) -> Scalar {
        let mut bytes = [0; 16];
        self.write(dtype, &mut bytes[..dtype.bytes()]);
        Scalar::read(dtype, &bytes[..dtype.bytes()])
    }

    /// An element of `dtype`, with no more digits than that has.
    pub fn text_as(self, dtype: DType) -> String {
        match self {
            Scalar::Int(bits) if dtype == DType::UInt64 => (bits as u64).to_string(),
            Scalar::Float(value) if dtype != DType::Float64 && value.is_finite() => format!("{:?}", value as f32),
            _ => self.to_string(),
        }
    }

    /// Refuses a number that overflows `dtype`, as PyTorch does when it fills a tensor.
    pub fn require_fit(self, dtype: DType) -> Result<(), Fault> {
        let fits = match dtype.integer_range() {
            _ if dtype == DType::Bool => true,
            _ if self.imaginary() != 0.0 && !dtype.is_complex() => false,
            // Negative integers wrap into the unsigned types.
            Some((0, max)) if self.integer().is_some() => self.real().abs() <= max as f64,
            Some((min, max)) => (min as f64..=max as f64).contains(&self.real()),
            None => !self.real().is_finite() || self.real().abs() <= dtype.largest_finite(),
        };
        let overflow = || Fault::invalid(format!("value cannot be converted to type {dtype} without overflow"));
        if fits { Ok(()) } else { Err(overflow()) }
    }

    /// Decodes one little-endian element.
    #[inline]
    pub fn read(dtype: DType, bytes: &[u8]) -> Scalar {
        fn take<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("a whole element")
        }
        let single = |bytes| f64::from(f32::from_le_bytes(take(bytes)));
        let double = |bytes| f64::from_le_bytes(take(bytes));
        match dtype {
            DType::Bool => Scalar::Bool(bytes[0] != 0),
            DType::UInt8 => Scalar::Int(bytes[0].into()),
            DType::Int8 => Scalar::Int((bytes[0] as i8).into()),
            DType::Int16 => Scalar::Int(i16::from_le_bytes(take(bytes)).into()),
            DType::Int32 => Scalar::Int(i32::from_le_bytes(take(bytes)).into()),
            DType::UInt16 => Scalar::Int(u16::from_le_bytes(take(bytes)).into()),
            DType::UInt32 => Scalar::Int(u32::from_le_bytes(take(bytes)).into()),
            DType::Float8E4M3Fn | DType::Float8E5M2 | DType::Float8E4M3FnUz | DType::Float8E5M2FnUz => {
                Scalar::Float(Float8::of(dtype).expect("a float8").decode(bytes[0]))
            }
            DType::Int64 | DType::UInt64 => Scalar::Int(i64::from_le_bytes(take(bytes))),
            DType::Float16 => Scalar::Float(f16::from_le_bytes(take(bytes)).into()),
            DType::BFloat16 => Scalar::Float(bf16::from_le_bytes(take(bytes)).into()),
            DType::Float32 => Scalar::Float(single(bytes)),
            DType::Float64 => Scalar::Float(double(bytes)),
            DType::Complex64 => Scalar::Complex(single(bytes), single(&bytes[4..])),
            DType::Complex128 => Scalar::Complex(double(bytes), double(&bytes[8..])),
        }
    }

    /// Encodes one element. Floats round, and integers wrap.
    #[inline]
    pub fn write(self, dtype: DType, bytes: &mut [u8]) {
        // An integer must round to float32 once, not by way of float64.
        let single = || if let Scalar::Int(value) = self { value as f32 } else { self.real() as f32 };
        match dtype {
            DType::Bool => bytes[0] = self.is_nonzero().into(),
            DType::Float16 => bytes.copy_from_slice(&f16::from_f32(single()).to_le_bytes()),
            DType::BFloat16 => bytes.copy_from_slice(&bf16::from_f32(single()).to_le_bytes()),
            DType::Float32 => bytes.copy_from_slice(&single().to_le_bytes()),
            DType::Float64 => bytes.copy_from_slice(&self.real().to_le_bytes()),
            DType::Complex64 | DType::Complex128 => {
                let (real, imaginary) = bytes.split_at_mut(dtype.bytes() / 2);
                Scalar::Float(self.real()).write(dtype.real(), real);
                Scalar::Float(self.imaginary()).write(dtype.real(), imaginary);
            }
            _ if let Some(format) = Float8::of(dtype) => bytes[0] = format.encode(single()),
            DType::UInt64 if self.real() >= i64::MAX as f64 && self.integer().is_none() => {
                bytes.copy_from_slice(&(self.real() as u64).to_le_bytes());
            }
            _ => {
                let value = self.integer().unwrap_or(self.real() as i64);
                bytes.copy_from_slice(&value.to_le_bytes()[..dtype.bytes()]);
            }
        }
    }

    fn identity(self) -> (Kind, u64, u64) {
        let first = self.integer().map_or(self.real().to_bits(), |value| value as u64);
        (self.kind(), first, self.imaginary().to_bits())
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Scalar::Bool(value)
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Scalar::Int(value)
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Scalar::Float(value)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(true) => f.write_str("True"),
            Scalar::Bool(false) => f.write_str("False"),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) if value.is_nan() => f.write_str("nan"),
            Scalar::Float(value) => write!(f, "{value:?}"),
            // Rust gives NaN no sign.
            Scalar::Complex(real, imaginary) if imaginary.is_nan() => write!(f, "({real:?}+NaNj)"),
            Scalar::Complex(real, imaginary) => write!(f, "({real:?}{imaginary:+?}j)"),
        }
    }
}
