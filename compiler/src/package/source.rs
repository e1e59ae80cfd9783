//! The C source of a package's library.

use std::fmt::Write;

use tensorcert_program::ConstantsIn;

use super::{ABI_VERSION, HEADER};
use crate::kernel::source::kernel_name;
use crate::target::Files;

const ALIGNMENT: usize = 64;

/// The CPU's source for one part, with the count of its kernels.
pub(super) type Kernels<'a> = (&'a str, usize);

/// `constants` has the data of those that go into the library.
pub(super) fn files(constants: &[Option<&[u8]>], way: ConstantsIn, parts: &[Kernels]) -> Files {
    let mut files = Files::from([(HEADER.0.to_owned(), HEADER.1.to_vec())]);
    let mut text = format!("#include \"{}\"\n{SYMBOLS}", HEADER.0);
    let (mut addresses, mut kernels) = (String::new(), String::new());
    for (number, data) in constants.iter().enumerate() {
        let name = format!("constant{number}");
        match data {
            Some(data) if way == ConstantsIn::Source => text += &array(&name, data),
            Some(data) => {
                text += &format!("EMBED({name}, {ALIGNMENT});\n");
                files.insert(format!("{name}.bin"), data.to_vec());
            }
            None => {}
        }
        addresses += &format!("{}, ", if data.is_some() { &name } else { "0" });
    }
    for (part, &(source, count)) in parts.iter().enumerate() {
        let own = |number| format!("part{part}_{}", kernel_name(number));
        let renames: String =
            (0..count).map(|number| format!("#define {} {}\n", kernel_name(number), own(number))).collect();
        files.insert(format!("part{part}.c"), (renames + source).into_bytes());
        text.extend(
            (0..count).map(|number| {
                format!("void {}(void *const *, const long long *, long long, long long);\n", own(number))
            }),
        );
        kernels.extend((0..count).map(|number| own(number) + ", "));
    }
    text += &format!(
        "static const unsigned char *const constants[] = {{{addresses}0}};
static const TensorcertKernel kernels[] = {{{kernels}0}};
__attribute__((visibility(\"default\"))) const TensorcertLibrary tensorcert_library = {{{ABI_VERSION}, constants, kernels}};
"
    );
    files.insert("model.c".to_owned(), text.into_bytes());
    files
}

/// The assembler reads the file, so the compiler never sees the data.
const SYMBOLS: &str = r#"#ifdef __APPLE__
#define READ_ONLY "__TEXT,__const"
#else
#define READ_ONLY ".rodata"
#endif
#define EMBED(name, alignment) \
  __asm__(".pushsection " READ_ONLY "\n.balign " #alignment "\n" #name ":\n.incbin \"" #name ".bin\"\n.byte 0\n.popsection"); \
  extern const unsigned char name[] __asm__(#name) __attribute__((visibility("hidden")))
"#;

/// Compilers read a string far faster than a list of numbers.
fn array(name: &str, data: &[u8]) -> String {
    let mut text = format!("static _Alignas({ALIGNMENT}) const unsigned char {name}[] = \"\"");
    for line in data.chunks(32) {
        text += "\n  \"";
        line.iter().for_each(|byte| write!(text, "\\{byte:03o}").expect("a string takes every write"));
        text += "\"";
    }
    text + ";\n"
}
