//! Eager's aliasing, expressed without mutation: a storage holds its latest value, and a tensor is a
//! way of looking at a storage.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tensorcert_program::{Arg, DType, Fault, Layout, NumberId, TensorId};

use super::widths::{reinterpreted, rescaled};
use super::{Number, Sharing, strides};
use crate::graph::{Builder, Condition, Input, NodeId, Output, Owner, Primitive, Value, View, ViewStep};
use crate::size::Size;

/// One step from a storage towards a tensor. Each can be written through.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lens {
    Move(ViewStep),
    Real,
    Imaginary,
    Conjugate,
    /// Complex numbers as a last dim of two reals, and the reverse.
    Pairs,
    FromPairs,
    Bits(DType),
    /// No gradient flows through it. What is written through it has a history of its own, which this holds.
    Detach(Rc<Cell<Option<NodeId>>>),
    /// Gradients flow only through the elements of this mask.
    Within(NodeId),
}

impl Lens {
    pub(crate) fn detach() -> Lens {
        Lens::Detach(Rc::default())
    }

    fn detaches(&self) -> bool {
        matches!(self, Lens::Detach(_))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    storage: usize,
    lenses: Vec<Lens>,
    pub dtype: DType,
    pub shape: Vec<Size>,
    /// The strides and offset that eager would have. They decide which operators alias, not where our elements lie.
    pub strides: Vec<Size>,
    pub offset: Size,
}

struct Storage<'g> {
    value: Value<'g>,
    /// Eager's strides for `value`.
    strides: Vec<Size>,
    /// The input that it is, and its value on entry.
    input: Option<(usize, NodeId)>,
    /// Whether its gradient is wanted.
    is_tracked: bool,
    /// The view that it was split from, in order to be tracked by itself.
    origin: Option<Tensor>,
}

/// A storage that is a copy of `source` at some sizes, and in eager a view of it at the others.
#[derive(Clone)]
struct OpenCopy {
    copy: usize,
    source: Tensor,
    /// 1 at the sizes at which it is a view.
    is_view: Size,
    /// Whether it then has eager's strides, and not those that its tensors show.
    has_open_strides: bool,
}

pub(crate) struct Memory<'g> {
    pub builder: &'g Builder,
    storages: RefCell<Vec<Storage<'g>>>,
    open_copies: RefCell<Vec<OpenCopy>>,
    tensors: Vec<Tensor>,
    numbers: Vec<Number<'g>>,
    /// Whether each view that the model reads is put in memory of its own.
    copies_views: bool,
}

impl Tensor {
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Whether it is the same tensor, not a view of it.
    pub(crate) fn is(&self, other: &Tensor) -> bool {
        self.storage == other.storage && self.lenses == other.lenses
    }

    fn has_odd_conjugations(&self) -> bool {
        self.lenses.iter().filter(|lens| **lens == Lens::Conjugate).count() % 2 == 1
    }

    /// Whether eager's would have its conjugate bit set.
    pub(crate) fn is_conjugated(&self) -> bool {
        self.dtype.is_complex() && self.has_odd_conjugations()
    }

    /// Whether eager's would have its negative bit set, as the imaginary part of a conjugate does.
    pub(crate) fn is_negated(&self) -> bool {
        self.lenses.contains(&Lens::Imaginary) && self.has_odd_conjugations()
    }

    pub(crate) fn viewed(&self, view: View, shape: Vec<Size>, strides: Vec<Size>) -> Tensor {
        let offset = match &view {
            View::Slice { dim, start, .. } => &self.offset + start * &self.strides[*dim],
            _ => self.offset.clone(),
        };
        Tensor { shape: shape.clone(), strides, offset, ..self.through(Lens::Move(ViewStep { view, shape })) }
    }

    /// Of a tensor that is its whole storage as one row.
    pub(crate) fn strided(&self, shape: Vec<Size>, strides: Vec<Size>, offset: Size) -> Tensor {
        let view = View::Strided { offset: offset.clone(), strides: strides.clone() };
        Tensor { offset, ..self.viewed(view, shape, strides) }
    }

