//! Notices results that many a wrong kernel would give too.

use tensorcert_program::HostTensor;

/// What eager's results have held, over all runs of a case.
#[derive(Default)]
pub(crate) struct Signal {
    has_nan: bool,
    has_zero: bool,
    has_more: bool,
}

impl Signal {
    pub(crate) fn include(&mut self, results: &[HostTensor]) {
        for value in results.iter().flat_map(HostTensor::values) {
            match () {
                () if self.has_more => return,
                () if value.real().is_nan() || value.imaginary().is_nan() => self.has_nan = true,
                () if value.is_nonzero() => self.has_more = true,
                () => self.has_zero = true,
            }
        }
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let held = match (self.has_more, self.has_nan, self.has_zero) {
            (false, true, false) => "NaN",
            (false, false, true) => "zero",
            _ => return None,
        };
        Some(format!("the case proves little: its outputs are all {held}"))
    }
}
