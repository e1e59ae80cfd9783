//! What an entry can say of an operator.

use tch::Tensor;

use super::{Accuracy, Formula, Scale, Terms};
use crate::choice::{Openness, Point};
use crate::values::Arguments;

pub(crate) type Condition = fn(Arguments) -> bool;

/// The rule of `mutate` under which a wrong formula is seeded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    /// Right on paper, but it cancels, overflows or is only an approximation.
    Unstable,
    /// It rounds the other way, or lets the other side of a tie win.
    Misrounded,
    /// It computes something else that looks alike.
    Mistaken,
}

/// How to make an operator take its terms in the opposite order: the dims to flip in the operand at each position, and
/// then in the first result.
pub(crate) struct Reversal {
    pub operands: Vec<(usize, Vec<i64>)>,
    pub result: Vec<i64>,
}

/// Sums of products, for which hardware has units of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Matrices,
    Convolution,
}

/// A parameter that, if it is left open, is a multiple of the epsilon of the first operand's arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Epsilon {
    pub parameter: &'static str,
    pub times: fn(Arguments) -> f64,
}

pub(crate) struct Entry {
    /// The operators that it describes, without the mark of an in-place form.
    pub names: &'static str,
    /// Operators that ATen defines as little more than a call of those.
    pub wrappers: &'static str,
    pub condition: Option<Condition>,
    pub accuracy: Accuracy,
    /// Those that a right device may use.
    pub formulas: Vec<Formula>,
    pub wrong: Vec<(Flaw, Formula)>,
    /// The right result, where PyTorch's own kernel misses it.
    pub mended: Option<Formula>,
    backward: Option<Box<Entry>>,
    /// Whether autograd differentiates the formula, in place of PyTorch's definition.
    pub is_differentiated_as_written: bool,
    /// Whether its kernel takes no float64, so that replays evaluate and differentiate its formula in its place.
    pub lacks_float64: bool,
    /// Whether PyTorch rounds to a half type on the way: between the steps of a formula, or after each atomic update.
    pub is_staged: bool,
    /// Whether it is correctly rounded in this call, so that a result that needs no rounding is exact.
    pub is_correctly_rounded: Condition,
    /// Whether PyTorch never rounds a Python number to a half operand's dtype.
    pub keeps_numbers_wide: bool,
    pub gives_whole_numbers: bool,
    /// Whether its operands may cancel to exactly zero.
    pub cancels: bool,
    pub epsilon: Option<Epsilon>,
    /// A parameter whose floats are counts or flags, and so are never disturbed.
    pub exact_parameter: Option<&'static str>,
    /// Whether each element of a matrix may be as far off as its largest, as under rotations and reflections.
    pub mixes_elements: bool,
    /// An absolute error of a stable operator's result.
    pub normwise_error: Option<fn(&Scale) -> Tensor>,
    /// Whether it may weigh an element with 0, as `a + (b - a) * t` does. That makes NaN of an infinity, in both parts of a complex number.
    pub blends: bool,
    /// The sign that turns its elements into keys of which the greatest win, if those share its gradient.
    pub shares_gradient_by: Option<f64>,
    pub openness: Option<Openness>,
    /// What it tests its operands for equality with.
    pub point: Option<Point>,
    pub reversal: Option<fn(Arguments) -> Reversal>,
    pub product: Option<Product>,
    /// For a maximum or minimum: the numbers that lose to all others. A device that drops NaN takes it for one of them.
    pub losers: &'static [f64],
    /// Whether it moves all elements to their ranks.
    pub sorts: bool,
    /// Whether each element of its result is one of its operands'. A zero then has a sign that they have.
    pub only_selects: bool,
    /// Whether its first result has orthonormal columns, of which those past the operand's rank are otherwise open.
    pub gives_a_basis: bool,
}

pub(super) fn elementary(ulps: f64, names: &'static str) -> Entry {
    Entry::new(Accuracy::Elementary(ulps), names)
}

pub(super) fn sum(terms: Terms, names: &'static str) -> Entry {
    Entry::new(Accuracy::Sum(terms), names)
}

pub(super) fn stable(terms: Terms, names: &'static str) -> Entry {
    Entry::new(Accuracy::Stable(terms), names)
}

pub(super) fn composite(names: &'static str) -> Entry {
    Entry::new(Accuracy::Composite, names)
}

/// For kernels that do all their work by calling other operators.
pub(super) fn calling_others(names: &'static str) -> Entry {
    Entry::new(Accuracy::Inherited, names)
}

impl Flaw {
    pub(crate) fn rule(self) -> &'static str {
        match self {
            Flaw::Unstable => "unstable-formula",
            Flaw::Misrounded => "wrong-rounding",
            Flaw::Mistaken => "wrong-formula",
        }
    }
}

impl Product {
    /// In a declaration, this name stands for all operators of the kind.
    pub(crate) fn family(self) -> &'static str {
        match self {
            Product::Matrices => "matmul",
            Product::Convolution => "convolution",
        }
    }
}

impl Reversal {
    /// The dims that a call names, or else all.
    fn reduced_dims(call: Arguments) -> Vec<i64> {
        let named = call.dims();
        if named.is_empty() { (0..call.tensor_at(0).map_or(0, Tensor::dim) as i64).collect() } else { named }
    }

    pub(super) fn of_reduction(call: Arguments) -> Reversal {
        Reversal { operands: vec![(0, Reversal::reduced_dims(call))], result: Vec::new() }
    }

