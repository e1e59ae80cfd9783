//! Kernels as C. It includes no headers, which would take longer to compile than the kernels.

use std::collections::BTreeSet;

use super::maths;
use crate::kernel::source::{self, Dialect};
use crate::kernel::{Kernel, Tile, Type};

/// GCC 12 gets some shuffles of eight doubles wrong: it picks `vpermilpd` for one that leaves its lane.
const NARROW_VECTORS: &str =
    "#if defined(__AVX512F__) && !defined(__clang__)\n#pragma GCC target(\"prefer-vector-width=256\")\n#endif\n";

struct C;

impl Dialect for C {
    /// No vector then spans two lines of the cache.
    fn array_alignment(&self) -> &'static str {
        "_Alignas(64) "
    }

    fn math(&self, name: &str, ty: Type) -> String {
        match ty {
            Type::F32 if maths::VECTORIZED.contains(&name) => format!("vector_{name}f"),
            Type::F32 => format!("__builtin_{name}f"),
            _ => format!("__builtin_{name}"),
        }
    }

    fn bitcast(&self, value: &str, from: Type, to: Type) -> String {
        format!("((union {{ {} from; {} to; }}){{{value}}}).to", self.type_name(from), self.type_name(to))
    }
}

pub(super) fn source(kernels: &[Kernel], vector_bytes: usize) -> String {
    let tiles = kernels
        .iter()
        .flat_map(|kernel| kernel.tiles().into_iter().map(|tile| tile_function(tile, kernel, vector_bytes)));
    let functions = kernels.iter().enumerate().map(|(number, kernel)| function(&source::kernel_name(number), kernel));
    let functions: String = tiles.collect::<BTreeSet<_>>().into_iter().chain(functions).collect();
    let has_doubles = kernels.iter().flat_map(|kernel| &kernel.buffers).any(|buffer| buffer.ty == Type::F64);
    let preamble = if has_doubles { NARROW_VECTORS } else { "" };
    [preamble, &source::size_functions(&C, "static inline"), &maths::definitions_for(&functions), &functions].concat()
}

/// In the vector extension of GCC and Clang. Only here may a multiplication and an addition fuse.
fn tile_function(tile: &Tile, kernel: &Kernel, vector_bytes: usize) -> String {
    let [sums, left, right] = &tile.operands;
    let ty = kernel.types[sums.local.0];
    let (name, element, bytes) = (source::tile_function_name(tile, kernel), C.type_name(ty), ty.dtype().bytes() as i64);
    let lanes = tile.columns.min(vector_bytes as i64 / bytes);
    // Unsigned lanes wrap.
    let lane = if ty.is_float() { element.to_owned() } else { format!("__UINT{}_TYPE__", bytes * 8) };
    let places =
        || (0..tile.rows).flat_map(|row| (0..tile.columns).step_by(lanes as usize).map(move |column| (row, column)));
    let lines =
        |line: &dyn Fn(i64, i64) -> String| places().map(|(row, column)| line(row, column) + "\n").collect::<String>();
    let declare = lines(&|row, column| format!("  vector sum{row}_{column} = {{0}};"));
    let multiply = lines(&|row, column| {
        let (factor, others) =
            (format!("left[{} + k]", row * left.stride), format!("right[k*{} + {column}]", right.stride));
        format!("    sum{row}_{column} += ({lane}){factor} * *(const vector *)&{others};")
    });
    let add = lines(&|row, column| format!("  *(vector *)&sums[{}] += sum{row}_{column};", row * sums.stride + column));
    format!(
        "
#ifndef __clang__
__attribute__((optimize(\"fp-contract=fast\")))
#endif
static void {name}({element} *sums, const {element} *left, const {element} *right, long long depth) {{
#ifdef __clang__
#pragma clang fp contract(fast)
#endif
  typedef {lane} vector __attribute__((vector_size({}), aligned({bytes}), may_alias));
{declare}  for (long long k = 0; k < depth; k++) {{
{multiply}  }}
{add}}}
",
        lanes * bytes
    )
}

/// The entry runs the items `begin..end` of the grid's first loop. `restrict` works best on parameters,
/// so the loops have a function of their own.
fn function(name: &str, kernel: &Kernel) -> String {
    let buffers = kernel.buffers.iter().enumerate().map(|(at, buffer)| {
        let constness = if buffer.is_written { "" } else { "const " };
        (format!("{constness}{} *restrict b{at}", C.type_name(buffer.ty)), format!("buffers[{at}]"))
    });
    let sizes = (0..kernel.sizes.len()).map(|at| (format!("long long s{at}"), format!("sizes[{at}]")));
    let range = ["begin", "end"].map(|bound| (format!("long long {bound}"), bound.to_owned()));
    let (parameters, arguments): (Vec<_>, Vec<_>) = buffers.chain(sizes).chain(range).unzip();
    let mut text = format!("\nstatic void {name}_loops({}) {{\n", parameters.join(", "));
    for (depth, counter) in kernel.grid.iter().enumerate() {
        let (start, end) = if depth == 0 { ("begin", "end".to_owned()) } else { ("0", source::size(&counter.extent)) };
        let (indent, var) = ("  ".repeat(depth + 1), counter.var);
        text += &format!("{indent}for (long long {var} = {start}; {var} < {end}; {var}++) {{\n");
    }
    text += &source::body(&C, kernel, kernel.grid.len() + 1);
    text.extend((0..=kernel.grid.len()).rev().map(|depth| format!("{}}}\n", "  ".repeat(depth))));
    text += &format!("void {name}(void *const *buffers, const long long *sizes, long long begin, long long end) {{\n");
    text + &format!("  {name}_loops({});\n}}\n", arguments.join(", "))
}
