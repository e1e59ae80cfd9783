//! Operators whose result shares its argument's memory.

use tensorcert_program::{DType, Fault};

use crate::call::{Call, Lens, Lowered, Output, Tensor, require, strides};
use crate::graph::{Condition, View};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let x = &match op.is_tensor(op.param(0)) {
        true => op.tensor(op.param(0)),
        false => return Ok(None),
    };
    let rank = x.rank();
    let conjugated = |x: Tensor| if x.dtype.is_complex() { x.through(Lens::Conjugate) } else { x };
    Ok(Some(Output::View(match op.name {
        "detach" => x.through(Lens::detach()),
        "resolve_conj" if x.is_conjugated() => op.fresh(op.read(x)),
        "resolve_neg" if x.is_negated() => op.fresh(op.read(x)),
        "alias" | "lift_fresh" | "resolve_conj" | "resolve_neg" => x.clone(),
        "positive" => op.require_dtype(x.dtype, x.dtype != DType::Bool).map(|()| x.clone())?,
        "view" if op.overload == "dtype" => as_bits(op, x, op.dtype().unwrap_or(x.dtype))?,
        "view" | "_unsafe_view" => view(op, x, inferred_shape(op, &x.shape, op.sizes("size"))?)?,
        "view_as" => view(op, x, inferred_shape(op, &x.shape, op.tensor("other").shape)?)?,
        "reshape" => op.reshaped(x, inferred_shape(op, &x.shape, op.sizes("shape"))?),
        "reshape_as" => op.reshaped(x, inferred_shape(op, &x.shape, op.tensor("other").shape)?),
        "ravel" => op.reshaped(&op.with_strides(x, strides::contiguous(&x.shape)), vec![Size::product(&x.shape)]),
        "flatten" if rank == 0 => op.reshaped(x, vec![Size::of(1)]),
        "flatten" => {
            let (first, last) = (op.dim("start_dim", rank)?, op.dim("end_dim", rank)?);
            require(first <= last, "flatten() has invalid args: start_dim cannot come after end_dim")?;
            op.reshaped(x, [&x.shape[..first], &[Size::product(&x.shape[first..=last])], &x.shape[last + 1..]].concat())
        }
        "unflatten" => {
            let dim = dim_of(op, "dim", x)?;
            let parts = inferred_shape(op, &x.shape[dim..=dim], op.sizes("sizes"))?;
            view(op, x, [&x.shape[..dim], &parts, &x.shape[dim + 1..]].concat())?
        }
        "unsqueeze" => unsqueeze(x, op.dim("dim", rank + 1)?),
        "squeeze" => squeeze(op, x)?,
        "atleast_1d" | "atleast_2d" => {
            (rank..if op.name == "atleast_1d" { 1 } else { 2 }).fold(x.clone(), |x, _| unsqueeze(&x, 0))
        }
        "atleast_3d" => (rank..3).fold(x.clone(), |x, dim| unsqueeze(&x, if dim == 2 { 2 } else { 0 })),
        "permute" => {
            let order = op.dims("dims", rank)?;
            require(order.len() == rank, "the number of dims in a permutation must be the tensor's")?;
            permute(x, order)
        }
        "transpose" => swap(x, op.dim("dim0", rank)?, op.dim("dim1", rank)?),
        "t" | "numpy_T" | "matrix_H" => {
            require(rank <= 2 || op.name == "numpy_T", "expected a tensor with at most 2 dimensions")?;
            require(rank != 1 || op.name != "matrix_H", "expected a matrix")?;
            let reversed = permute(x, (0..rank).rev().collect());
            if op.name == "matrix_H" { conjugated(reversed) } else { reversed }
        }
        "mT" if rank == 0 => x.clone(),
        "mH" | "adjoint" if rank == 0 => conjugated(x.clone()),
        "mT" | "mH" | "adjoint" => {
            require(rank >= 2, "expected a matrix or a batch of matrices")?;
            let swapped = swap(x, rank - 1, rank - 2);
            if op.name == "mT" { swapped } else { conjugated(swapped) }
        }
        "movedim" => move_dims(op, x)?,
        "expand" | "broadcast_to" => expand(op, x, op.sizes("size"))?,
        "expand_as" => expand(op, x, op.tensor("other").shape)?,
        "select" => select(op, x)?,
        "slice" => slice(op, x)?,
        "narrow" => {
            let dim = dim_of(op, "dim", x)?;
            let (start, length) = (from_start(op.size("start"), &x.shape[dim]), op.size("length"));
            op.builder.require_at_most(0, start.smaller(&length), "start or length is out of range");
            op.builder.require_at_most(&start + &length, &x.shape[dim], "start + length exceeds the dimension's size");
            narrow(x, dim, start, length)
        }
        "diagonal" => diagonal(x, op.size("offset"), op.dim("dim1", rank)?, op.dim("dim2", rank)?)?,
        "unfold" => unfold(op, x)?,
        "as_strided" => as_strided(op, x)?,
        "real" if x.dtype.is_complex() => x.through(Lens::Real),
        "real" => x.clone(),
        "imag" => op.require_dtype(x.dtype, x.dtype.is_complex()).map(|()| x.through(Lens::Imaginary))?,
        "view_as_real" => op.require_dtype(x.dtype, x.dtype.is_complex()).map(|()| x.through(Lens::Pairs))?,
        "view_as_complex" if x.dtype.is_half() => op.unsupported("for half types")?,
        "view_as_complex" => {
            op.require_dtype(x.dtype, x.dtype.is_float())?;
            let is_paired = rank > 0 && x.shape[rank - 1].is(2) && x.strides[rank - 1].is(1);
            require(is_paired, "the tensor must have a last dimension of size 2 and stride 1")?;
            x.through(Lens::FromPairs)
        }
        "conj" | "_conj" => conjugated(x.clone()),
        _ => return Ok(None),
    })))
}

