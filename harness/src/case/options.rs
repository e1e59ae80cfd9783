//! A case's `compile` key.

use tensorcert_program::{Codegen, CompileOptions, ConstantsIn, Fold, MatmulKernel, Mode};

use crate::yaml::{Fields, choice, switch};
use crate::yaml::{Node, Position, Read, Value};

pub(super) const COMPILE_KEYS: &[&str] = &[
    "mode",
    "freeze",
    "fold",
    "constants",
    "fuse",
    "split_reductions",
    "fuse_epilogues",
    "int8_matmuls",
    "concat_matmuls",
    "reinplace",
    "copy_views",
    "autotune",
    "matmul",
    "codegen",
];

/// One key of `compile`, from the command line.
#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub text: String,
    node: Node,
}

impl Override {
    pub(crate) fn parse(text: &str) -> Result<Override, String> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as mode=aot")?;
        let word = |text: &str| Node { at: Position::START, value: Value::Text(text.to_owned()) };
        let node = Node { at: Position::START, value: Value::Map(vec![(word(key), word(value))]) };
        read(&node, CompileOptions::default())
            .map(|_| Override { text: text.to_owned(), node })
            .map_err(|problem| problem.message)
    }

    pub(super) fn apply(&self, options: &mut CompileOptions) {
        *options = read(&self.node, options.clone()).expect("it was read before");
    }
}

/// Changes those of `options` that the node names.
pub(super) fn read(node: &Node, mut options: CompileOptions) -> Read<CompileOptions> {
    let fields = Fields::new(node, "`compile`", COMPILE_KEYS)?;
    let (modes, ways) = (
        [("jit", Mode::Jit), ("aot", Mode::Aot)],
        [("embedded", ConstantsIn::Embedded), ("source", ConstantsIn::Source), ("sidecar", ConstantsIn::Sidecar)],
    );
    options.mode = fields.read("mode", |node| choice(node, "mode", &modes))?.unwrap_or(options.mode);
    options.constants =
        fields.read("constants", |node| choice(node, "place for constants", &ways))?.unwrap_or(options.constants);
    let switches = [
        ("freeze", &mut options.freeze),
        ("fuse", &mut options.fuse),
        ("split_reductions", &mut options.split_reductions),
        ("fuse_epilogues", &mut options.fuse_epilogues),
        ("int8_matmuls", &mut options.int8_matmuls),
        ("concat_matmuls", &mut options.concat_matmuls),
        ("reinplace", &mut options.reinplace),
        ("copy_views", &mut options.copy_views),
        ("autotune", &mut options.autotune),
    ];
    for (key, option) in switches {
        *option = fields.read(key, switch)?.unwrap_or(*option);
    }
    // A YAML 1.1 tool rewrites `off` as `false`.
    let fold = |node| match switch(node) {
        Ok(false) => Ok(Fold::Off),
        _ => choice(node, "time to fold", &[("compile", Fold::Compile), ("load", Fold::Load), ("off", Fold::Off)]),
    };
    options.fold = fields.read("fold", fold)?.unwrap_or(options.fold);
    options.matmul =
        fields.read("matmul", |node| choice(node, "matmul kernel", &MatmulKernel::NAMES))?.or(options.matmul);
    options.codegen =
        fields.read("codegen", |node| choice(node, "code generator", &Codegen::NAMES))?.or(options.codegen);
    Ok(options)
}
