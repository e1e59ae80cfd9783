//! The calls whose last result a right device need not share with eager. The verdict can ask a device for
//! those results, check that they are allowed, and have the replays follow them.

mod distribution;
mod draws;
mod following;
mod order;
mod randomness;
mod signs;
mod ties;
mod window;
mod winners;

pub(crate) use distribution::Distribution;
pub(crate) use draws::{Law, run_as_drawn};
use order::Order;
pub(crate) use order::Ranking;
pub(crate) use signs::Vectors;
use tch::Tensor;
use tensorcert_program::{DType, Operator};
pub(crate) use ties::Point;
use window::Window;
pub(crate) use winners::Writes;

use crate::autograd::{is_inexact, overwrite};
use crate::operators::Known;
use crate::shim::Boxed;
use crate::transfer::dtype_of;
use crate::values::Arguments;

/// What an operator leaves open, as its entry says.
pub(crate) enum Openness {
    Order(Ranking),
    /// Which of a window's greatest elements is named. The window has so many dims.
    Window(usize),
    Winner(Writes),
    Signs(Vectors),
    /// Its last result is random.
    Draw(fn(Arguments) -> Law),
    /// It keeps random elements of its operand, and scales them up.
    Dropout(fn(Arguments) -> Law),
}

/// What is open in one call.
pub(crate) enum Choice {
    /// A mask from floats, which rounding can tip.
    Mask(ties::Sides),
    Order(Order),
    Window(Window),
    /// Which of several writes to one place stays.
    Winner(&'static Writes),
    /// With whether their signs are all that is open.
    Signs(Vectors, bool),
    Draw(Law),
}

impl Choice {
    /// Of a call that has been made, and that draws nothing.
    pub(crate) fn of(call: Arguments, results: &[Boxed], known: Known) -> Option<Choice> {
        let Some(Boxed::Tensor(last)) = results.last() else { return None };
        if results.len() == 1 && dtype_of(last) == Ok(DType::Bool) && known.accuracy.decides() {
            return call.tensors().any(is_inexact).then(|| Choice::Mask(ties::Sides::of(call, known.entry.point)));
        }
        match known.entry.openness.as_ref()? {
            Openness::Winner(writes) => writes.collide(call).then_some(Choice::Winner(writes)),
            _ if last.numel() == 0 || call.writes() => None,
            Openness::Order(ranking) => Order::of(call, *ranking, last).map(Choice::Order),
            Openness::Window(dims) => Window::of(call, *dims).map(Choice::Window),
            Openness::Signs(vectors) => Some(Choice::Signs(*vectors, vectors.differ_only_by_sign(results))),
            Openness::Draw(_) | Openness::Dropout(_) => None,
        }
    }

    /// Whether it is no draw, and is open even where nothing rounds.
    fn is_tie(&self) -> bool {
        match self {
            Choice::Mask(_) | Choice::Draw(_) => false,
            Choice::Order(order) => order.is_free,
            Choice::Window(window) => window.is_free,
            Choice::Winner(_) | Choice::Signs(..) => true,
        }
    }

    /// Says why no replay need follow `chosen`.
    pub(crate) fn require_allowed(&self, chosen: &Tensor) -> Result<(), String> {
        match self {
            Choice::Order(order) => order.require_allowed(chosen),
            Choice::Window(window) => window.require_allowed(chosen),
            // Draws are tested over several runs at once.
            Choice::Mask(_) | Choice::Winner(_) | Choice::Signs(..) | Choice::Draw(_) => Ok(()),
        }
    }

    /// Before a replayed call.
    pub(crate) fn steer(&self, operator: &'static Operator, args: &mut [Boxed], chosen: &Tensor) {
        if let Choice::Winner(writes) = self {
            writes.let_the_nearest_win(operator, args, chosen);
        }
    }

    /// Makes a replayed call's results those of `chosen`. Gives what `chosen` is to be judged against.
    pub(crate) fn follow(&self, call: Arguments, results: &mut [Boxed], chosen: &Tensor) -> Tensor {
        let last = results.last().expect("a result").tensors()[0].shallow_clone();
        let own = last.detach().copy();
        match self {
            Choice::Order(order) => order.follow(call, results, chosen),
            Choice::Window(window) => window.follow(call, results, chosen),
            Choice::Signs(vectors, _) => vectors.follow(results, chosen),
            Choice::Mask(_) => {
                overwrite(&last, chosen);
                own
            }
            Choice::Winner(_) | Choice::Draw(_) => own,
        }
    }
}