    pub(crate) fn through(&self, lens: Lens) -> Tensor {
        let mut tensor = self.clone();
        match lens {
            Lens::Pairs => {
                tensor = Tensor { lenses: tensor.lenses, ..self.through(Lens::Real) };
                tensor.shape.push(2.into());
                tensor.strides.push(1.into());
            }
            Lens::FromPairs => {
                tensor.dtype = if self.dtype == DType::Float64 { DType::Complex128 } else { DType::Complex64 };
                tensor.shape.pop();
                tensor.strides = self.strides[..self.rank() - 1].iter().map(|stride| stride.floor_div(2)).collect();
                tensor.offset = self.offset.floor_div(2);
            }
            Lens::Real | Lens::Imaginary => {
                tensor.dtype = self.dtype.real();
                tensor.strides = self.strides.iter().map(|stride| stride * 2).collect();
                tensor.offset = &self.offset * 2 + i64::from(lens == Lens::Imaginary);
            }
            Lens::Bits(dtype) if dtype.bytes() == self.dtype.bytes() => tensor.dtype = dtype,
            Lens::Bits(dtype) => {
                let last = self.rank() - 1;
                let counts = tensor.strides[..last].iter_mut().chain([&mut tensor.shape[last], &mut tensor.offset]);
                counts.for_each(|count| *count = rescaled(count, self.dtype, dtype));
                tensor.dtype = dtype;
            }
            Lens::Move(_) | Lens::Conjugate | Lens::Detach(_) | Lens::Within(_) => {}
        }
        tensor.lenses.push(lens);
        tensor
    }

    /// Whether eager would see that the two overlap. It looks only at tensors without gaps.
    pub(crate) fn overlaps(&self, other: &Tensor) -> bool {
        let is_comparable = |tensor: &Tensor| strides::is_dense(&tensor.shape, &tensor.strides);
        if self.storage != other.storage || self.dtype != other.dtype || !is_comparable(self) || !is_comparable(other) {
            return false;
        }
        let end = |tensor: &Tensor| &tensor.offset + Size::product(&tensor.shape);
        let start = self.offset.larger(&other.offset);
        (end(self).smaller(end(other)) - start).typical() > 0
    }

    /// Whether they overlap, but not element for element.
    pub(crate) fn partly_overlaps(&self, other: &Tensor) -> bool {
        let placement = |tensor: &Tensor| (tensor.offset.clone(), Size::product(&tensor.shape), tensor.strides.clone());
        self.overlaps(other) && placement(self) != placement(other)
    }
}

impl<'g> Memory<'g> {
    pub(crate) fn new(builder: &'g Builder, copies_views: bool) -> Self {
        Memory {
            builder,
            storages: RefCell::default(),
            open_copies: RefCell::default(),
            tensors: Vec::new(),
            numbers: Vec::new(),
            copies_views,
        }
    }

    pub(crate) fn tensor(&self, id: TensorId) -> Tensor {
        self.tensors[id.0].clone()
    }

