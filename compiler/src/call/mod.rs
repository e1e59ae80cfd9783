//! One ATen call, as an operator's lowering sees it. Arguments go by their names in the signature.

mod memory;
mod number;
mod open_copy;
pub(crate) mod promotion;
pub(crate) mod strides;
mod widths;

pub(crate) use memory::{Lens, Memory, Tensor};
pub(crate) use number::Number;
pub(crate) use open_copy::Sharing;
use promotion::Class;
use tensorcert_program::{Arg, DType, Fault, Kind, MemoryFormat, Operator, Scalar};

use crate::graph::{Builder, Value, View};
use crate::size::Size;

pub(crate) struct Call<'a, 'g> {
    /// The pure form's, also for an in-place call.
    pub name: &'static str,
    pub overload: &'static str,
    pub builder: &'g Builder,
    operator: &'static Operator,
    args: &'a [Arg],
    memory: &'a Memory<'g>,
}

pub(crate) enum Output<'g> {
    /// A new tensor, with eager's strides for it if it is not row-major.
    Fresh(Value<'g>, Option<Vec<Size>>),
    View(Tensor),
    Number(Number<'g>),
    /// One result that is a list.
    List(Vec<Output<'g>>),
    Several(Vec<Output<'g>>),
    /// A result that was not asked for.
    Nothing,
}

/// `None` if the operator belongs to another family.
pub(crate) type Lowered<T> = Result<Option<T>, Fault>;

impl<'g> From<Value<'g>> for Output<'g> {
    fn from(value: Value<'g>) -> Self {
        Output::Fresh(value, None)
    }
}

impl From<Tensor> for Output<'_> {
    fn from(tensor: Tensor) -> Self {
        Output::View(tensor)
    }
}

impl<'g, const N: usize> From<[Value<'g>; N]> for Output<'g> {
    fn from(values: [Value<'g>; N]) -> Self {
        Output::Several(values.map(Output::from).into())
    }
}

impl<'g, T: Into<Output<'g>>> FromIterator<T> for Output<'g> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Output::List(items.into_iter().map(Into::into).collect())
    }
}

/// Refuses what eager refuses.
pub(crate) fn require(holds: bool, problem: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::invalid(problem)) }
}

/// Counts a negative dim from the end. A 0-d tensor accepts 0 and -1.
pub(crate) fn wrap_dim(dim: i64, rank: usize) -> Result<usize, Fault> {
    let rank = rank.max(1) as i64;
    require((-rank..rank).contains(&dim), &format!("dimension {dim} is out of range for {rank} dimensions"))?;
    Ok(dim.rem_euclid(rank) as usize)
}

impl<'a, 'g> Call<'a, 'g> {
    pub(crate) fn new(operator: &'static Operator, args: &'a [Arg], memory: &'a Memory<'g>) -> Self {
        Call {
            name: operator.pure_name(),
            overload: operator.overload,
            builder: memory.builder,
            operator,
            args,
            memory,
        }
    }

    /// `None` too where the overload has no such parameter.
    fn arg(&self, name: &str) -> &Arg {
        self.operator.position(name).map_or(&Arg::None, |position| &self.args[position])
    }

    fn items(&self, name: &str) -> &[Arg] {
        match self.arg(name) {
            Arg::List(items) => items,
            Arg::None => &[],
            single => std::slice::from_ref(single),
        }
    }

    /// The name of the parameter at this position.
    pub(crate) fn param(&self, position: usize) -> &'static str {
        self.operator.params.get(position).map_or("", |param| param.name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        *self.arg(name) != Arg::None
    }

    pub(crate) fn is_tensor(&self, name: &str) -> bool {
        matches!(self.arg(name), Arg::Tensor(_))
    }

    pub(crate) fn unsupported<T>(&self, what: &str) -> Result<T, Fault> {
        Err(Fault::unsupported(format!("the compiler has not learnt `{}` {what}", self.operator)))
    }

