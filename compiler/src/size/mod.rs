//! Symbolic integers, for sizes, strides and the indices inside kernels.
//!
//! A `Size` is a polynomial in canonical form, so equal expressions usually compare equal. Each
//! variable carries its own bounds, so simplifying needs no context.

mod bounds;
mod division;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An integer that is fixed during a launch: a dynamic dim, or a value read back from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Symbol {
    pub id: usize,
    pub min: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Atom {
    Symbol(Symbol),
    /// A kernel's variable, by number, that lies in `0..extent`.
    Index(usize, Size),
    Apply(SizeOp, Size, Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum SizeOp {
    /// Rounds down.
    Div,
    /// Has the sign of the divisor.
    Mod,
    Min,
    Max,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Term {
    /// Sorted.
    pub factors: Vec<Atom>,
    pub coefficient: i64,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Size(Arc<[Term]>);

impl Size {
    fn from_terms(terms: impl IntoIterator<Item = Term>) -> Size {
        let mut sums: BTreeMap<Vec<Atom>, i64> = BTreeMap::new();
        for Term { factors, coefficient } in terms {
            let sum = sums.entry(factors).or_default();
            *sum = sum.wrapping_add(coefficient);
        }
        let terms = sums.into_iter().rev().map(|(factors, coefficient)| Term { factors, coefficient });
        Size(terms.filter(|term| term.coefficient != 0).collect())
    }

    fn atom(atom: Atom) -> Size {
        Size(Arc::new([Term { factors: vec![atom], coefficient: 1 }]))
    }

    pub(crate) fn of(value: i64) -> Size {
        Size::from_terms([Term { factors: Vec::new(), coefficient: value }])
    }

    pub(crate) fn index(variable: usize, extent: &Size) -> Size {
        if extent.is(1) { Size::of(0) } else { Size::atom(Atom::Index(variable, extent.clone())) }
    }

    pub(crate) fn product<'a>(sizes: impl IntoIterator<Item = &'a Size>) -> Size {
        sizes.into_iter().fold(Size::of(1), |product, size| product * size)
    }

    /// The sum of the products of pairs.
    pub(crate) fn dot(left: &[Size], right: &[Size]) -> Size {
        left.iter().zip(right).fold(Size::of(0), |sum, (a, b)| sum + a * b)
    }

    pub(crate) fn terms(&self) -> &[Term] {
        &self.0
    }

    pub(crate) fn constant(&self) -> Option<i64> {
        match self.terms() {
            [] => Some(0),
            [term] if term.factors.is_empty() => Some(term.coefficient),
            _ => None,
        }
    }

    pub(crate) fn is(&self, value: i64) -> bool {
        self.constant() == Some(value)
    }

    pub(crate) fn smaller(&self, other: impl Into<Size>) -> Size {
        self.extreme(SizeOp::Min, other.into())
    }

    pub(crate) fn larger(&self, other: impl Into<Size>) -> Size {
        self.extreme(SizeOp::Max, other.into())
    }

    fn extreme(&self, op: SizeOp, other: Size) -> Size {
        let wins = |a: &Size, b: &Size| {
            let covers = matches!(a.as_atom(), Some(Atom::Apply(inner, x, y)) if *inner == op && (x == b || y == b));
            covers || if op == SizeOp::Min { a.is_at_most(b) } else { b.is_at_most(a) }
        };
        match (wins(self, &other), wins(&other, self)) {
            (true, _) => self.clone(),
            (_, true) => other,
            _ => Size::atom(Atom::Apply(op, Ord::min(self, &other).clone(), Ord::max(self, &other).clone())),
        }
    }

    fn as_atom(&self) -> Option<&Atom> {
        match self.terms() {
            [Term { factors, coefficient: 1 }] if factors.len() == 1 => factors.first(),
            _ => None,
        }
    }

    fn apply(&self, op: SizeOp, other: Size) -> Size {
        match op {
            SizeOp::Div => self.floor_div(other),
            SizeOp::Mod => self.modulo(other),
            SizeOp::Min | SizeOp::Max => self.extreme(op, other),
        }
    }

    /// Rebuilds the polynomial from what `replace` makes of its outermost atoms.
    fn map_atoms(&self, mut replace: impl FnMut(&Atom) -> Size) -> Size {
        let term = |term: &Term| term.factors.iter().fold(Size::of(term.coefficient), |all, atom| all * replace(atom));
        self.terms().iter().map(term).fold(Size::of(0), |sum, term| sum + term)
    }

    /// Replaces symbols and indices, at any depth.
    pub(crate) fn substitute(&self, replace: &impl Fn(&Atom) -> Option<Size>) -> Size {
        self.map_atoms(|atom| match atom {
            Atom::Apply(op, a, b) => a.substitute(replace).apply(*op, b.substitute(replace)),
            leaf => replace(leaf).unwrap_or_else(|| Size::atom(leaf.clone())),
        })
    }

    /// Visits the symbols and indices that the value depends on.
    pub(crate) fn for_each_leaf(&self, visit: &mut impl FnMut(&Atom)) {
        for atom in self.terms().iter().flat_map(|term| &term.factors) {
            match atom {
                Atom::Apply(_, a, b) => [a, b].into_iter().for_each(|operand| operand.for_each_leaf(visit)),
                leaf => visit(leaf),
            }
        }
    }

    /// How many times variables occur: a measure of the cost of computing it.
    pub(crate) fn complexity(&self) -> usize {
        let mut leaves = 0;
        self.for_each_leaf(&mut |_| leaves += 1);
        leaves
    }

    pub(crate) fn symbols(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        self.for_each_leaf(&mut |leaf| {
            symbols.extend(if let Atom::Symbol(symbol) = leaf { Some(*symbol) } else { None })
        });
        symbols
    }

    /// Whether it depends on an index whose variable `is_wanted`.
    pub(crate) fn mentions(&self, is_wanted: impl Fn(usize) -> bool) -> bool {
        let mut found = false;
        self.for_each_leaf(&mut |leaf| found |= matches!(leaf, Atom::Index(variable, _) if is_wanted(*variable)));
        found
    }

    /// What a step of one in an index adds, if that depends on no index.
    pub(crate) fn stride_of(&self, variable: usize) -> Option<Size> {
        let mut stride = Vec::new();
        for term in self.terms().iter().filter(|term| Size(Arc::new([(*term).clone()])).mentions(|v| v == variable)) {
            let mut rest = term.clone();
            rest.factors
                .remove(rest.factors.iter().position(|atom| matches!(atom, Atom::Index(v, _) if *v == variable))?);
            stride.push(rest);
        }
        Some(Size::from_terms(stride)).filter(|stride| !stride.mentions(|_| true))
    }

    /// The value when each symbol is `value_of` it. `None` on overflow, or if one is unbound.
    pub(crate) fn evaluate(&self, value_of: &impl Fn(Symbol) -> Option<i64>) -> Option<i64> {
        let atom = |atom: &Atom| match atom {
            Atom::Symbol(symbol) => value_of(*symbol),
            Atom::Index(..) => None,
            Atom::Apply(op, a, b) => Some(op.evaluate(a.evaluate(value_of)?, b.evaluate(value_of)?)),
        };
        self.terms().iter().try_fold(0_i64, |sum, term| {
            sum.checked_add(
                term.factors.iter().try_fold(term.coefficient, |all, factor| all.checked_mul(atom(factor)?))?,
            )
        })
    }

    /// The value at sizes that are unlikely to be special, for choices that are right either way.
    pub(crate) fn typical(&self) -> i64 {
        let value_of = |symbol: Symbol| Some((1009 + 2 * symbol.id as i64).clamp(symbol.min, symbol.max));
        self.evaluate(&value_of).unwrap_or(i64::MAX)
    }

    /// Prints as a sum of products, leaving the atoms to `atom`.
    pub(crate) fn print(&self, atom: &impl Fn(&Atom) -> String) -> String {
        let mut text = String::new();
        for term in self.terms() {
            let magnitude = term.coefficient.unsigned_abs();
            let mut parts: Vec<String> = term.factors.iter().map(atom).collect();
            if magnitude != 1 || parts.is_empty() {
                parts.push(magnitude.to_string());
            }
            text += match (text.is_empty(), term.coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &parts.join("*");
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }
}

impl SizeOp {
    /// Dividing by zero gives zero: it happens only in the index arithmetic of empty tensors, or behind a guard.
    fn evaluate(self, a: i64, b: i64) -> i64 {
        let floored = || a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0));
        match self {
            SizeOp::Div | SizeOp::Mod if b == 0 => 0,
            SizeOp::Div => floored(),
            SizeOp::Mod => a.wrapping_sub(floored().wrapping_mul(b)),
            SizeOp::Min => a.min(b),
            SizeOp::Max => a.max(b),
        }
    }
}

impl From<Symbol> for Size {
    fn from(symbol: Symbol) -> Size {
        if symbol.min == symbol.max { Size::of(symbol.min) } else { Size::atom(Atom::Symbol(symbol)) }
    }
}

impl From<&Size> for Size {
    fn from(size: &Size) -> Size {
        size.clone()
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Size {
            fn from(value: $integer) -> Size {
                Size::of(value as i64)
            }
        }
    )*};
}
from_integers!(u8, i32, i64, usize);

fn sum(a: &Size, b: &Size) -> Size {
    Size::from_terms(a.terms().iter().chain(b.terms()).cloned())
}

fn difference(a: &Size, b: &Size) -> Size {
    sum(a, &-b)
}

fn product(a: &Size, b: &Size) -> Size {
    let pairs = a.terms().iter().flat_map(|x| b.terms().iter().map(move |y| (x, y)));
    Size::from_terms(pairs.map(|(x, y)| {
        let mut factors = [&x.factors[..], &y.factors].concat();
        factors.sort();
        Term { factors, coefficient: x.coefficient.wrapping_mul(y.coefficient) }
    }))
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident),*) => {$(
        impl<T: Into<Size>> $operator<T> for Size {
            type Output = Size;

            fn $method(self, other: T) -> Size {
                $function(&self, &other.into())
            }
        }

        impl<T: Into<Size>> $operator<T> for &Size {
            type Output = Size;

            fn $method(self, other: T) -> Size {
                $function(self, &other.into())
            }
        }
    )*};
}
operators!(Add add sum, Sub sub difference, Mul mul product);

impl Neg for &Size {
    type Output = Size;

    fn neg(self) -> Size {
        product(self, &Size::of(-1))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(&|atom| match atom {
            Atom::Symbol(symbol) => format!("s{}", symbol.id),
            Atom::Index(variable, _) => format!("i{variable}"),
            Atom::Apply(op, a, b) => format!("{}({a}, {b})", format!("{op:?}").to_lowercase()),
        }))
    }
}

impl fmt::Debug for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests;
