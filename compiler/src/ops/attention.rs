//! Scaled dot product attention.

use tensorcert_program::{DType, Fault};

use super::joining::each_repeated;
use super::norms::safe_softmax;
use super::random::dropped;
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    if op.name != "scaled_dot_product_attention" {
        return Ok(None);
    }
    let (dtype, operands) = (op.input().dtype(), ["query", "key", "value"].map(|name| op.value(name)));
    require(operands.iter().all(|x| x.dtype() == dtype), "expected query, key, and value to have the same dtype")?;
    require(operands.iter().all(|x| x.rank() >= 2), "expected query, key, and value to be at least 2 dimensional")?;
    op.require_dtype(dtype, dtype.is_float())?;
    let chance = op.float("dropout_p")?;
    require((0.0..=1.0).contains(&chance), "the dropout probability has to be between 0 and 1")?;
    let [query, mut key, mut value] = operands.map(Value::widened);
    if op.flag("enable_gqa")? {
        (key, value) = (for_each_head(query, key)?, for_each_head(query, value)?);
    }
    let width = query.number(&query.size(query.rank() - 1));
    let scale = if op.has("scale") { op.converted("scale", query.dtype()) } else { 1.0 / width.sqrt() };
    let all_scores = query.matmul(key.transposed()).shape();
    let attend = |rows: Rows| {
        let scores = masked(op, rows.of(query).matmul(key.transposed()) * scale, &all_scores, &rows)?;
        let shares = safe_softmax(scores, scores.rank() - 1);
        let shares = if chance == 0.0 { shares } else { dropped(shares, chance)[0] };
        Ok(shares.matmul(value).cast(dtype))
    };
    // The draws of a dropout are those of one tensor.
    let count = if chance == 0.0 { band_count(&all_scores) } else { 1 };
    let bands = Rows::split(&query.size(query.rank() - 2), count).map(attend).collect::<Result<Vec<_>, Fault>>()?;
    Ok(Some(Value::concat(&bands, bands[0].rank() - 2).into()))
}

/// A band of the queries.
struct Rows {
    start: Size,
    length: Size,
}

impl Rows {
    fn split(all: &Size, count: i64) -> impl Iterator<Item = Rows> {
        let edge = move |band: i64| (all * band).floor_div(count);
        (0..count).map(move |band| Rows { start: edge(band), length: edge(band + 1) - edge(band) })
    }

    fn of<'g>(&self, x: Value<'g>) -> Value<'g> {
        x.narrow(x.rank() - 2, self.start.clone(), self.length.clone())
    }
}

/// Into how many bands the queries are split, so that the scores of each are freed before the next.
fn band_count(scores: &[Size]) -> i64 {
    const SCORES_OF_A_BAND: i64 = 1 << 24;
    // Each band has kernels of its own.
    const MOST_BANDS: i64 = 256;
    let rows = scores[scores.len() - 2].constant().unwrap_or(1);
    (Size::product(scores).typical() / SCORES_OF_A_BAND).min(rows).clamp(1, MOST_BANDS)
}

/// Neighbouring heads of the query share one of `x`.
fn for_each_head<'g>(query: Value<'g>, x: Value<'g>) -> Result<Value<'g>, Fault> {
    require(query.rank() >= 3 && x.rank() >= 3, "grouped query attention needs a dim of heads")?;
    let (heads, own) = (query.size(query.rank() - 3), x.size(x.rank() - 3).larger(1));
    x.builder.require_equal(&heads.modulo(&own), &Size::of(0), "the heads of key and value must divide the query's");
    Ok(each_repeated(x, x.rank() - 3, heads.floor_div(own)))
}

/// `scores` are these rows of a tensor of the shape `whole`.
fn masked<'g>(op: &Call<'_, 'g>, scores: Value<'g>, whole: &[Size], rows: &Rows) -> Result<Value<'g>, Fault> {
    let hidden = |visible: Value<'g>| scores + scores.like(0).when(visible, f64::NEG_INFINITY);
    match (op.optional("attn_mask").map(|mask| rows.of(mask.expand(whole))), op.flag("is_causal")?) {
        (Some(_), true) => Err(Fault::invalid("explicit attn_mask should not be set when is_causal=True")),
        (None, true) => {
            let [row, column] = [2, 1].map(|back| rows.of(op.builder.indices_along(whole, scores.rank() - back)));
            Ok(hidden(column.le(row)))
        }
        (Some(mask), _) if mask.dtype() == DType::Bool => Ok(hidden(mask)),
        (Some(mask), _) if [DType::Float32, op.input().dtype()].contains(&mask.dtype()) => {
            Ok(scores + mask.cast(scores.dtype()))
        }
        (Some(_), _) => Err(Fault::invalid("expected attn_mask dtype to be bool or float or to match query dtype")),
        (None, false) => Ok(scores),
    }
}