    /// Refuses the dtypes for which eager has no kernel.
    pub(crate) fn require_dtype(&self, dtype: DType, is_implemented: bool) -> Result<(), Fault> {
        require(is_implemented, &format!("`{}` is not implemented for {dtype}", self.name))
    }

    fn as_number(&self, arg: &Arg) -> Number<'g> {
        match arg {
            Arg::Number(number, _) => self.memory.number(*number),
            Arg::Literal(value) => Number::Known(*value),
            Arg::Tensor(tensor) => Number::of_element(self.read(&self.memory.tensor(*tensor))),
            other => panic!("`{}` has {other} for a number", self.operator),
        }
    }

    fn as_tensor(&self, arg: &Arg) -> Tensor {
        let Arg::Tensor(tensor) = arg else {
            let number = self.as_number(arg);
            return self.fresh(number.value(self.builder, number.kind().default_dtype()));
        };
        self.memory.tensor(*tensor)
    }

    pub(crate) fn tensor(&self, name: &str) -> Tensor {
        self.as_tensor(self.arg(name))
    }

    pub(crate) fn tensors(&self, name: &str) -> Vec<Tensor> {
        self.items(name).iter().map(|item| self.as_tensor(item)).collect()
    }

    /// The tensors among all arguments that are read.
    pub(crate) fn operands(&self) -> Vec<Tensor> {
        let read =
            self.operator.params.iter().zip(self.args).filter(|(param, _)| !(param.keyword_only && param.mutated));
        read.flat_map(|(_, arg)| arg.tensors()).map(|id| self.memory.tensor(id)).collect()
    }

    /// A result whose dims lie in memory in the order of its operands', as an elementwise one's do.
    pub(crate) fn in_operand_order(&self, value: Value<'g>) -> Output<'g> {
        Output::Fresh(value, Some(strides::following(&value.shape(), &self.operands())))
    }

    /// A result that is channels-last if the first argument is.
    pub(crate) fn in_input_format(&self, value: Value<'g>) -> Output<'g> {
        let is_channels_last = strides::is_channels_last(&self.tensor(self.param(0)));
        Output::Fresh(value, is_channels_last.then(|| strides::channels_last(&value.shape())))
    }

    pub(crate) fn fresh(&self, value: Value<'g>) -> Tensor {
        self.memory.fresh(value, None)
    }

    /// `x` in another shape, as a view where eager gives one.
    pub(crate) fn reshaped(&self, x: &Tensor, shape: Vec<Size>) -> Tensor {
        let view = strides::reshaped(x, &shape).map(|strides| x.viewed(View::Reshape, shape.clone(), strides));
        let strides = strides::contiguous(&shape);
        self.memory.view_or_copy(x, Sharing::Shape(shape.clone()), view, (shape, strides))
    }

    /// `x` itself where it has these strides, and else a copy that has them.
    pub(crate) fn with_strides(&self, x: &Tensor, strides: Vec<Size>) -> Tensor {
        let view = strides::agree(&x.shape, &x.strides, &strides).then(|| x.clone());
        self.memory.view_or_copy(x, Sharing::Strides(strides.clone()), view, (x.shape.clone(), strides))
    }

    pub(crate) fn storage_of(&self, tensor: &Tensor) -> Result<Tensor, Fault> {
        self.memory.storage_of(tensor)
    }

    pub(crate) fn read(&self, tensor: &Tensor) -> Value<'g> {
        self.memory.read(tensor)
    }

    /// Changes a tensor besides giving a result. `value` has as many elements.
    pub(crate) fn write(&self, tensor: &Tensor, value: Value<'g>) {
        self.memory.write(tensor, value.reshape(&tensor.shape).cast(tensor.dtype));
    }

    pub(crate) fn value(&self, name: &str) -> Value<'g> {
        self.read(&self.tensor(name))
    }

    /// The first argument, whatever it is called.
    pub(crate) fn input(&self) -> Value<'g> {
        self.value(self.param(0))
    }

    pub(crate) fn optional(&self, name: &str) -> Option<Value<'g>> {
        self.has(name).then(|| self.value(name))
    }

    pub(crate) fn values(&self, name: &str) -> Vec<Value<'g>> {
        self.optional_values(name).into_iter().flatten().collect()
    }

    pub(crate) fn optional_values(&self, name: &str) -> Vec<Option<Value<'g>>> {
        self.items(name).iter().map(|item| (*item != Arg::None).then(|| self.read(&self.as_tensor(item)))).collect()
    }

    /// The dtype that those of these arguments that are given promote to.
    pub(crate) fn result_type(&self, names: &[&str]) -> DType {
        let operand = |name: &&str| match self.arg(name) {
            Arg::Tensor(tensor) => {
                let tensor = self.memory.tensor(*tensor);
                (if tensor.rank() == 0 { Class::ZeroDim } else { Class::Tensor }, tensor.dtype)
            }
            number => (Class::Number, self.as_number(number).kind().default_dtype()),
        };
        promotion::result_type(&names.iter().filter(|name| self.has(name)).map(operand).collect::<Vec<_>>())
    }

    /// The dtype that all tensors among the arguments promote to, if there are any.
    pub(crate) fn promoted(&self) -> Option<DType> {
        let classed = |tensor: &Tensor| (if tensor.rank() == 0 { Class::ZeroDim } else { Class::Tensor }, tensor.dtype);
        let operands: Vec<_> = self.operands().iter().map(classed).collect();
        (!operands.is_empty()).then(|| promotion::result_type(&operands))
    }

    /// A tensor or number, converted to `dtype`.
    pub(crate) fn converted(&self, name: &str, dtype: DType) -> Value<'g> {
        if self.is_tensor(name) { self.value(name).cast(dtype) } else { self.number(name).value(self.builder, dtype) }
    }

    /// A tensor or number, ready for arithmetic whose result is `dtype`. A lone number is not rounded to a half type.
    pub(crate) fn operand(&self, name: &str, dtype: DType) -> Value<'g> {
        match self.is_tensor(name) && self.tensor(name).rank() > 0 {
            true => self.converted(name, dtype).widened(),
            false => self.converted(name, promotion::computed_in(dtype)),
        }
    }

    /// A number to store in `dtype`, which eager refuses if it does not fit.
    pub(crate) fn element(&self, name: &str, dtype: DType) -> Result<Value<'g>, Fault> {
        match (!self.is_tensor(name)).then(|| self.number(name)) {
            Some(Number::Known(value)) => value.require_fit(dtype)?,
            Some(number) if number.kind().default_dtype() > dtype && dtype.kind() == Kind::Int => {
                let (min, max) = dtype.integer_range().expect("an integer dtype");
                let value = number.value(self.builder, DType::Float64);
                let min = if dtype == DType::UInt8 && number.kind() == Kind::Int { -max } else { min };
                (value.ge(min) & value.le(max)).assert(&format!("a number overflows {dtype}"));
            }
            _ => {}
        }
        Ok(self.converted(name, dtype))
    }

    /// The number that fills a tensor of `shape`. In a lone element, eager lets it overflow a half type.
    pub(crate) fn filling(&self, name: &str, dtype: DType, shape: &[Size]) -> Result<Value<'g>, Fault> {
        if dtype.is_half() && Size::product(shape).is(1) {
            Ok(self.converted(name, dtype))
        } else {
            self.element(name, dtype)
        }
    }

    pub(crate) fn number(&self, name: &str) -> Number<'g> {
        self.as_number(self.arg(name))
    }

    pub(crate) fn numbers(&self, name: &str) -> Vec<Number<'g>> {
        self.items(name).iter().map(|item| self.as_number(item)).collect()
    }

    fn known(&self, name: &str, number: &Number) -> Result<Scalar, Fault> {
        number.known().map_or_else(|| self.unsupported(&format!("with a `{name}` that is known only at run time")), Ok)
    }

    pub(crate) fn scalar(&self, name: &str) -> Result<Scalar, Fault> {
        self.known(name, &self.number(name))
    }

    pub(crate) fn float(&self, name: &str) -> Result<f64, Fault> {
        self.scalar(name).map(Scalar::real)
    }

    pub(crate) fn int(&self, name: &str) -> Result<i64, Fault> {
        self.scalar(name).map(|value| value.integer().unwrap_or(value.real() as i64))
    }

    pub(crate) fn ints(&self, name: &str) -> Result<Vec<i64>, Fault> {
        self.numbers(name).iter().map(|number| Ok(self.known(name, number)?.integer().unwrap_or(0))).collect()
    }

    pub(crate) fn floats(&self, name: &str) -> Result<Vec<f64>, Fault> {
        self.numbers(name).iter().map(|number| Ok(self.known(name, number)?.real())).collect()
    }

    /// An argument with a value of at least `least` for each spatial dim.
    pub(crate) fn per_axis(&self, name: &str, spatial: usize, least: i64) -> Result<Vec<i64>, Fault> {
        let given = if self.has(name) && self.text(name).is_none() { self.ints(name)? } else { vec![0] };
        let values = if given.len() == 1 { given.repeat(spatial) } else { given };
        let is_valid = values.len() == spatial && values.iter().all(|value| (least..=i32::MAX.into()).contains(value));
        require(is_valid, &format!("{name} needs {spatial} values of at least {least}")).map(|()| values)
    }

    /// Those of a backward operator's results that its `output_mask` asks for.
    pub(crate) fn masked(&self, results: [Value<'g>; 3]) -> Result<Output<'g>, Fault> {
        let wanted = self.floats("output_mask")?;
        require(wanted.len() == results.len(), "output_mask needs three values")?;
        let result = |(value, wanted): (Value<'g>, f64)| if wanted == 0.0 { Output::Nothing } else { value.into() };
        Ok(Output::Several(results.into_iter().zip(wanted).map(result).collect()))
    }

    /// False where the overload has no such parameter.
    pub(crate) fn flag(&self, name: &str) -> Result<bool, Fault> {
        Ok(self.has(name) && self.scalar(name)?.is_nonzero())
    }

    pub(crate) fn size(&self, name: &str) -> Size {
        self.number(name).size()
    }

    pub(crate) fn sizes(&self, name: &str) -> Vec<Size> {
        self.numbers(name).iter().map(Number::size).collect()
    }

    /// Sizes that must not be negative.
    pub(crate) fn shape(&self, name: &str) -> Vec<Size> {
        let shape = self.sizes(name);
        shape.iter().for_each(|size| self.builder.require_at_most(0, size, "a size must not be negative"));
        shape
    }

    pub(crate) fn dim(&self, name: &str, rank: usize) -> Result<usize, Fault> {
        wrap_dim(self.int(name)?, rank)
    }

    /// Distinct dims, in the order given.
    pub(crate) fn dims(&self, name: &str, rank: usize) -> Result<Vec<usize>, Fault> {
        let dims: Vec<usize> = self.ints(name)?.into_iter().map(|dim| wrap_dim(dim, rank)).collect::<Result<_, _>>()?;
        require((1..dims.len()).all(|at| !dims[..at].contains(&dims[at])), "a dim appears multiple times")?;
        Ok(dims)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        if let Arg::Text(text) = self.arg(name) { Some(text) } else { None }
    }

    pub(crate) fn dtype(&self) -> Option<DType> {
        self.dtype_named("dtype")
    }

    pub(crate) fn dtype_named(&self, name: &str) -> Option<DType> {
        if let Arg::DType(dtype) = self.arg(name) { Some(*dtype) } else { None }
    }

    /// The dtype that the call names, else that of its `out=` tensor.
    pub(crate) fn wanted_dtype(&self) -> Option<DType> {
        self.dtype().or(self.has("out").then(|| self.tensor("out").dtype))
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.operator.name != self.name
    }

    /// `None` stands for "preserve".
    pub(crate) fn memory_format(&self) -> Option<MemoryFormat> {
        match self.arg("memory_format") {
            Arg::MemoryFormat(format) if *format != MemoryFormat::Preserve => Some(*format),
            _ => None,
        }
    }
}
