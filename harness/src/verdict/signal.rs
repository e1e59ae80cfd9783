//! Notices results that many a wrong kernel would give too.

use std::fmt;

use tensorcert_program::HostTensor;

/// What one of eager's results has held, over all runs of a case.
#[derive(Clone, Copy, Default)]
pub(crate) struct Signal {
    has_nan: bool,
    has_infinity: bool,
    has_zero: bool,
    has_more: bool,
}

impl Signal {
    pub(crate) fn include(&mut self, result: &HostTensor) {
        for value in result.values() {
            if self.has_more {
                return;
            }
            let parts = [value.real(), value.imaginary()];
            if parts.iter().any(|part| part.is_nan()) {
                self.has_nan = true;
            } else if parts.iter().any(|part| part.is_infinite()) {
                self.has_infinity = true;
            } else if value.is_nonzero() {
                self.has_more = true;
            } else {
                self.has_zero = true;
            }
        }
    }

    pub(crate) fn weakness(self) -> Option<Weakness> {
        match (self.has_more, self.has_zero, self.has_nan, self.has_infinity) {
            (false, false, false, false) => Some(Weakness::Empty),
            (false, true, false, false) => Some(Weakness::Zero),
            (false, false, true, false) => Some(Weakness::Nan),
            (false, false, false, true) => Some(Weakness::Infinite),
            (false, false, true, true) => Some(Weakness::NotFinite),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weakness {
    Empty,
    Zero,
    Nan,
    Infinite,
    NotFinite,
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Weakness::Empty => "empty",
            Weakness::Zero => "all zero",
            Weakness::Nan => "all NaN",
            Weakness::Infinite => "all infinite",
            Weakness::NotFinite => "all NaN or infinite",
        })
    }
}
