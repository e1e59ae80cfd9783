//! Contractions by labelled dims.

mod layout;

use tensorcert_program::{DType, Fault};

use crate::call::promotion::promote;
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;
use crate::size::Size;

/// A letter's code, or for a dim under an ellipsis, its negative position from the ellipsis's end.
type Label = i64;

struct Labelled<'g> {
    value: Value<'g>,
    labels: Vec<Label>,
}

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let (operands, result) = match op.name {
        "einsum" => parse(op.text("equation").unwrap_or_default(), op.values("tensors"))?,
        "tensordot" => {
            let (a, b) = (op.input(), op.value("other"));
            paired(a, b, &op.dims("dims_self", a.rank())?, &op.dims("dims_other", b.rank())?)?
        }
        "inner" => {
            let (a, b) = (op.input(), op.value("other"));
            let last = |x: Value| if a.rank().min(b.rank()) == 0 { Vec::new() } else { vec![x.rank() - 1] };
            paired(a, b, &last(a), &last(b))?
        }
        _ => return Ok(None),
    };
    let dtype = operands.iter().map(|x| x.value.dtype()).reduce(promote).expect("an operand");
    op.require_dtype(dtype, dtype != DType::Bool)?;
    // Where eager sums one operand by itself, integers count in int64.
    let holders = |label: &Label| {
        operands
            .iter()
            .filter(|x| x.labels.contains(label) && (operands.len() == 1 || !x.sizes(&[*label])[0].is(1)))
            .count()
    };
    let is_summed = operands.iter().flat_map(|x| &x.labels).any(|label| !result.contains(label) && holders(label) == 1);
    let dtype = if is_summed && op.name == "einsum" && !dtype.is_inexact() { DType::Int64 } else { dtype };
    let widened = |x: &Labelled<'g>| Labelled { value: x.value.cast(dtype).widened(), labels: x.labels.clone() };
    let mut product = widened(&operands[0]).without_repeats();
    for (at, next) in operands.iter().enumerate().skip(1) {
        let needed: Vec<Label> = operands[at + 1..].iter().flat_map(|x| &x.labels).chain(&result).copied().collect();
        product = product.contract(widened(next).without_repeats(), &needed);
        op.builder.take_fault()?;
    }
    let value = product.keeping(&result).arranged(&result).cast(dtype);
    if op.name != "einsum" {
        return Ok(Some(value.into()));
    }
    op.builder.take_fault()?;
    let terms: Vec<&[Label]> = operands.iter().map(|x| &x.labels[..]).collect();
    layout::as_in_eager(value, &op.tensors("tensors"), &terms, &result).map(Some)
}

fn paired<'g>(
    a: Value<'g>,
    b: Value<'g>,
    own: &[usize],
    other: &[usize],
) -> Result<(Vec<Labelled<'g>>, Vec<Label>), Fault> {
    require(own.len() == other.len() && own.len() <= a.rank().min(b.rank()), "the contracted dims must pair up")?;
    let first: Vec<usize> = a.dims();
    let second: Vec<usize> = (0..b.rank())
        .map(|dim| other.iter().position(|&one| one == dim).map_or(a.rank() + dim, |at| own[at]))
        .collect();
    let result =
        first.iter().chain(&second).filter(|label| !own.contains(label)).map(|&label| label as Label).collect();
    let labelled =
        |value, labels: Vec<usize>| Labelled { value, labels: labels.into_iter().map(|at| at as Label).collect() };
    Ok((vec![labelled(a, first), labelled(b, second)], result))
}

/// `open` is how many dims an ellipsis stands for.
fn labels(term: &str, open: usize) -> Result<Vec<Label>, Fault> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    require(before.chars().chain(after.chars()).all(|c| c.is_ascii_alphabetic()), "einsum(): invalid subscript")?;
    let under = (-(open as Label)..0).filter(|_| term.contains("..."));
    Ok(before.bytes().map(Label::from).chain(under).chain(after.bytes().map(Label::from)).collect())
}

