//! The lines that random models are made of: see `templates.txt`.

use std::sync::LazyLock;

use tensorcert_program::Kind;

use super::{Chance, Variable};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    New,
    View,
    Write,
}

pub(super) struct Template {
    weight: usize,
    operand: &'static str,
    least_rank: usize,
    pub effect: Effect,
    text: &'static str,
}

static TEMPLATES: LazyLock<Vec<Template>> = LazyLock::new(|| {
    let lines = include_str!("templates.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let template = |line: &'static str| {
        let (columns, text) = line.split_at(16);
        let [weight, operand, effect] = columns.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        let kind = operand.trim_end_matches(char::is_numeric);
        Template {
            weight: weight.parse().expect("a weight"),
            operand: kind,
            least_rank: operand[kind.len()..].parse().unwrap_or(0),
            effect: [Effect::New, Effect::View, Effect::Write]
                [["new", "view", "write"].iter().position(|&name| name == effect).expect("an effect")],
            text,
        }
    };
    lines.map(template).collect()
});

impl Template {
    pub(super) fn pick(chance: &mut Chance) -> &'static Template {
        let mut left = chance.below(TEMPLATES.iter().map(|template| template.weight).sum());
        let is_reached = |template: &&Template| left.checked_sub(template.weight).map(|rest| left = rest).is_none();
        TEMPLATES.iter().find(is_reached).expect("the weights add up")
    }

    pub(super) fn takes(&self, x: &Variable) -> bool {
        let has_the_kind = match self.operand {
            "float" => x.dtype.is_float(),
            "finite" => x.dtype.is_float() && x.is_finite,
            "int" => x.dtype.kind() == Kind::Int,
            _ => true,
        };
        has_the_kind && x.sizes.len() >= self.least_rank && (self.effect != Effect::Write || x.is_writable)
    }

    /// With each choice made, from the innermost out.
    pub(super) fn text(&self, chance: &mut Chance) -> String {
        let mut text = self.text.to_owned();
        while let Some((before, after)) = text.split_once('»') {
            let (before, choices) = before.rsplit_once('«').expect("a choice opens");
            text = format!("{before}{}{after}", chance.pick(&choices.split('|').collect::<Vec<_>>()));
        }
        text
    }
}
