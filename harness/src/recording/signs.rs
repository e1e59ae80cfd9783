//! How a bundle judges a device whose factorizations give vectors of another sign than eager's.
//!
//! Recording finds the elements that each vector negates. Negating those in a device's results gives what the
//! same device would have with eager's signs, and that is what the bundle has intervals for.

use tensorcert_program::{DType, HostTensor, Scalar};

use crate::reference::Evaluation;

/// Each vector costs a replay, and its number must fit a byte.
const MOST_VECTORS: usize = u8::MAX as usize;

pub(crate) struct Signs {
    /// For each element of each result, the number of the vector that negates it, or 0.
    pub vector_of: Vec<HostTensor>,
    /// False if vectors may mix or turn by a phase too.
    pub is_all_that_is_open: bool,
}

pub(crate) struct Turned {
    pub results: Vec<HostTensor>,
    /// Whether a right device must pass with them.
    pub is_decisive: bool,
}

fn negated(value: Scalar) -> Scalar {
    match value {
        Scalar::Float(real) => Scalar::Float(-real),
        Scalar::Complex(real, imaginary) => Scalar::Complex(-real, -imaginary),
        whole => whole,
    }
}

/// Zeros of either sign are alike, and so are NaNs.
fn are_alike(a: Scalar, b: Scalar) -> bool {
    let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
    same(a.real(), b.real()) && same(a.imaginary(), b.imaginary())
}

/// With the elements of some vectors negated. `vector_of` has a number for each element.
fn with_negated(x: &HostTensor, vector_of: &[u8], is_negated: impl Fn(u8) -> bool) -> HostTensor {
    let each = x.values().zip(vector_of);
    let values = each.map(|(value, &vector)| if vector > 0 && is_negated(vector) { negated(value) } else { value });
    HostTensor::from_values(x.dtype, x.sizes.clone(), values)
}

/// For each choice, the vector that each element lies in, and then the count of all vectors. `None` if they are too many.
fn numbered(eager: &Evaluation) -> Option<(Vec<Vec<u8>>, u8)> {
    let choices = &eager.results[eager.visible()..];
    let (mut numbers, mut count) = (Vec::from_iter(choices.iter().map(|own| vec![0; own.element_count()])), 0);
    for open in &eager.vectors {
        let [.., rows, columns] = choices[open.choice].sizes[..] else { return None };
        let within =
            |at: usize| if open.are_rows { at / columns } else { at / (rows * columns) * columns + at % columns };
        let own = &mut numbers[open.choice];
        *own = (0..own.len()).map(|at| u8::try_from(count + 1 + within(at)).ok()).collect::<Option<_>>()?;
        count += own.len() / if open.are_rows { columns } else { rows };
    }
    (1..=MOST_VECTORS).contains(&count).then_some((numbers, count as u8))
}

impl Signs {
    /// `truth_by` gives the true results under some choices. `None` if a sign does more to the results than negate elements.
    pub(crate) fn of<E>(
        eager: &Evaluation,
        mut truth_by: impl FnMut(Vec<HostTensor>) -> Result<Option<Vec<HostTensor>>, E>,
    ) -> Result<Option<Signs>, E> {
        let Some((numbers, count)) = numbered(eager) else { return Ok(None) };
        let mut truth_with = |is_negated: &dyn Fn(u8) -> bool| {
            let choices = eager.results[eager.visible()..].iter().zip(&numbers);
            truth_by(choices.map(|(choice, numbers)| with_negated(choice, numbers, is_negated)).collect())
        };
        let Some(truth) = truth_with(&|_| false)? else { return Ok(None) };
        let zeros = |result: &HostTensor| HostTensor::from_values(DType::UInt8, result.sizes.clone(), []);
        let mut vector_of: Vec<HostTensor> = truth.iter().map(zeros).collect();
        for vector in 1..=count {
            let Some(other) = truth_with(&|own| own == vector)? else { return Ok(None) };
            for ((truth, other), numbers) in truth.iter().zip(&other).zip(&mut vector_of) {
                if truth.sizes != other.sizes {
                    return Ok(None);
                }
                for ((before, after), number) in truth.values().zip(other.values()).zip(numbers.data.iter_mut()) {
                    match (are_alike(before, after), are_alike(negated(before), after), *number) {
                        (true, ..) => {}
                        (false, true, 0) => *number = vector,
                        _ => return Ok(None),
                    }
                }
            }
        }
        // Vectors could matter only together.
        let Some(all_negated) = truth_with(&|_| true)? else { return Ok(None) };
        let holds = truth.iter().zip(&vector_of).zip(&all_negated).all(|((truth, numbers), other)| {
            let due = with_negated(truth, &numbers.data, |_| true);
            due.sizes == other.sizes && due.values().zip(other.values()).all(|(a, b)| are_alike(a, b))
        });
        let is_all_that_is_open = eager.vectors.iter().all(|open| open.only_by_sign);
        Ok(holds.then_some(Signs { vector_of, is_all_that_is_open }))
    }

    /// `results` end in the device's choices. `None` if it has made a choice of another kind than eager has.
    pub(crate) fn turn(&self, results: &[HostTensor], eager: &Evaluation) -> Option<Turned> {
        let (own, eagers) = (results.iter().zip(&self.vector_of), &eager.results);
        let fits = |((own, numbers), eagers): ((&HostTensor, &HostTensor), &HostTensor)| {
            own.sizes == numbers.sizes && own.sizes == eagers.sizes
        };
        if results.len() != eagers.len() || !own.clone().zip(eagers).all(fits) {
            return None;
        }
        let mut overlaps = [0.0; MOST_VECTORS + 1];
        for ((choice, numbers), eagers) in own.clone().zip(eagers).skip(eager.visible()) {
            if choice != eagers && numbers.data.iter().all(|&vector| vector == 0) {
                return None;
            }
            for ((a, b), &vector) in choice.values().zip(eagers.values()).zip(numbers.data.iter()) {
                overlaps[usize::from(vector)] += a.real() * b.real() + a.imaginary() * b.imaginary();
            }
        }
        let is_negated = |vector: u8| overlaps[usize::from(vector)] < 0.0;
        let results = own.map(|(result, numbers)| with_negated(result, &numbers.data, is_negated)).collect();
        Some(Turned { results, is_decisive: self.is_all_that_is_open })
    }
}
