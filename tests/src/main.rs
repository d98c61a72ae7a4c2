fn main() -> std::process::ExitCode {
    assize::main()
}
