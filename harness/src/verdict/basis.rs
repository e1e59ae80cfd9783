//! The columns of `U` or `Q` past a matrix's rank may be any basis of what the others leave. No interval can say that.

use tensorcert_program::HostTensor;

/// An element that may be so far off is as good as open.
const OPEN: f64 = 1.0 / 64.0;
/// For a matrix with no settled column to go by. It covers arithmetic in bfloat16.
const MOST_DEFECT: f64 = 1.0 / 16.0;
/// Reflections lose about so many epsilons for each row.
const EPSILONS_FOR_A_ROW: f64 = 16.0;

/// How far the inner product of an open column with any column is from 0, or with itself from 1, if that is more than
/// allowed; and what is allowed. `reach` says how far the element at a position may be from the truth.
pub(super) fn defect(got: &HostTensor, reach: impl Fn(usize) -> f64) -> Option<(f64, f64)> {
    let &[.., rows, columns] = &got.sizes[..] else { return None };
    (0..got.element_count()).step_by((rows * columns).max(1)).find_map(|start| {
        let positions = |column: usize| (0..rows).map(move |row| start + row * columns + column);
        let reaches: Vec<f64> = (0..columns).map(|column| positions(column).map(&reach).fold(0.0, f64::max)).collect();
        // The most settled column shows how coarse the device's arithmetic may be.
        let settled = reaches.iter().copied().fold(f64::INFINITY, f64::min);
        let of_rounding = EPSILONS_FOR_A_ROW * rows as f64 * got.dtype.epsilon();
        let allowed = of_rounding + (4.0 * (rows as f64).sqrt() * settled).min(MOST_DEFECT);
        let off = |(first, second): (usize, usize)| {
            let (mut real, mut imaginary) = (if first == second { -1.0 } else { 0.0 }, 0.0);
            for (x, y) in positions(first).zip(positions(second)).map(|(x, y)| (got.get(x), got.get(y))) {
                real += x.real() * y.real() + x.imaginary() * y.imaginary();
                imaginary += x.real() * y.imaginary() - x.imaginary() * y.real();
            }
            f64::hypot(real, imaginary)
        };
        let open = (0..columns).filter(|&column| reaches[column] >= OPEN);
        let pairs = open.flat_map(|first| (0..columns).map(move |second| (first, second)));
        // The intervals judge what is not finite.
        pairs.map(off).find(|&off| off.is_finite() && off > allowed).map(|off| (off, allowed))
    })
}
