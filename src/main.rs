fn main() -> std::process::ExitCode {
    botcanary::cli::main()
}
