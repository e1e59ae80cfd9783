//! The instructions that native code may need beyond its architecture's own.

use std::env::consts::ARCH;

/// Rust's name for each set that a compiler uses by itself, that compiler's macro, and whether this CPU has it.
// Each detection macro exists on its own architecture only.
fn known() -> Vec<(&'static str, &'static str, bool)> {
    macro_rules! sets {
        ($detected:ident: $($name:tt $macro:literal)*) => { vec![$(($name, $macro, std::arch::$detected!($name))),*] };
    }
    #[cfg(target_arch = "x86_64")]
    return sets!(is_x86_feature_detected:
        "sse3" "__SSE3__" "ssse3" "__SSSE3__" "sse4.1" "__SSE4_1__" "sse4.2" "__SSE4_2__" "sse4a" "__SSE4A__"
        "popcnt" "__POPCNT__" "lzcnt" "__LZCNT__" "movbe" "__MOVBE__" "bmi1" "__BMI__" "bmi2" "__BMI2__"
        "f16c" "__F16C__" "fma" "__FMA__" "gfni" "__GFNI__" "avx" "__AVX__" "avx2" "__AVX2__" "avxvnni" "__AVXVNNI__"
        "avx512f" "__AVX512F__" "avx512bw" "__AVX512BW__" "avx512cd" "__AVX512CD__" "avx512dq" "__AVX512DQ__"
        "avx512vl" "__AVX512VL__" "avx512vbmi" "__AVX512VBMI__" "avx512vbmi2" "__AVX512VBMI2__"
        "avx512vnni" "__AVX512VNNI__" "avx512bitalg" "__AVX512BITALG__" "avx512vpopcntdq" "__AVX512VPOPCNTDQ__"
        "avx512bf16" "__AVX512BF16__" "avx512fp16" "__AVX512FP16__"
    );
    #[cfg(target_arch = "aarch64")]
    return sets!(is_aarch64_feature_detected:
        "dotprod" "__ARM_FEATURE_DOTPROD" "fp16" "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC" "sha3" "__ARM_FEATURE_SHA3"
        "i8mm" "__ARM_FEATURE_MATMUL_INT8" "bf16" "__ARM_FEATURE_BF16" "sve" "__ARM_FEATURE_SVE" "sve2" "__ARM_FEATURE_SVE2"
    );
}

/// Those that a compiler with these predefined macros may use.
pub(crate) fn instructions_in(macros: &str) -> Vec<String> {
    let used = known().into_iter().filter(|(_, name, _)| macros.contains(&format!("#define {name} ")));
    used.map(|(name, ..)| name.to_owned()).collect()
}

pub(crate) fn has_instructions(name: &str) -> bool {
    known().into_iter().any(|(own, _, is_present)| own == name && is_present)
}

/// Makes the C compiler build for a CPU by this name.
pub(crate) fn flag_for(chip: &str) -> String {
    format!("-{}={chip}", if ARCH == "x86_64" { "march" } else { "mcpu" })
}
