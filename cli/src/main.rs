//! The `saf` command.

fn main() -> std::process::ExitCode {
    saf::command_main()
}
