//! Discrete Fourier transforms, as products with small matrices.

use std::f64::consts::TAU;

use tensorcert_program::{DType, Fault};

use crate::call::promotion::{floating, promote};
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;
use crate::size::Size;

/// A longer transform is split into two, if its length is known and has a factor.
const LONGEST_DIRECT: i64 = 32;
/// One of a greater prime length becomes a convolution.
const LONGEST_DIRECT_PRIME: i64 = 256;

#[derive(Clone, Copy, PartialEq)]
enum Sides {
    Both,
    /// Of a real signal: the last dim keeps the frequencies that are not negative.
    HalfOut,
    /// The inverse of that.
    HalfIn,
}

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let (sides, is_forward) = match op.name {
        "_fft_r2c" => (if op.flag("onesided")? { Sides::HalfOut } else { Sides::Both }, true),
        "_fft_c2c" => (Sides::Both, op.flag("forward")?),
        "fft_fft" | "fft_fft2" | "fft_fftn" => (Sides::Both, true),
        "fft_ifft" | "fft_ifft2" | "fft_ifftn" => (Sides::Both, false),
        "fft_rfft" | "fft_rfft2" | "fft_rfftn" => (Sides::HalfOut, true),
        "_fft_c2r" | "fft_irfft" | "fft_irfft2" | "fft_irfftn" => (Sides::HalfIn, false),
        _ => return Ok(None),
    };
    let (x, dtype) = (op.input(), op.input().dtype());
    op.require_dtype(
        dtype,
        !dtype.is_half() && !(dtype.is_complex() && (sides == Sides::HalfOut || op.name == "_fft_r2c")),
    )?;
    let axes = axes(op, sides)?;
    let mut y = x.cast(promote(floating(dtype), DType::Complex64));
    let (last, _) = axes[axes.len() - 1];
    for (dim, length) in &axes {
        let (dim, half) = (*dim, length.floor_div(2) + 1);
        y = match sides {
            Sides::HalfOut if dim == last => transform(resized(y, dim, length), dim, true).narrow(dim, 0, half),
            // Each frequency stands for its negative too, but for those that are their own.
            Sides::HalfIn if dim == last => {
                let (given, at) = (resized(y, dim, &half), op.builder.iota(&half).upright(dim, y.rank()));
                let doubled = given.when(at.eq(0) | (at * 2).eq(at.number(length)), given + given);
                transform(resized(doubled, dim, length), dim, false)
            }
            _ => transform(resized(y, dim, length), dim, is_forward),
        };
    }
    let count = y.real().number(&Size::product(axes.iter().map(|(_, length)| length)));
    let divisor = match normalization(op, is_forward)? {
        0 => count.like(1),
        1 => count.sqrt(),
        _ => count,
    };
    let [real, imaginary] = [y.real(), y.imaginary()].map(|part| part / divisor);
    Ok(Some(if sides == Sides::HalfIn { real } else { real.complex(imaginary) }.into()))
}

/// Each transformed dim, with the length of the signal along it.
fn axes(op: &Call, sides: Sides) -> Result<Vec<(usize, Size)>, Fault> {
    let (x, given) = (op.input(), ["n", "s"].into_iter().flat_map(|name| op.sizes(name)).collect::<Vec<_>>());
    let count = if op.has("s") { given.len().min(x.rank()) } else { x.rank() };
    let dims = if op.has("dim") { op.dims("dim", x.rank())? } else { (x.rank() - count..x.rank()).collect() };
    let fits = x.rank() > 0 && !dims.is_empty() && (given.is_empty() || given.len() == dims.len());
    require(fits, "the dims of a transform must exist, and each have a length")?;
    let length = |(at, &dim): (usize, &usize)| {
        let length = match given.get(at).filter(|length| !(op.has("s") && length.is(-1))) {
            Some(length) => length.clone(),
            None if sides != Sides::HalfIn || at + 1 < dims.len() => x.size(dim),
            None if op.has("last_dim_size") => op.size("last_dim_size"),
            None => (x.size(dim) - 1) * 2,
        };
        op.builder.require_at_most(1, &length, "invalid number of data points");
        op.builder.take_fault().map(|()| (dim, length))
    };
    dims.iter().enumerate().map(length).collect()
}

