//! A case's matrix: its variables, and the combinations of their values.

use tensorcert_program::{DType, Kind, did_you_mean};

use crate::yaml::{self, Node, Read, Value};

const MAX_COMBINATIONS: usize = 100_000;

/// Variables that vary together, and a row of values for each step.
struct Axis {
    names: Vec<String>,
    rows: Vec<Vec<Node>>,
}

#[derive(Default)]
pub(super) struct Matrix {
    axes: Vec<Axis>,
    /// For each rule, the axes that it looks at, and which of their rows it matches.
    exclusions: Vec<Vec<(usize, Vec<bool>)>>,
}

/// Each variable with its value, in the order written.
pub(super) type Bindings<'a> = Vec<(&'a str, &'a Node)>;

fn dtype_group(name: &str) -> Option<Vec<DType>> {
    let kind = match name.to_lowercase().as_str() {
        "floats" => Some(Kind::Float),
        "ints" => Some(Kind::Int),
        "all" => None,
        _ => return None,
    };
    Some(DType::ALL.into_iter().filter(|dtype| kind.is_none_or(|kind| dtype.kind() == kind)).collect())
}

fn is_same(a: &Node, b: &Node) -> bool {
    let dtype = |node: &Node| node.as_text().and_then(DType::parse);
    let same_number = a.float().is_ok_and(|number| b.float() == Ok(number));
    same_number || a.to_string() == b.to_string() || dtype(a).is_some_and(|own| dtype(b) == Some(own))
}

fn require_within_limit(matrix: &Node, mut lengths: impl Iterator<Item = usize>) -> Read<()> {
    match lengths.try_fold(1_usize, usize::checked_mul) {
        Some(..=MAX_COMBINATIONS) => Ok(()),
        _ => matrix.refuse("the matrix has more than the limit of 100,000 combinations"),
    }
}

/// Millions of values take seconds and gigabytes to read, so a matrix that is past the limit early on is refused there.
pub(super) fn require_no_huge_one(text: &str) -> Read<()> {
    if !text.contains("matrix") {
        return Ok(());
    }
    let root = yaml::beginning(text, MAX_COMBINATIONS + MAX_COMBINATIONS / 4);
    let cases = root.iter().filter_map(|root| root.get("cases")?.list().ok()).flatten();
    cases.filter_map(|case| case.get("matrix")).try_for_each(|matrix| {
        let variables = matrix.entries().unwrap_or_default().iter().filter(|(key, _)| key.as_text() != Some("exclude"));
        require_within_limit(matrix, variables.filter_map(|(_, values)| Some(values.list().ok()?.len())))
    })
}

impl Axis {
    fn read(key: &Node, values: &Node) -> Read<Axis> {
        let names: Vec<String> = key.text()?.split(',').map(|name| name.trim().to_owned()).collect();
        let is_name = |name: &String| {
            name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        if !names.iter().all(is_name) {
            return key.expected("names of variables, in letters, digits and `_`");
        }
        let rows: Vec<Vec<Node>> = match (values.as_text().and_then(dtype_group), &values.value) {
            (Some(dtypes), _) if names.len() == 1 => {
                dtypes.iter().map(|dtype| vec![Node { at: values.at, value: Value::Text(dtype.to_string()) }]).collect()
            }
            (_, Value::List(items)) if names.len() == 1 => items.iter().map(|item| vec![item.clone()]).collect(),
            (_, Value::List(items)) => {
                let row = |item: &Node| match item.list() {
                    Ok(row) if row.len() == names.len() => Ok(row.to_vec()),
                    _ => item.refuse(format!("`{key}` needs lists of {} values", names.len())),
                };
                items.iter().map(row).collect::<Read<_>>()?
            }
            _ => return values.expected("a list of values, or `floats`, `ints` or `all`"),
        };
        if rows.is_empty() { values.refuse(format!("`{key}` has no values")) } else { Ok(Axis { names, rows }) }
    }
}

impl Matrix {
    pub(super) fn read(node: &Node) -> Read<Matrix> {
        let (rules, variables): (Vec<_>, Vec<_>) =
            node.entries()?.iter().partition(|(key, _)| key.as_text() == Some("exclude"));
        let mut matrix = Matrix::default();
        let mut seen = std::collections::HashSet::new();
        for (key, values) in variables {
            let axis = Axis::read(key, values)?;
            if let Some(name) = axis.names.iter().find(|&name| !seen.insert(name.clone())) {
                return key.refuse(format!("the variable `{name}` is given twice"));
            }
            matrix.axes.push(axis);
        }
        require_within_limit(node, matrix.axes.iter().map(|axis| axis.rows.len()))?;
        for rule in rules.first().map_or(Ok(&[][..]), |(_, rules)| rules.list())? {
            let conditions =
                rule.entries()?.iter().map(|(key, value)| matrix.condition(key, value)).collect::<Read<_>>()?;
            matrix.exclusions.push(conditions);
        }
        if matrix.combinations().next().is_none() { node.refuse("`exclude` leaves no combination") } else { Ok(matrix) }
    }

    fn condition(&self, key: &Node, value: &Node) -> Read<(usize, Vec<bool>)> {
        let name = key.text()?;
        for (position, axis) in self.axes.iter().enumerate() {
            if let Some(column) = axis.names.iter().position(|own| *own == name) {
                let any_of = value.list().unwrap_or_default().iter().chain([value]);
                return Ok((
                    position,
                    axis.rows.iter().map(|row| any_of.clone().any(|one| is_same(&row[column], one))).collect(),
                ));
            }
        }
        let hint = did_you_mean(&name, self.axes.iter().flat_map(|axis| &axis.names).map(String::as_str));
        key.refuse(format!("the matrix has no variable `{name}`{hint}"))
    }

    /// The row of each axis in a combination. The last axis varies fastest.
    fn rows(&self, mut combination: usize) -> Vec<usize> {
        let mut rows = vec![0; self.axes.len()];
        for (row, axis) in rows.iter_mut().zip(&self.axes).rev() {
            (combination, *row) = (combination / axis.rows.len(), combination % axis.rows.len());
        }
        rows
    }

    /// The numbers of the combinations that are not excluded.
    pub(super) fn combinations(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.iter().map(|axis| axis.rows.len()).product()).filter(|&combination| {
            let rows = self.rows(combination);
            !self.exclusions.iter().any(|rule| rule.iter().all(|(axis, matches)| matches[rows[*axis]]))
        })
    }

    pub(super) fn bindings(&self, combination: usize) -> Bindings<'_> {
        let axes = self.axes.iter().zip(self.rows(combination));
        axes.flat_map(|(axis, row)| axis.names.iter().map(String::as_str).zip(&axis.rows[row])).collect()
    }
}
