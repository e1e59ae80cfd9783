fn main() -> std::process::ExitCode {
    tensorcert::test_cases(example_backend::DEVICE, &["cases"])
}
