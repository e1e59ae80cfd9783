//! Dynamic dims: their ranges, the sizes that a case runs at, and the shapes that name them.

use tensorcert_program::{Dim, Extent, did_you_mean, is_identifier};

use crate::yaml::Fields;
use crate::yaml::{Node, Read};

pub(super) const DIM_KEYS: &[&str] = &["min", "max", "sizes"];

/// Both sides of the usual vector, warp and tile widths.
const TELLING_SIZES: [usize; 17] = [1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129];

/// The dims, and their values in each run.
pub(super) fn read(entries: &[(Node, Node)]) -> Read<(Vec<Dim>, Vec<Vec<usize>>)> {
    let (mut dims, mut lists) = (Vec::new(), Vec::new());
    for (key, node) in entries {
        let name = key.text()?;
        if !is_identifier(&name) {
            return key.expected("a name for the dim");
        }
        let fields = Fields::new(node, "a dim", DIM_KEYS)?;
        let named = fields.read("sizes", |sizes| sizes.list()?.iter().map(Node::count).collect::<Read<Vec<_>>>())?;
        let end = |key, default: Option<&usize>| match (fields.get(key), default) {
            (None, Some(&default)) => Ok(default),
            _ => fields.required(key)?.count(),
        };
        let (min, max) = (end("min", named.iter().flatten().min())?, end("max", named.iter().flatten().max())?);
        if min > max {
            return node.refuse(format!("the dim `{name}` has a min of {min}, above its max of {max}"));
        }
        if named.as_ref().is_some_and(|sizes| sizes.is_empty() || sizes.iter().any(|size| !(min..=max).contains(size)))
        {
            return fields.required("sizes")?.refuse(format!("`sizes` needs one or more sizes from {min} to {max}"));
        }
        lists.push(named.unwrap_or_else(|| chosen_sizes(min, max, dims.len())));
        dims.push(Dim { name, min, max });
    }
    let longest = lists.iter().map(Vec::len).max().unwrap_or(1);
    Ok((dims, (0..longest).map(|run| lists.iter().map(|list| list[run % list.len()]).collect()).collect()))
}

/// Both ends, then the sizes between. Those are rotated by the dim's position, so that two dims differ in most runs.
fn chosen_sizes(min: usize, max: usize, position: usize) -> Vec<usize> {
    let tile = (min + 1).next_multiple_of(32);
    let mut between: Vec<usize> = TELLING_SIZES.into_iter().chain([min + 1, tile - 1, tile, tile + 1]).collect();
    between.retain(|size| (min + 1..max).contains(size));
    between.sort_unstable();
    between.dedup();
    let turns = position % between.len().max(1);
    between.rotate_left(turns);
    [min].into_iter().chain((max > min).then_some(max)).chain(between).collect()
}

/// An integer, a dim's name, or a sum such as `2*n+1`.
pub(super) fn extent(node: &Node, dims: &[Dim]) -> Read<Extent> {
    let Some(text) = node.as_text() else { return node.count().map(Extent::from) };
    let malformed = || node.expected("a size: an integer, a dim's name, or a sum such as `2*n+1`");
    let mut extent = Extent::default();
    let signed = text.replace('-', "+-");
    for term in signed.trim().strip_prefix("+").unwrap_or(&signed).split('+').map(str::trim) {
        let (mut coefficient, factors) = term.strip_prefix('-').map_or((Some(1_i64), term), |rest| (Some(-1), rest));
        let mut dim = None;
        for factor in factors.split('*').map(str::trim) {
            match (factor.parse::<i64>(), dims.iter().position(|dim| dim.name == factor)) {
                (Ok(number), _) => coefficient = coefficient.and_then(|so_far| so_far.checked_mul(number)),
                (_, Some(position)) if dim.is_none() => dim = Some(position),
                (_, None) if is_identifier(factor) => {
                    let hint = did_you_mean(factor, dims.iter().map(|dim| dim.name.as_str()));
                    return node.refuse(format!("`{factor}` is not one of the `dims` that this tensor can use{hint}"));
                }
                _ => return malformed(),
            }
        }
        match (coefficient, dim, coefficient.and_then(|number| extent.constant.checked_add(number))) {
            (Some(coefficient), Some(dim), _) => extent.terms.push((coefficient, dim)),
            (_, None, Some(sum)) => extent.constant = sum,
            _ => return malformed(),
        }
    }
    // A sum is least and greatest at the ends of its dims.
    let end = |is_greatest: bool| -> Vec<usize> {
        let grows =
            |at| extent.terms.iter().filter(|term| term.1 == at).map(|term| i128::from(term.0)).sum::<i128>() > 0;
        dims.iter().enumerate().map(|(at, dim)| if grows(at) == is_greatest { dim.max } else { dim.min }).collect()
    };
    match extent.at(&end(false)).and(extent.at(&end(true))) {
        Some(_) => Ok(extent),
        None => node.refuse(format!("the size `{text}` can be negative, or past 64 bits")),
    }
}