fn parse<'g>(equation: &str, values: Vec<Value<'g>>) -> Result<(Vec<Labelled<'g>>, Vec<Label>), Fault> {
    let equation = equation.replace(' ', "");
    let (terms, result) = equation.split_once("->").map_or((&*equation, None), |(terms, result)| (terms, Some(result)));
    require(terms.split(',').count() == values.len(), "einsum(): the equation has another number of operands")?;
    let labelled = |(term, value): (&str, Value<'g>)| {
        let labels = labels(term, value.rank().saturating_sub(labels(term, 0)?.len()))?;
        require(labels.len() == value.rank(), "einsum(): the number of subscripts is not that of the dimensions")?;
        Ok(Labelled { value, labels })
    };
    let operands: Vec<Labelled> = terms.split(',').zip(values).map(labelled).collect::<Result<_, Fault>>()?;
    let mut all: Vec<Label> = operands.iter().flat_map(|x| x.labels.clone()).collect();
    all.sort_unstable();
    let runs = all.chunk_by(|a, b| a == b);
    let result = match result {
        Some(term) => labels(term, runs.filter(|run| run[0] < 0).count())?,
        None => runs.filter(|run| run[0] < 0 || run.len() == 1).map(|run| run[0]).collect(),
    };
    let is_sound = result.iter().enumerate().all(|(at, label)| all.contains(label) && !result[..at].contains(label));
    require(is_sound, "einsum(): an output subscript is repeated, or is no operand's").map(|()| (operands, result))
}

impl<'g> Labelled<'g> {
    fn dim(&self, label: Label) -> usize {
        self.labels.iter().position(|&own| own == label).expect("one of its labels")
    }

    fn sizes(&self, labels: &[Label]) -> Vec<Size> {
        labels.iter().map(|&label| self.value.size(self.dim(label))).collect()
    }

    fn arranged(&self, labels: &[Label]) -> Value<'g> {
        self.value.permute(&labels.iter().map(|&label| self.dim(label)).collect::<Vec<_>>())
    }

    /// A label that stands twice means the diagonal.
    fn without_repeats(mut self) -> Self {
        while let Some(second) = (0..self.labels.len()).find(|&at| self.dim(self.labels[at]) < at) {
            let (label, last) = (self.labels[second], self.labels.len() - 1);
            let first = self.dim(label);
            let square = self.value.move_dim(second, last).move_dim(first, last);
            let problem = "einsum(): a repeated subscript has two sizes";
            self.value = square.with_shape(&square.shape_with(last, square.size(last - 1)), problem).diagonal();
            self.labels.remove(second);
            self.labels.remove(first);
            self.labels.push(label);
        }
        self
    }

    /// Sums over all other labels.
    fn keeping(self, kept: &[Label]) -> Self {
        let summed: Vec<usize> = (0..self.labels.len()).filter(|&dim| !kept.contains(&self.labels[dim])).collect();
        let labels = self.labels.into_iter().filter(|label| kept.contains(label)).collect();
        Labelled { value: self.value.sum(&summed).squeeze(&summed), labels }
    }

    /// One batched matrix product. The result has the labels that are still `needed`.
    fn contract(self, other: Self, needed: &[Label]) -> Self {
        let left = self.keeping(&[needed, &other.labels].concat());
        let right = other.keeping(&[needed, &left.labels].concat());
        let (shared, rows): (Vec<Label>, Vec<Label>) =
            left.labels.iter().partition(|label| right.labels.contains(label));
        let (batch, inner): (Vec<Label>, Vec<Label>) = shared.iter().partition(|label| needed.contains(label));
        let columns: Vec<Label> = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect();
        let builder = left.value.builder;
        let [planes, depth] =
            [&batch, &inner].map(|both| builder.broadcast_shapes(&left.sizes(both), &right.sizes(both)));
        let matrices = |x: &Labelled<'g>, own: &[Label]| {
            let whole =
                x.arranged(&[&batch, own, &inner].concat()).expand(&[&planes[..], &x.sizes(own), &depth].concat());
            whole.reshape(&[&planes[..], &[Size::product(&x.sizes(own)), Size::product(&depth)]].concat())
        };
        let (a, b) = (matrices(&left, &rows), matrices(&right, &columns).transposed());
        let product = if inner.is_empty() { a * b } else { a.matmul(b) };
        let value = product.reshape(&[planes.clone(), left.sizes(&rows), right.sizes(&columns)].concat());
        Labelled { value, labels: [batch, rows, columns].concat() }
    }
}