    pub(crate) fn number(&self, id: NumberId) -> Number<'g> {
        self.numbers[id.0].clone()
    }

    pub(crate) fn add_number(&mut self, number: Number<'g>) -> Arg {
        self.numbers.push(number);
        Arg::Number(NumberId(self.numbers.len() - 1), self.numbers[self.numbers.len() - 1].kind())
    }

    pub(crate) fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    pub(crate) fn replace_tensor(&mut self, id: TensorId, tensor: Tensor) {
        self.tensors[id.0] = tensor;
    }

    /// A tensor in a storage of its own, row-major unless it has `strides`.
    pub(crate) fn fresh(&self, value: Value<'g>, strides: Option<Vec<Size>>) -> Tensor {
        let strides = strides.unwrap_or_else(|| strides::contiguous(&value.shape()));
        let storage = self.storages.borrow().len();
        self.storages.borrow_mut().push(Storage {
            value,
            strides: strides.clone(),
            input: None,
            is_tracked: false,
            origin: None,
        });
        Tensor { storage, lenses: Vec::new(), dtype: value.dtype(), shape: value.shape(), strides, offset: Size::of(0) }
    }

    /// What `reshape` or `contiguous` gives. At typical sizes that is `view` if there is one, and else a copy with `strides`.
    pub(crate) fn view_or_copy(
        &self,
        source: &Tensor,
        sharing: Sharing,
        view: Option<Tensor>,
        (shape, strides): (Vec<Size>, Vec<Size>),
    ) -> Tensor {
        let is_static = source.shape.iter().chain(&source.strides).chain(&shape).all(|size| size.constant().is_some());
        let is_plain = source.strides == strides::contiguous(&source.shape)
            && view.is_some()
            && matches!(sharing, Sharing::Shape(_));
        let is_view = if is_static || is_plain { Size::of(view.is_some().into()) } else { sharing.holds_for(source) };
        let follows_open_strides = self.open_strides_of(source.storage).is_some();
        match view {
            Some(view) if sharing.always_holds_for(source) || (is_view.is(1) && !follows_open_strides) => view,
            view => {
                let strides = view.map_or(strides, |view| view.strides);
                let copy = self.fresh(self.read(source).reshape(&shape), Some(strides));
                let has_open_strides = matches!(sharing, Sharing::Shape(_));
                let open = OpenCopy { copy: copy.storage, source: source.clone(), is_view, has_open_strides };
                self.open_copies.borrow_mut().extend((!open.is_view.is(0) || follows_open_strides).then_some(open));
                copy
            }
        }
    }

    /// 1 at the sizes at which eager has other strides for a storage's tensors than they show, if there are any.
    fn open_strides_of(&self, storage: usize) -> Option<Size> {
        let open_copies = self.open_copies.borrow();
        open_copies.iter().find(|open| open.copy == storage && open.has_open_strides).map(|open| open.is_view.clone())
    }

    pub(crate) fn output(&self, id: TensorId) -> Output {
        let tensor = &self.tensors[id.0];
        let value = self.read(tensor);
        let input = self.storages.borrow()[tensor.storage].input;
        let owner = input.map_or(Owner::Model(id.0), |(input, _)| Owner::Input(input));
        Output { node: value.id, dtype: value.dtype(), owner }
    }

    pub(crate) fn dtypes(&self) -> Vec<DType> {
        self.tensors.iter().map(|tensor| tensor.dtype).collect()
    }

    pub(crate) fn add_fresh(&mut self, value: Value<'g>, strides: Option<Vec<Size>>) -> TensorId {
        self.add_tensor(self.fresh(value, strides))
    }

    pub(crate) fn add_input(&mut self, position: usize, input: &Input, layout: Layout) -> TensorId {
        let mut stored = input.shape.clone();
        if layout == Layout::Expanded {
            stored[0] = stored[0].smaller(1);
        }
        let value = self.builder.add(Primitive::Input(position), &[], input.dtype, stored);
        let base = Tensor { offset: layout.storage_offset().into(), ..self.fresh(value, Some(input.strides.clone())) };
        self.storages.get_mut()[base.storage].input = Some((position, value.id));
        self.add_tensor(match base.shape == input.shape {
            true => base,
            false => base.viewed(View::Expand, input.shape.clone(), input.strides.clone()),
        })
    }

    /// An input that is no more than its storage, as one row.
    pub(crate) fn add_storage(&mut self, position: usize, input: &Input) -> Tensor {
        let id = self.add_input(position, input, Layout::Contiguous);
        self.tensor(id)
    }

    /// The tensor's whole storage as one row, in eager's order.
    pub(crate) fn storage_of(&self, tensor: &Tensor) -> Result<Tensor, Fault> {
        let origin = self.storages.borrow()[tensor.storage].origin.clone();
        if let Some(view) = origin.filter(|view| strides::is_dense(&view.shape, &view.strides)) {
            let moves: Vec<Lens> = view.lenses.iter().filter(|lens| !lens.detaches()).cloned().collect();
            let whole = written(self.value_of(view.storage).detached(), &moves, self.value_of(tensor.storage));
            let strides = self.storages.borrow()[view.storage].strides.clone();
            let storage = self.fresh(whole, Some(strides)).storage;
            self.storages.borrow_mut()[storage].is_tracked = true;
            return self.storage_of(&Tensor { storage, ..tensor.clone() });
        }
        let Storage { value, strides, .. } = &self.storages.borrow()[tensor.storage];
        let (shape, moves_only) = (
            value.shape(),
            tensor.lenses.iter().all(|lens| matches!(lens, Lens::Move(_) | Lens::Detach(_) | Lens::Within(_))),
        );
        if !moves_only || !strides::is_dense(&shape, strides) {
            return Err(Fault::unsupported("the compiler cannot address the storage of a tensor that has gaps"));
        }
        let lenses = tensor.lenses.iter().filter(|lens| lens.detaches()).map(|_| Lens::detach()).collect();
        let whole = Tensor { lenses, offset: Size::of(0), ..tensor.clone() };
        let order = strides::slowest_first(strides);
        let ordered = order.iter().map(|&dim| shape[dim].clone()).collect();
        let row = vec![Size::product(&shape)];
        Ok(whole.viewed(View::Permute(order), ordered, Vec::new()).viewed(View::Reshape, row, vec![Size::of(1)]))
    }

    pub(crate) fn read(&self, tensor: &Tensor) -> Value<'g> {
        tensor.lenses.iter().fold(self.storages.borrow()[tensor.storage].value, |value, lens| match look(value, lens) {
            view if self.copies_views && matches!(lens, Lens::Move(_)) && view.id != value.id => view.copy(),
            seen => seen,
        })
    }

    /// Marks an input or constant as one whose gradient is wanted, and returns the value that it is taken of.
    pub(crate) fn track(&mut self, id: TensorId) -> Value<'g> {
        let tensor = self.tensor(id);
        // Each element of an expanded input has a gradient of its own.
        let value = tensor.lenses.iter().fold(self.storages.get_mut()[tensor.storage].value, look);
        if value.is_tracked() {
            return value;
        }
        let value = value.tracked();
        let origin = (!tensor.lenses.is_empty()).then_some(tensor);
        if let Some(view) = &origin {
            self.tensors[id.0] =
                Tensor { offset: view.offset.clone(), ..self.fresh(value, Some(view.strides.clone())) };
        }
        let storage = &mut self.storages.get_mut()[self.tensors[id.0].storage];
        *storage = Storage {
            value,
            strides: storage.strides.clone(),
            input: storage.input.map(|(input, _)| (input, value.id)),
            is_tracked: true,
            origin,
        };
        value
    }

    /// Whether autograd would refuse a write to it.
    pub(crate) fn is_leaf(&self, tensor: &Tensor) -> bool {
        self.storages.borrow()[tensor.storage].is_tracked && !tensor.lenses.iter().any(Lens::detaches)
    }

    /// `value` has the tensor's shape and dtype.
    pub(crate) fn write(&self, tensor: &Tensor, value: Value<'g>) {
        self.store(tensor.storage, written(self.value_of(tensor.storage), &tensor.lenses, value), None);
    }

    fn value_of(&self, storage: usize) -> Value<'g> {
        self.storages.borrow()[storage].value
    }

    /// Passes the value on to each storage that may be the same memory, but for the one that it came `from`.
    fn store(&self, storage: usize, value: Value<'g>, from: Option<usize>) {
        self.storages.borrow_mut()[storage].value = value;
        let open_copies = self.open_copies.borrow().clone();
        for OpenCopy { copy, source, is_view, .. } in open_copies {
            let (other, shared) = if copy == storage && from != Some(source.storage) {
                (source.storage, written(self.value_of(source.storage), &source.lenses, value.reshape(&source.shape)))
            } else if source.storage == storage && from != Some(copy) {
                (copy, self.read(&source).reshape(&self.value_of(copy).shape()))
            } else {
                continue;
            };
            if let Some(is_open) = self.open_strides_of(source.storage) {
                let problem =
                    "at these sizes the compiler cannot tell which tensors a write reaches, after two reshapes";
                self.builder.guard(Condition::Zero(is_open), || Fault::unsupported(problem));
            }
            self.store(other, shared.when(self.builder.size(&is_view).ne(0), self.value_of(other)), Some(storage));
        }
    }

    pub(crate) fn mutations(&self) -> Vec<(usize, NodeId)> {
        let changed = |storage: &Storage| {
            storage
                .input
                .filter(|&(_, on_entry)| on_entry != storage.value.id)
                .map(|(input, _)| (input, storage.value.id))
        };
        self.storages.borrow().iter().filter_map(changed).collect()
    }
}

