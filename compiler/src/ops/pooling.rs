//! Average and maximum pooling, with fixed and adaptive windows, and their backward operators.

use tensorcert_program::{DType, Fault, Kind};

use super::windows::{Axis, Windows};
use crate::call::{Call, Lowered, Output, require, strides};
use crate::graph::{Combine, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let Some((kind, rest)) = op.name.trim_start_matches('_').split_once("_pool") else { return Ok(None) };
    let (spatial, form) = match (kind, rest.split_once('d')) {
        ("avg" | "max" | "adaptive_avg" | "adaptive_max", Some((spatial @ ("1" | "2" | "3"), form))) => {
            (spatial.parse::<usize>().expect("a digit"), form)
        }
        _ => return Ok(None),
    };
    let (x, is_backward) = (op.value("self"), form.ends_with("backward"));
    let (dtype, is_adaptive) = (x.dtype(), kind.starts_with("adaptive"));
    let takes_integers = !is_adaptive && (kind == "max" || dtype == DType::Int64);
    op.require_dtype(dtype, dtype.is_float() || (dtype.kind() == Kind::Int && takes_integers))?;
    require((spatial + 1..=spatial + 2).contains(&x.rank()), "the input has the wrong number of dimensions")?;
    let (shape, planes) = (x.shape(), x.rank() - spatial);
    let axes = if is_adaptive {
        let counts =
            if is_backward { op.input().shape().into_iter().skip(planes).collect() } else { op.shape("output_size") };
        require(counts.len() == spatial, "output_size needs a size for each pooled dim")?;
        shape[planes..].iter().zip(&counts).map(|(length, count)| Axis::adaptive(op, length, count)).collect()
    } else {
        Axis::sliding(op, &shape[planes..])?
    };
    let windows = Windows::new(&axes);
    let pooled = [&shape[..planes], &windows.counts()].concat();
    let gradient = || op.input().widened().with_shape(&pooled, "grad_output does not have the output's shape");
    let taps: Vec<usize> = (x.rank()..x.rank() + spatial).collect();
    // But for the plain maximum, eager pools a row as an image of height 1, which may be channels-last.
    let is_an_image = spatial == 1 && x.rank() == 3 && op.name != "max_pool1d";
    let laid_out = |value: Value<'g>| {
        let rows = op.tensor("self");
        let keeps_order = is_an_image && strides::agree(&shape, &rows.strides, &strides::channels_last(&shape));
        if keeps_order { op.in_operand_order(value) } else { op.in_input_format(value) }
    };
    let result = |value: Value<'g>| laid_out(value.cast(dtype));
    Ok(Some(match (kind.ends_with("avg"), is_backward) {
        (true, false) => {
            let sums =
                windows.read(x.widened(), op.builder.full(0, x.widened().dtype(), &[])).sum(&taps).squeeze(&taps);
            result(sums / divisors(op, &axes)?.cast(sums.dtype()))
        }
        (true, true) => {
            let shares = gradient() / divisors(op, &axes)?.cast(gradient().dtype());
            result(windows.add_up(taps.iter().fold(shares, |shares, &dim| shares.unsqueeze(dim))))
        }
        (false, false) => {
            let [largest, position] = maximum(x.widened(), &axes, &windows, &taps).map(|value| value.squeeze(&taps));
            match is_adaptive || form == "_with_indices" {
                true => Output::Several(vec![result(largest), laid_out(position)]),
                false => result(largest),
            }
        }
        (false, true) => {
            let rows = [Size::product(&pooled[..planes]), Size::product(&pooled[planes..])];
            let positions = op.value("indices").with_shape(&pooled, "indices do not have the output's shape");
            let zeros = op.builder.full(0, gradient().dtype(), &[rows[0].clone(), Size::product(&shape[planes..])]);
            let indices = [op.builder.indices_along(&rows, 0), positions.cast(DType::Int64).reshape(&rows)];
            result(zeros.scatter(&indices, gradient().reshape(&rows), Some(Combine::Sum)).reshape(&shape))
        }
    }))
}

/// What each window's sum is divided by.
fn divisors<'g>(op: &Call<'_, 'g>, axes: &[Axis<'g>]) -> Result<Value<'g>, Fault> {
    if op.has("divisor_override") {
        require(op.int("divisor_override")? != 0, "divisor must be not zero")?;
        return Ok(op.converted("divisor_override", DType::Int64));
    }
    let counts_padding = op.flag("count_include_pad")?;
    let counts = axes.iter().enumerate().map(|(at, Axis { start, end, length, .. })| {
        if counts_padding { *end - *start } else { end.min(end.number(length)) - start.max(0) }.upright(at, axes.len())
    });
    Ok(counts.reduce(|all, one| all * one).expect("an axis"))
}

/// Each window's largest element and its position: the first of equals, or the last NaN.
fn maximum<'g>(x: Value<'g>, axes: &[Axis<'g>], windows: &Windows<'g>, taps: &[usize]) -> [Value<'g>; 2] {
    let (last, least) = (x.rank() - 1, x.builder.full(Combine::Max.identity(x.dtype()), x.dtype(), &[]));
    // One axis at a time reads fewer elements, and all but the last axis read whole rows.
    let largest = axes.iter().zip(x.rank() - axes.len()..).fold(x, |largest, (axis, dim)| {
        let along = Windows::new(std::slice::from_ref(axis)).read(largest.move_dim(dim, last), least);
        along.move_dim(last, dim).reduce(Combine::Max, &[last + 1]).squeeze(&[last + 1])
    });
    let largest = taps.iter().fold(largest, |largest, &dim| largest.unsqueeze(dim));
    let (elements, positions) = (windows.read(x, least), windows.positions());
    let mut position =
        positions.when(windows.inside & elements.eq(largest), windows.past_the_end()).reduce(Combine::Min, taps);
    if x.dtype().is_float() {
        position = position.unless(largest.is_nan(), positions.when(elements.is_nan(), 0).reduce(Combine::Max, taps));
    }
    [largest.differentiated_as(|| elements.when(windows.inside & positions.eq(position), 0).sum(taps)), position]
}
