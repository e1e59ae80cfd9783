//! Fills a template's blanks, with variables that the model has or with new tensors.

use std::collections::HashMap;

use tensorcert_program::{DType, Layout, Piece};

use super::{Variable, Writer};
use crate::draft::Tensor;

/// What the blanks of one line share.
pub(super) struct Blanks {
    pub x: Variable,
    /// Eager does not define a write whose operand lies in the same memory.
    pub writes: bool,
    dim: usize,
    /// Of a matrix or a filter.
    outputs: usize,
    /// An index stands for the same tensor throughout its line.
    indices: HashMap<char, Piece>,
}

fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(from, to)| from == to || *from == 1)
}

impl Writer<'_> {
    pub(super) fn blanks(&mut self, x: Variable, writes: bool) -> Blanks {
        let (dim, outputs) = (self.chance.below(x.sizes.len().max(1)), self.chance.pick(&self.sizes.clone()));
        Blanks { x, writes, dim, outputs, indices: HashMap::new() }
    }

    /// `keys` say how it is drawn, if not as the dtype usually is.
    pub(super) fn new_tensor(
        &mut self,
        sizes: &[usize],
        dtype: DType,
        keys: &str,
        constant_percent: usize,
    ) -> Variable {
        let shape = self.draft.extents(sizes);
        let is_constant = self.chance.percent(constant_percent) && shape.iter().all(|extent| extent.terms.is_empty());
        let name = format!("{}{}", if is_constant { "w" } else { "x" }, self.draft.tensors.len());
        let is_special = keys.is_empty() && dtype.is_float() && !self.has_gradients && self.chance.percent(3);
        let mut tensor = Tensor::drawn(name.clone(), shape, dtype, if is_special { "fill: specials" } else { keys });
        let (_, layout) = self.chance.pick(&Layout::NAMES);
        let repeats_by_accident = layout == Layout::Expanded && !keys.is_empty();
        if !is_constant && sizes.len() >= layout.minimum_rank() && !repeats_by_accident && self.chance.percent(40) {
            tensor.layout = layout;
        }
        (tensor.is_constant, tensor.needs_gradient) =
            (is_constant, self.has_gradients && dtype.is_float() && self.chance.percent(70));
        let is_writable =
            !is_constant && !tensor.needs_gradient && tensor.layout != Layout::Expanded && keys.is_empty();
        self.draft.tensors.push(tensor);
        Variable { memory: name.clone(), name, dtype, sizes: sizes.to_vec(), is_finite: !is_special, is_writable }
    }

    /// A variable that fits, or now and then a new tensor.
    fn operand(
        &mut self,
        blanks: &Blanks,
        fits: impl Fn(&Variable) -> bool,
        dtype: DType,
        may_broadcast: bool,
    ) -> Piece {
        let is_apart = |other: &Variable| !blanks.writes || other.memory != blanks.x.memory;
        let fitting: Vec<Variable> =
            self.variables.iter().filter(|other| fits(other) && is_apart(other)).cloned().collect();
        if !fitting.is_empty() && self.chance.percent(65) {
            return Piece::Variable(self.chance.pick(&fitting).name);
        }
        let mut sizes = blanks.x.sizes.clone();
        if may_broadcast && self.chance.percent(50) {
            sizes.drain(..self.chance.below(sizes.len() + 1));
            sizes.iter_mut().filter(|_| self.chance.percent(30)).for_each(|size| *size = 1);
        }
        let made = self.new_tensor(&sizes, dtype, "", 25);
        self.variables.push(made.clone());
        Piece::Variable(made.name)
    }

    fn index(&mut self, blanks: &mut Blanks, blank: char) -> Piece {
        let least = |size: usize| {
            self.draft.dims.iter().find(|(_, sizes)| sizes[0] == size).map_or(size, |(dim, _)| dim.min.max(1))
        };
        let length = least(blanks.x.sizes[blanks.dim]);
        let (sizes, keys) = match blank {
            'i' => (vec![1 + self.chance.below(6)], format!("range: [0, {length}]")),
            'j' => (vec![length.min(1 + self.chance.below(4))], format!("fill: distinct, range: [0, {length}]")),
            _ => (blanks.x.sizes.clone(), format!("range: [0, {length}]")),
        };
        let known = blanks.indices.get(&blank).cloned();
        let index = known.unwrap_or_else(|| Piece::Variable(self.new_tensor(&sizes, DType::Int64, &keys, 30).name));
        blanks.indices.entry(blank).or_insert(index).clone()
    }

    pub(super) fn fill(&mut self, blanks: &mut Blanks, blank: char) -> Piece {
        let Variable { dtype, sizes, name, .. } = blanks.x.clone();
        let (rank, last, channels) =
            (sizes.len(), sizes.last().copied().unwrap_or(1), sizes.get(1).copied().unwrap_or(1));
        let small = if dtype.is_float() { "range: [-0.5, 0.5]" } else { "" };
        let weight =
            |own: &mut Self, sizes: &[usize], dtype, keys| Piece::Variable(own.new_tensor(sizes, dtype, keys, 70).name);
        let text = match blank {
            'x' => return Piece::Variable(name),
            'y' => {
                let dtype = if self.chance.percent(25) { self.dtype() } else { dtype };
                let fits =
                    |other: &Variable| broadcasts_to(&other.sizes, &sizes) || broadcasts_to(&sizes, &other.sizes);
                return self.operand(blanks, fits, dtype, true);
            }
            'z' => {
                return self.operand(
                    blanks,
                    |other| other.dtype == dtype && broadcasts_to(&other.sizes, &sizes),
                    dtype,
                    true,
                );
            }
            's' => return self.operand(blanks, |other| other.dtype == dtype && other.sizes == sizes, dtype, false),
            'm' => {
                return self.operand(
                    blanks,
                    |other| other.dtype == DType::Bool && broadcasts_to(&other.sizes, &sizes),
                    DType::Bool,
                    true,
                );
            }
            'i' | 'j' | 'g' => return self.index(blanks, blank),
            'v' => return weight(self, &[last], dtype, ""),
            'h' => return weight(self, &[channels], dtype, ""),
            'r' => return weight(self, &[blanks.outputs], dtype, small),
            'w' => return weight(self, &[last, blanks.outputs], dtype, small),
            'q' => return weight(self, &[last, blanks.outputs], DType::Int8, ""),
            'f' => {
                let taps = 1 + self.chance.below(3);
                return weight(self, &[blanks.outputs, channels, taps], dtype, small);
            }
            'd' => (blanks.dim as i64
                - if self.chance.percent(30) && rank > 0 && !blanks.writes { rank as i64 } else { 0 })
            .to_string(),
            'e' => ((blanks.dim + 1 + self.chance.below(rank - 1)) % rank).to_string(),
            'k' => (1 + self.chance.below(sizes[blanks.dim].min(4))).to_string(),
            'p' => {
                let mut order: Vec<usize> = (0..rank).collect();
                (1..rank).for_each(|at| order.swap(at, self.chance.below(at + 1)));
                format!("{order:?}")
            }
            'c' => self.chance.pick(&["2", "3", "1", "0.5", "-1.5", "0.1", "-2"]).to_owned(),
            't' => format!("torch.{}", self.float_dtype()),
            'b' => self.chance.pick(&["True", "False"]).to_owned(),
            _ => unreachable!("the templates have no blank `{blank}`"),
        };
        Piece::Text(text)
    }
}