fn look<'g>(value: Value<'g>, lens: &Lens) -> Value<'g> {
    match lens {
        Lens::Move(step) => value.view(step.view.clone(), &step.shape),
        Lens::Real => value.real(),
        Lens::Imaginary => value.imaginary(),
        Lens::Conjugate => value.conjugate(),
        Lens::Pairs => Value::stack(&[value.real(), value.imaginary()], value.rank()),
        Lens::FromPairs => value.select(value.rank() - 1, 0).complex(value.select(value.rank() - 1, 1)),
        Lens::Bits(dtype) => reinterpreted(value, *dtype),
        Lens::Within(mask) => value.differentiated_as(|| value.when(Value { id: *mask, ..value }, 0)),
        Lens::Detach(history) => match history.get() {
            Some(id) => value.differentiated_as(|| Value { id, ..value }),
            None => value.detached(),
        },
    }
}

/// `base` once `new` has been written through `lenses`.
fn written<'g>(base: Value<'g>, lenses: &[Lens], new: Value<'g>) -> Value<'g> {
    let moves = lenses.iter().map_while(|lens| if let Lens::Move(step) = lens { Some(step.clone()) } else { None });
    let moves: Vec<ViewStep> = moves.collect();
    let Some(lens) = lenses.get(moves.len()) else { return base.overwrite(&moves, new) };
    let old = base.through(&moves);
    let inner = written(look(old, lens), &lenses[moves.len() + 1..], new);
    let outer = match lens {
        Lens::Real => inner.complex(old.imaginary()),
        Lens::Imaginary => old.real().complex(inner),
        Lens::Conjugate => inner.conjugate(),
        Lens::Pairs => look(inner, &Lens::FromPairs),
        Lens::FromPairs => look(inner, &Lens::Pairs),
        // Autograd does not see this write from the other side.
        Lens::Detach(history) => {
            history.set(Some(inner.id));
            inner.differentiated_as(|| old)
        }
        Lens::Bits(_) | Lens::Move(_) | Lens::Within(_) => reinterpreted(inner, old.dtype()),
    };
    base.overwrite(&moves, outer)
}