fn as_bits(op: &Call, x: &Tensor, dtype: DType) -> Result<Tensor, Fault> {
    let has_another_width = dtype.bytes() != x.dtype.bytes();
    if dtype == DType::Bool || (has_another_width && (dtype.is_complex() || x.dtype.is_complex())) {
        return op.unsupported("to bool, or between a complex dtype and one of another width");
    }
    if has_another_width {
        require(x.rank() > 0, "self.dim() cannot be 0 to view it with a different element size")?;
        let last = x.rank() - 1;
        op.builder.require_equal(&x.strides[last], &Size::of(1), "self.stride(-1) must be 1 for another element size");
        for count in x.strides[..last].iter().chain([&x.shape[last], &x.offset]) {
            let left_over = count.modulo((dtype.bytes() / x.dtype.bytes()).max(1) as i64);
            op.builder.require_equal(
                &left_over,
                &Size::of(0),
                "sizes, strides and offset must be divisible by the ratio of widths",
            );
        }
    }
    Ok(x.through(Lens::Bits(dtype)))
}

/// A dim of a tensor that must have one.
pub(super) fn dim_of(op: &Call, name: &str, x: &Tensor) -> Result<usize, Fault> {
    require(x.rank() > 0, &format!("{}() cannot be applied to a 0-dim tensor", op.name))?;
    op.dim(name, x.rank())
}

/// Counts a negative position from the end.
pub(super) fn from_start(position: Size, length: &Size) -> Size {
    let is_negative = match position.constant() {
        Some(known) => Size::of((known < 0).into()),
        None => (-&position).larger(0).smaller(1),
    };
    position + length * is_negative
}

/// Fills in a -1, and requires as many elements as `source` has.
fn inferred_shape(op: &Call, source: &[Size], mut shape: Vec<Size>) -> Result<Vec<Size>, Fault> {
    let count = Size::product(source);
    let open: Vec<usize> = (0..shape.len()).filter(|&dim| shape[dim].is(-1)).collect();
    require(open.len() <= 1, "only one dimension can be inferred")?;
    for dim in open {
        let others = -&Size::product(&shape);
        op.builder.require_at_most(1, &others, "the size -1 can be any value and is ambiguous");
        shape[dim] = count.floor_div(others);
    }
    shape.iter().for_each(|size| op.builder.require_at_most(0, size, "invalid shape dimension"));
    op.builder.require_equal(&Size::product(&shape), &count, "the shape is invalid for the input's number of elements");
    Ok(shape)
}

fn view(op: &Call, x: &Tensor, shape: Vec<Size>) -> Result<Tensor, Fault> {
    op.builder.take_fault()?;
    let problem = || Fault::invalid("view size is not compatible with input tensor's size and stride");
    strides::reshaped(x, &shape).map(|strides| x.viewed(View::Reshape, shape, strides)).ok_or_else(problem)
}

