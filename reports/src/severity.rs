//! How wrong a mismatch is, so that a known failure cannot hide a worse one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// So many times the error, and the elements that are off, may come of other data alone.
const ROOM_FOR_ERROR: f64 = 10.0;
const ROOM_FOR_ELEMENTS: usize = 4;
/// From this error on no digit is right, so a greater one is no news.
const WHOLLY_WRONG: f64 = 0.5;

/// The worst thing that is wrong. Each of the first three includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    SignOfZero,
    WrongValues,
    /// A NaN or an infinity, where the right value is another, or the reverse.
    NotFinite,
    Dtype,
    Shape,
    /// Memory, or the spread of random numbers.
    #[default]
    Other,
}

/// Of all the results of the run that is wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Severity {
    pub symptom: Harm,
    pub off: usize,
    pub elements: usize,
    /// The greatest finite error, over the size of the right value or of its tensor's median, whichever is greater.
    pub error: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceiling {
    pub symptom: Harm,
    pub max_error: f64,
    /// Of the elements, from 0 to 1.
    pub max_share: f64,
}

impl Harm {
    pub const ALL: [Harm; 6] =
        [Harm::SignOfZero, Harm::WrongValues, Harm::NotFinite, Harm::Dtype, Harm::Shape, Harm::Other];

    pub fn name(self) -> &'static str {
        ["sign-of-zero", "wrong-values", "not-finite", "dtype", "shape", "other"][self as usize]
    }

    pub fn is_of_elements(self) -> bool {
        self <= Harm::NotFinite
    }

    fn includes(self, other: Harm) -> bool {
        self == other || (self.is_of_elements() && other < self)
    }
}

/// Up to one significant digit.
fn rounded_up(value: f64) -> f64 {
    if value == 0.0 {
        return 0.0;
    }
    let exponent = value.log10().floor();
    format!("{}e{exponent}", (value / 10_f64.powf(exponent)).ceil()).parse().unwrap_or(value)
}

impl Severity {
    fn share(&self, off: usize) -> f64 {
        off as f64 / self.elements.max(1) as f64
    }

    /// What the same fault may give at another seed.
    pub fn ceiling(&self) -> Ceiling {
        if !self.symptom.is_of_elements() {
            return Ceiling { symptom: self.symptom, max_error: 0.0, max_share: 1.0 };
        }
        Ceiling {
            symptom: self.symptom,
            max_error: if self.error < WHOLLY_WRONG { rounded_up(ROOM_FOR_ERROR * self.error) } else { f64::INFINITY },
            max_share: rounded_up(self.share(ROOM_FOR_ELEMENTS * (self.off + 1))).min(1.0),
        }
    }
}

impl Ceiling {
    pub fn allows(&self, severity: &Severity) -> bool {
        let is_within = severity.error <= self.max_error && severity.share(severity.off) <= self.max_share;
        self.symptom.includes(severity.symptom) && (is_within || !self.symptom.is_of_elements())
    }

    /// One that allows what either does. Where none can, it is this one.
    pub fn joined(self, other: Ceiling) -> Ceiling {
        if !self.symptom.is_of_elements() || !other.symptom.is_of_elements() {
            return self;
        }
        Ceiling {
            symptom: self.symptom.max(other.symptom),
            max_error: self.max_error.max(other.max_error),
            max_share: self.max_share.max(other.max_share),
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.symptom.name())?;
        if self.symptom.is_of_elements() {
            write!(f, " in {} of {} elements, with an error of {:.1e}", self.off, self.elements, self.error)?;
        }
        Ok(())
    }
}
