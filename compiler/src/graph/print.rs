//! The graph as text.

use std::fmt;

use super::{Condition, Graph, NodeId, Primitive, View};

fn lowercase(value: &impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            View::Permute(order) => write!(f, "permute{order:?}"),
            View::Slice { dim, start, step } => write!(f, "slice[dim {dim}, from {start}, step {step}]"),
            View::Windows { dim, step } => write!(f, "windows[dim {dim}, step {step}]"),
            View::Strided { offset, strides } => write!(f, "strided[offset {offset}, strides {strides:?}]"),
            View::Reshape | View::Expand | View::Diagonal => f.write_str(&lowercase(self)),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} 0", self.size(), if matches!(self, Condition::Zero(_)) { "==" } else { ">=" })
    }
}

impl Graph {
    pub(crate) fn operation_name(&self, id: NodeId) -> String {
        self.operation(id).split('[').next().unwrap_or_default().to_owned()
    }

    /// A node's operation, without its operands.
    pub(crate) fn operation(&self, id: NodeId) -> String {
        match &self[id].op {
            Primitive::Solve { .. } => "solve".to_owned(),
            Primitive::Input(input) => format!("input[{}]", self.inputs[*input].name),
            Primitive::Constant(constant) => match &self.constants[*constant].name {
                Some(name) => format!("constant[{name}]"),
                None => "constant".to_owned(),
            },
            Primitive::Full(value) => format!("full[{value}]"),
            Primitive::Size(size) => format!("size[{size}]"),
            Primitive::Unary(op) => lowercase(op),
            Primitive::Binary(op) => lowercase(op),
            Primitive::Compare(op) => lowercase(op),
            Primitive::View(view) => view.to_string(),
            Primitive::Pad(before) => format!("pad{before:?}"),
            Primitive::Concat(dim) => format!("concat[dim {dim}]"),
            Primitive::Overwrite(steps) => {
                format!("overwrite[{}]", steps.iter().map(|step| step.view.to_string()).collect::<Vec<_>>().join(", "))
            }
            Primitive::Tracked(_) => "tracked".to_owned(),
            // To a first derivative, it is a redirect to nowhere.
            Primitive::Slope => "redirect".to_owned(),
            Primitive::HostScalar(_) => "host_scalar".to_owned(),
            Primitive::Int8Matmul => "int8_matmul".to_owned(),
            Primitive::Scatter(None) => "scatter".to_owned(),
            Primitive::Scatter(Some(combine)) => format!("scatter_{}", lowercase(combine)),
            Primitive::Reduce(combine, dims) => format!("reduce_{}{dims:?}", lowercase(combine)),
            Primitive::Scan(combine) => format!("scan_{}", lowercase(combine)),
            Primitive::Conv { groups, axes } => {
                let axes = axes.iter().map(|axis| {
                    let dilations = format!("{}/{}", axis.input_dilation, axis.kernel_dilation);
                    format!("; stride {}, padding {}, dilation {dilations}", axis.stride, axis.padding)
                });
                format!("conv[groups {groups}{}]", axes.collect::<String>())
            }
            Primitive::Vendor(op) if op.attributes.is_empty() => op.name.clone(),
            Primitive::Vendor(op) => format!("{}[{}]", op.name, op.attributes.join(", ")),
            Primitive::ReadSize(symbol) => format!("read_size[s{}]", symbol.id),
            Primitive::Assert(message) => format!("assert[{message:?}]"),
            plain => lowercase(plain),
        }
    }
}

fn list(ids: impl IntoIterator<Item = NodeId>) -> String {
    ids.into_iter().map(|id| id.to_string()).collect::<Vec<_>>().join(", ")
}

impl Graph {
    pub(crate) fn line(&self, id: NodeId) -> String {
        let node = &self[id];
        let operands = if node.inputs.is_empty() { String::new() } else { format!("({})", list(node.inputs.clone())) };
        format!("{id}: {}{:?} = {}{operands}", node.dtype, node.shape, self.operation(id))
    }

    /// With a remark after each node, and without the copies back of values that lie in their inputs already.
    pub(crate) fn write_annotated(
        &self,
        f: &mut fmt::Formatter<'_>,
        remark: &dyn Fn(NodeId) -> String,
        lies_in_input: &dyn Fn(usize, NodeId) -> bool,
    ) -> fmt::Result {
        if let Some(folding) = &self.folding {
            writeln!(f, "folded:")?;
            folding.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        self.symbols.iter().try_for_each(|(symbol, name)| writeln!(f, "s{} = {name}", symbol.id))?;
        self.guards.iter().try_for_each(|guard| writeln!(f, "guard {}", guard.condition))?;
        self.ids().try_for_each(|id| writeln!(f, "{}{}", self.line(id), remark(id)))?;
        for &(input, node) in self.mutations.iter().filter(|&&(input, node)| !lies_in_input(input, node)) {
            writeln!(f, "copy {node} back to {}", self.inputs[input].name)?;
        }
        writeln!(f, "return {}", list(self.outputs.iter().map(|output| output.node)))
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_annotated(f, &|_| String::new(), &|_, _| false)
    }
}