pub(super) fn unsqueeze(x: &Tensor, dim: usize) -> Tensor {
    let (mut shape, mut strides) = (x.shape.clone(), x.strides.clone());
    strides.insert(dim, if dim < x.rank() { &x.shape[dim] * &x.strides[dim] } else { Size::of(1) });
    shape.insert(dim, Size::of(1));
    x.viewed(View::Reshape, shape, strides)
}

pub(super) fn without_dims(x: &Tensor, dropped: &[usize]) -> Tensor {
    let kept =
        |sizes: &[Size]| (0..x.rank()).filter(|dim| !dropped.contains(dim)).map(|dim| sizes[dim].clone()).collect();
    x.viewed(View::Reshape, kept(&x.shape), kept(&x.strides))
}

fn squeeze(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let named = if op.has("dim") { op.dims("dim", x.rank())? } else { (0..x.rank()).collect() };
    let (dropped, kept): (Vec<_>, Vec<_>) =
        named.into_iter().filter(|&dim| dim < x.rank()).partition(|&dim| x.shape[dim].is(1));
    for size in kept.into_iter().map(|dim| &x.shape[dim]).filter(|size| size.may_be(1)) {
        let otherwise = || Fault::unsupported("`squeeze` met a dynamic size of 1, so the rank would depend on a size");
        op.builder.guard(Condition::Nonnegative((size - 1).larger(-size + 1) - 1), otherwise);
    }
    Ok(without_dims(x, &dropped))
}

pub(super) fn permute(x: &Tensor, order: Vec<usize>) -> Tensor {
    let [shape, strides] = [&x.shape, &x.strides].map(|sizes| order.iter().map(|&dim| sizes[dim].clone()).collect());
    x.viewed(View::Permute(order), shape, strides)
}

fn swap(x: &Tensor, a: usize, b: usize) -> Tensor {
    let mut order: Vec<usize> = (0..x.rank()).collect();
    if a != b {
        order.swap(a, b);
    }
    permute(x, order)
}

fn move_dims(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let (sources, destinations) = (op.dims("source", x.rank())?, op.dims("destination", x.rank())?);
    require(sources.len() == destinations.len(), "source and destination must have the same number of dims")?;
    let mut others = (0..x.rank()).filter(|dim| !sources.contains(dim));
    let moved_to = |place| destinations.iter().position(|&destination| destination == place).map(|at| sources[at]);
    Ok(permute(x, (0..x.rank()).filter_map(|place| moved_to(place).or_else(|| others.next())).collect()))
}

pub(super) fn expand(op: &Call, x: &Tensor, mut shape: Vec<Size>) -> Result<Tensor, Fault> {
    require(shape.len() >= x.rank(), "the number of sizes must be at least the number of dimensions")?;
    let added = shape.len() - x.rank();
    let padded = (0..added).fold(x.clone(), |x, _| unsqueeze(&x, 0));
    let mut strides = padded.strides.clone();
    for (dim, (size, from)) in shape.iter_mut().zip(&padded.shape).enumerate() {
        if size.is(-1) && dim >= added {
            *size = from.clone();
        }
        op.builder.require_at_most(0, &*size, "the expanded size must not be negative");
        op.builder.require_expandable(from, size);
        if from.is(1) && !size.is(1) {
            strides[dim] = Size::of(0);
        }
    }
    Ok(padded.viewed(View::Expand, shape, strides))
}

fn stepped(x: &Tensor, dim: usize, start: Size, step: Size, length: Size) -> Tensor {
    let (mut shape, mut strides) = (x.shape.clone(), x.strides.clone());
    (shape[dim], strides[dim]) = (length, &strides[dim] * &step);
    x.viewed(View::Slice { dim, start, step }, shape, strides)
}

pub(super) fn narrow(x: &Tensor, dim: usize, start: Size, length: Size) -> Tensor {
    stepped(x, dim, start, Size::of(1), length)
}

pub(super) fn select(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let dim = dim_of(op, "dim", x)?;
    let position = from_start(op.size("index"), &x.shape[dim]);
    let problem = format!("an index is out of range for dimension {dim} with size {}", x.shape[dim]);
    op.builder.require_at_most(0, &position, &problem);
    op.builder.require_at_most(&position, &x.shape[dim] - 1, &problem);
    Ok(without_dims(&narrow(x, dim, position, Size::of(1)), &[dim]))
}