    /// For an operator that gives a result for each element of the rows that it sums.
    pub(super) fn of_rows(call: Arguments) -> Reversal {
        Reversal { result: Reversal::reduced_dims(call), ..Reversal::of_reduction(call) }
    }

    /// For products of the rows of the first two operands.
    pub(super) fn of_inner_products(_: Arguments) -> Reversal {
        Reversal { operands: vec![(0, vec![-1]), (1, vec![-1])], result: Vec::new() }
    }
}

impl Entry {
    /// Each formula needs a full set of replays.
    pub(crate) const MOST_FORMULAS: usize = 2;

    pub(super) fn new(accuracy: Accuracy, names: &'static str) -> Entry {
        Entry {
            names,
            wrappers: "",
            condition: None,
            accuracy,
            formulas: Vec::new(),
            wrong: Vec::new(),
            mended: None,
            backward: None,
            is_differentiated_as_written: false,
            lacks_float64: false,
            is_staged: false,
            is_correctly_rounded: |_| false,
            keeps_numbers_wide: false,
            gives_whole_numbers: false,
            cancels: false,
            epsilon: None,
            mixes_elements: false,
            exact_parameter: None,
            normwise_error: None,
            blends: false,
            shares_gradient_by: None,
            openness: None,
            point: None,
            reversal: None,
            product: None,
            losers: &[],
            sorts: false,
            only_selects: false,
            gives_a_basis: false,
        }
    }

    pub(super) fn all_names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split_whitespace().chain(self.wrappers.split_whitespace())
    }

    pub(super) fn with_its_backward(mut self) -> impl Iterator<Item = Entry> {
        let backward = self.backward.take().map(|backward| *backward);
        [self].into_iter().chain(backward)
    }

    /// Its formula of this number, or else its first.
    pub(crate) fn formula_numbered(&self, number: usize) -> &Formula {
        self.formulas.get(number).unwrap_or(&self.formulas[0])
    }

    pub(super) fn wrapped_by(self, wrappers: &'static str) -> Entry {
        Entry { wrappers, ..self }
    }

    pub(super) fn when(self, condition: Condition) -> Entry {
        Entry { condition: Some(condition), ..self }
    }

    pub(super) fn formula(mut self, text: &str) -> Entry {
        self.formulas.push(Formula::new(text));
        self
    }

    pub(super) fn wrong(mut self, flaw: Flaw, text: &str) -> Entry {
        self.wrong.push((flaw, Formula::new(text)));
        self
    }

    pub(super) fn mended(self, text: &str) -> Entry {
        Entry { mended: Some(Formula::new(text)), ..self }
    }

    /// The kernel that PyTorch has for its gradient.
    pub(super) fn backward(self, backward: Entry) -> Entry {
        Entry { backward: Some(Box::new(backward)), ..self }
    }

    pub(super) fn differentiated_as_written(self) -> Entry {
        Entry { is_differentiated_as_written: true, ..self }
    }

    pub(super) fn lacking_float64(self) -> Entry {
        Entry { lacks_float64: true, ..self }
    }

    pub(super) fn staged(self) -> Entry {
        Entry { is_staged: true, ..self }
    }

    pub(super) fn correctly_rounded(self) -> Entry {
        self.correctly_rounded_when(|_| true)
    }

    pub(super) fn correctly_rounded_when(self, is_correctly_rounded: Condition) -> Entry {
        Entry { is_correctly_rounded, ..self }
    }

    pub(super) fn keeping_numbers_wide(self) -> Entry {
        Entry { keeps_numbers_wide: true, ..self }
    }

    pub(super) fn cancelling(self) -> Entry {
        Entry { cancels: true, ..self }
    }

    pub(super) fn giving_whole_numbers(self) -> Entry {
        Entry { gives_whole_numbers: true, ..self }
    }

    pub(super) fn with_epsilon(self, parameter: &'static str, times: fn(Arguments) -> f64) -> Entry {
        Entry { epsilon: Some(Epsilon { parameter, times }), ..self }
    }

    pub(super) fn exact_in(self, parameter: &'static str) -> Entry {
        Entry { exact_parameter: Some(parameter), ..self }
    }

    pub(super) fn mixing_elements(self) -> Entry {
        Entry { mixes_elements: true, ..self }
    }

    pub(super) fn normwise(self, error: fn(&Scale) -> Tensor) -> Entry {
        Entry { normwise_error: Some(error), ..self }
    }

    pub(super) fn blending(self) -> Entry {
        Entry { blends: true, ..self }
    }

    pub(super) fn sharing_gradient_by(self, sign: f64) -> Entry {
        Entry { shares_gradient_by: Some(sign), ..self }
    }

    pub(super) fn leaving_open(self, openness: Openness) -> Entry {
        Entry { openness: Some(openness), ..self }
    }

    pub(super) fn testing_for(self, point: Point) -> Entry {
        Entry { point: Some(point), ..self }
    }

    pub(super) fn of_products(self, product: Product) -> Entry {
        Entry { product: Some(product), ..self }
    }

    pub(super) fn won_against(self, losers: &'static [f64]) -> Entry {
        Entry { losers, ..self }
    }

    pub(super) fn sorting(self) -> Entry {
        Entry { sorts: true, ..self }
    }

    pub(super) fn only_selecting(self) -> Entry {
        Entry { only_selects: true, ..self }
    }

    pub(super) fn giving_a_basis(self) -> Entry {
        Entry { gives_a_basis: true, ..self }
    }

    pub(super) fn reversed_as(self, reversal: fn(Arguments) -> Reversal) -> Entry {
        Entry { reversal: Some(reversal), ..self }
    }
}
