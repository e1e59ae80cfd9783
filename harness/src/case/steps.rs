//! A case's `steps`: runs, and changes of its constants between them.

use tensorcert_program::{ConstantSet, Dim, did_you_mean};

use super::tensor::{Scope, TensorSpec, number};
use super::{Case, Input};
use crate::yaml::Fields;
use crate::yaml::{Node, Read, Value};

pub(super) const STEP_KEYS: &[&str] = &["run", "update", "stage", "swap"];
pub(super) const RUN_KEYS: &[&str] = &["dims", "inputs", "outputs"];

#[derive(Debug)]
pub(crate) enum Step {
    Run(Run),
    /// By the constant's position.
    Update(ConstantSet, Vec<(usize, TensorSpec)>),
    Swap,
}

#[derive(Debug, Default)]
pub(crate) struct Run {
    pub dims: Vec<usize>,
    /// Those that differ from the case's, by position.
    pub inputs: Vec<(usize, Input)>,
    /// Known answers for this run alone.
    pub outputs: Option<Vec<TensorSpec>>,
}

impl Run {
    /// Its own value for the input at this position, or else the case's.
    pub(crate) fn input<'a>(&'a self, case: &'a Case, position: usize) -> &'a Input {
        self.inputs.iter().find(|(own, _)| *own == position).map_or(&case.inputs[position].1, |(_, input)| input)
    }
}

/// Each step as its word and what stands under it, which is nothing for a bare `run` or `swap`.
pub(super) fn outline(node: &Node) -> Read<Vec<(String, Node)>> {
    let step = |item: &Node| {
        let nothing = Node { at: item.at, value: Value::Null };
        let (key, body) = match &item.value {
            Value::Map(entries) if entries.len() == 1 => entries[0].clone(),
            Value::Text(_) => (item.clone(), nothing),
            _ => return item.expected("one step: `run`, `update`, `stage` or `swap`"),
        };
        match key.text()? {
            word if STEP_KEYS.contains(&word.as_str()) => Ok((word, body)),
            word => key.refuse(format!("unknown step `{word}`{}", did_you_mean(&word, STEP_KEYS.iter().copied()))),
        }
    };
    let steps: Vec<_> = node.list()?.iter().map(step).collect::<Read<_>>()?;
    match steps.last() {
        Some((word, _)) if word == "run" => Ok(steps),
        _ => node.refuse("`steps` must end with a `run`, or nothing would judge the last of them"),
    }
}

fn position<'a>(key: &Node, what: &str, names: impl Iterator<Item = &'a str> + Clone) -> Read<usize> {
    let name = key.text()?;
    let unknown = || key.refuse(format!("the case has no {what} `{name}`{}", did_you_mean(&name, names.clone())));
    names.clone().position(|own| own == name).map_or_else(unknown, Ok)
}

/// The dims of each run. Those that it does not name take their turns through `usual`.
pub(super) fn dims_of_runs(outline: &[(String, Node)], dims: &[Dim], usual: &[Vec<usize>]) -> Read<Vec<Vec<usize>>> {
    let runs = outline.iter().filter(|(word, _)| word == "run").zip(usual.iter().cycle());
    let run = |((_, body), usual): (&(String, Node), &Vec<usize>)| {
        let mut values = usual.clone();
        for (key, size) in Fields::new(body, "a run", RUN_KEYS)?.entries("dims")? {
            let at = position(key, "dim", dims.iter().map(|dim| dim.name.as_str()))?;
            values[at] = size.count()?;
            if !(dims[at].min..=dims[at].max).contains(&values[at]) {
                return size.refuse(format!("{size} is outside {}", dims[at]));
            }
        }
        Ok(values)
    };
    runs.map(run).collect()
}

/// `scope` has the dims of the runs.
pub(super) fn read(
    outline: &[(String, Node)],
    inputs: &[(String, Input)],
    constants: &[(String, TensorSpec)],
    scope: Scope,
) -> Read<Vec<Step>> {
    let (mut runs, mut is_staged) = (scope.runs.chunks(1), false);
    let update = |set, body: &Node| {
        let change = |(key, node): &(Node, Node)| {
            let at = position(key, "constant", constants.iter().map(|(name, _)| name.as_str()))?;
            let value = constants[at].1.read_new_value(node, Scope { dims: &[], runs: &[Vec::new()], ..scope })?;
            if node.entries()?.is_empty() && value.known_values(&value.sizes(&[])).is_some() {
                return key.refuse(format!(
                    "`{key}` is not random, so drawing it again changes nothing: give it `values`, `fill` or `range`"
                ));
            }
            Ok((at, value))
        };
        match body.entries()? {
            [] => body.refuse("this step names no constant"),
            changes => Ok(Step::Update(set, changes.iter().map(change).collect::<Read<_>>()?)),
        }
    };
    let step = |(word, body): &(String, Node)| match (word.as_str(), &body.value) {
        ("run", _) => {
            run(body, inputs, Scope { runs: runs.next().expect("dims for each run"), ..scope }).map(Step::Run)
        }
        ("update", _) => update(ConstantSet::Active, body),
        ("stage", _) => {
            is_staged = true;
            update(ConstantSet::Inactive, body)
        }
        (_, Value::Null) if is_staged => Ok(Step::Swap),
        (_, Value::Null) => body.refuse("there is nothing to swap in: `stage` some constants first"),
        _ => body.refuse("`swap` takes nothing"),
    };
    outline.iter().map(step).collect()
}

fn run(body: &Node, inputs: &[(String, Input)], scope: Scope) -> Read<Run> {
    let fields = Fields::new(body, "a run", RUN_KEYS)?;
    let input = |(key, node): &(Node, Node)| {
        let at = position(key, "input", inputs.iter().map(|(name, _)| name.as_str()))?;
        let own = match &inputs[at].1 {
            Input::Tensor(spec) => return Ok((at, Input::Tensor(spec.read_new_value(node, scope)?))),
            Input::Number(own) => own,
        };
        match number(Fields::new(node, "a scalar input", &["scalar"])?.required("scalar")?)? {
            value if value.kind() == own.kind() => Ok((at, Input::Number(value))),
            value => {
                node.refuse(format!("{value} is another kind of number than {own}, for which the model is compiled"))
            }
        }
    };
    let answer = |node| TensorSpec::read(node, Scope { is_answer: true, ..scope });
    Ok(Run {
        dims: scope.runs[0].clone(),
        inputs: fields.entries("inputs")?.iter().map(input).collect::<Read<_>>()?,
        outputs: fields.read("outputs", |outputs| outputs.list()?.iter().map(answer).collect())?,
    })
}