/// The elements from `start` to `end`, both clamped as Python's are.
pub(super) fn between(x: &Tensor, dim: usize, start: Option<Size>, end: Option<Size>, step: Size) -> Tensor {
    let length = &x.shape[dim];
    let clamped = |position: Size| from_start(position, length).larger(0).smaller(length);
    let (start, end) = (start.map_or(Size::of(0), clamped), end.map_or(length.clone(), clamped));
    // Any step past the end gives one element, and a huge one would overflow.
    let step = step.smaller(i64::from(i32::MAX));
    let count = (end - &start).larger(0).ceil_div(&step);
    stepped(x, dim, start, step, count)
}

pub(super) fn slice(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let bound = |name| op.has(name).then(|| op.size(name));
    op.builder.require_at_most(1, op.size("step"), "slice step must be positive");
    Ok(between(x, dim_of(op, "dim", x)?, bound("start"), bound("end"), op.size("step")))
}

pub(super) fn diagonal(x: &Tensor, offset: Size, rows: usize, columns: usize) -> Result<Tensor, Fault> {
    require(rows != columns, "diagonal dimensions cannot be identical")?;
    let (first_row, first_column) = ((-&offset).larger(0), offset.larger(0));
    let length = (&x.shape[rows] - &first_row).smaller(&x.shape[columns] - &first_column).larger(0);
    let square = narrow(&narrow(x, rows, first_row, length.clone()), columns, first_column, length);
    let square =
        permute(&square, (0..x.rank()).filter(|dim| ![rows, columns].contains(dim)).chain([rows, columns]).collect());
    let last = x.rank() - 1;
    let strides = [&square.strides[..last - 1], &[&x.strides[rows] + &x.strides[columns]]].concat();
    Ok(square.viewed(View::Diagonal, square.shape[..last].to_vec(), strides))
}

fn unfold(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let (dim, size, step) = (op.dim("dimension", x.rank())?, op.size("size"), op.size("step"));
    op.builder.require_at_most(0, size.smaller(&step - 1), "size must not be negative, and step must be positive");
    op.builder.require_at_most(&size, x.shape.get(dim).unwrap_or(&Size::of(1)), "the window is larger than the tensor");
    if x.rank() == 0 {
        return Ok(narrow(&unsqueeze(x, 0), 0, Size::of(0), size));
    }
    let (mut shape, mut strides) = (x.shape.clone(), x.strides.clone());
    (shape[dim], strides[dim]) = ((&shape[dim] - &size).floor_div(&step) + 1, &strides[dim] * &step);
    shape.push(size);
    strides.push(x.strides[dim].clone());
    Ok(x.viewed(View::Windows { dim, step }, shape, strides))
}

fn as_strided(op: &Call, x: &Tensor) -> Result<Tensor, Fault> {
    let (storage, shape, strides) = (op.storage_of(x)?, op.shape("size"), op.shape("stride"));
    require(shape.len() == strides.len(), "mismatch in length of strides and shape")?;
    let offset = if op.has("storage_offset") { op.shape("storage_offset").remove(0) } else { x.offset.clone() };
    let last: Vec<Size> = shape.iter().map(|size| size - 1).collect();
    let needed = (&offset + Size::dot(&last, &strides) + 1) * Size::product(&shape).smaller(1);
    op.builder.require_at_most(needed, &storage.shape[0], "the view is out of bounds for its storage");
    let storage = with_gradients_through(op, x, storage);
    Ok(storage.strided(shape, strides, offset))
}

/// Autograd gives no gradient to what `as_strided` reads of a storage beyond the elements of `x`.
fn with_gradients_through(op: &Call, x: &Tensor, storage: Tensor) -> Tensor {
    if !op.read(x).is_differentiable() {
        return storage;
    }
    let own = View::Strided { offset: x.offset.clone(), strides: x.strides.clone() };
    let positions = op.builder.iota(&storage.shape[0]).view(own, &x.shape);
    let nowhere = op.builder.full(0, DType::Int64, &storage.shape);
    storage.through(Lens::Within(nowhere.scatter(&[positions], positions.like(1), None).ne(0).id))
}
