fn main() -> std::process::ExitCode {
    tensorcert::main(&[])
}
