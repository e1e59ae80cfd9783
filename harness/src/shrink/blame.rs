//! Finds the built-in compiler's first pass after which a case fails, by switching off all that come later.

use super::Shrinker;

/// In the pipeline's order, each with the option that switches it off.
const OPTIONAL: [(&str, &str, &str); 8] = [
    ("int8_matmuls", "int8_matmuls", "false"),
    ("concat_matmuls", "concat_matmuls", "false"),
    ("split_reductions", "split_reductions", "false"),
    ("fold_constants", "fold", "off"),
    ("fusion", "fuse", "false"),
    ("epilogues", "fuse_epilogues", "false"),
    ("reinplace", "reinplace", "false"),
    ("autotune", "autotune", "false"),
];

impl Shrinker<'_> {
    fn fails_with<'o>(&mut self, options: impl IntoIterator<Item = (&'o str, &'o str)>) -> bool {
        let mut draft = self.best.clone();
        draft.compile.extend(options.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
        self.failure_of(&draft).is_some()
    }

    /// A sentence. `None` if the run has been stopped.
    pub(crate) fn blame(&mut self) -> Option<String> {
        let passes = (0..OPTIONAL.len())
            .find(|&passes| self.fails_with(OPTIONAL[passes..].iter().map(|&(_, key, off)| (key, off))));
        let sentence = match passes.unwrap_or(OPTIONAL.len()).checked_sub(1) {
            Some(last) => format!("the first pass after which it fails is `{}`", OPTIONAL[last].0),
            None => format!("it fails with every optional pass off: the fault is in {}", self.remaining_suspects()),
        };
        (!self.engine.is_interrupted()).then_some(sentence)
    }

    /// The passes that cannot be switched off do nothing for a case that has no use for them.
    fn remaining_suspects(&mut self) -> String {
        // A backend that crashed has not said which it used.
        let own = self.result.codegen.as_ref().or(self.best.compile.get("codegen")).cloned();
        if let Some(own) =
            own.filter(|own| !self.fails_with([("codegen", if own == "cc" { "cranelift" } else { "cc" })]))
        {
            return format!("the code that `{own}` makes");
        }
        let tensors = &self.best.tensors;
        let suspects = [
            (true, "the lowering (`functional`)"),
            (tensors.iter().any(|tensor| tensor.dtype.is_complex()), "`split_complex`"),
            (tensors.iter().any(|tensor| tensor.needs_gradient), "`differentiate`"),
        ];
        let suspects: Vec<&str> = suspects.into_iter().filter_map(|(applies, name)| applies.then_some(name)).collect();
        format!("{} or the kernels", suspects.join(", "))
    }
}