/// ATen's number: 0 for none, 1 for the root of the length, and 2 for the length.
fn normalization(op: &Call, is_forward: bool) -> Result<i64, Fault> {
    match op.text("norm") {
        _ if op.has("normalization") => op.int("normalization"),
        Some("ortho") => Ok(1),
        None | Some("backward") => Ok(if is_forward { 0 } else { 2 }),
        Some("forward") => Ok(if is_forward { 2 } else { 0 }),
        Some(_) => Err(Fault::invalid("invalid normalization mode")),
    }
}

fn resized<'g>(x: Value<'g>, dim: usize, length: &Size) -> Value<'g> {
    x.pad(&vec![Size::of(0); x.rank()], &x.shape_with(dim, length), x.builder.full(0, x.dtype(), &[]))
}

fn transform(x: Value<'_>, dim: usize, is_forward: bool) -> Value<'_> {
    let (last, length) = (x.rank() - 1, x.size(dim));
    let signals = x.move_dim(dim, last);
    let rows = signals.count(&signals.dims()[..last]);
    let roots = |rows: &Size, columns: &Size| {
        powers_of_a_root(x.builder.iota(rows).unsqueeze(1) * x.builder.iota(columns), &length, x.dtype(), is_forward)
    };
    let split = length.constant().filter(|&length| length > LONGEST_DIRECT).and_then(|length| {
        (2..=length.isqrt()).rfind(|factor| length % factor == 0).map(|factor| [factor, length / factor].map(Size::of))
    });
    let spectra = match split {
        Some([coarse, fine]) => {
            let partial = transform(signals.reshape(&[rows, coarse.clone(), fine.clone()]), 1, is_forward);
            transform(partial * roots(&coarse, &fine), 2, is_forward).transposed()
        }
        None => {
            // The mean belongs to the first frequency alone. In the others it would cancel, and leave its rounding.
            let signals = signals.reshape(&[rows, length.clone()]);
            let (sum, count) = (signals.sum(&[1]), signals.real().number(&length));
            let mean = (sum.real() / count).complex(sum.imaginary() / count);
            let others = match length.constant().filter(|&length| length > LONGEST_DIRECT_PRIME) {
                Some(length) => as_a_convolution(signals - mean, length, is_forward),
                None => (signals - mean).matmul(roots(&length, &length)),
            };
            sum.when(x.builder.iota(&length).eq(0), others)
        }
    };
    spectra.reshape(&signals.shape()).move_dim(last, dim)
}

/// Of the `order`th root of 1. Whole turns are taken off in integers.
fn powers_of_a_root<'g>(exponents: Value<'g>, order: &Size, dtype: DType, is_forward: bool) -> Value<'g> {
    let (whole, real) = (exponents.builder.size(order), dtype.real());
    let steps = exponents % whole;
    let turns = steps.when((steps * 2).le(whole), steps - whole).cast(real) / whole.cast(real);
    let angle = turns * if is_forward { -TAU } else { TAU };
    angle.cos().complex(angle.sin())
}

/// Bluestein's transform of each row. With `2jk = j² + k² - (k - j)²`, it is a convolution with a chirp,
/// and transforms of a length that splits well compute that.
fn as_a_convolution(signals: Value<'_>, length: i64, is_forward: bool) -> Value<'_> {
    let (builder, padded) = (signals.builder, ((2 * length - 1) as u64).next_power_of_two() as i64);
    let (own, wide) = (Size::of(length), Size::of(padded));
    let chirp = |at| powers_of_a_root(at * at, &Size::of(2 * length), signals.dtype(), is_forward);
    let (weights, at) = (chirp(builder.iota(&own)), builder.iota(&wide));
    let distance = at.when((at * 2).le(padded), at.like(padded) - at);
    let filter = chirp(distance).conjugate().when(distance.lt(length), 0).unsqueeze(0);
    let spectra = transform(resized(signals * weights, 1, &wide), 1, true) * transform(filter, 1, true);
    let convolved = transform(spectra, 1, false).narrow(1, 0, own) * weights;
    (convolved.real() / padded as f64).complex(convolved.imaginary() / padded as f64)
}
