//! The program that Git starts for saf's hooks. `saf` can do the same, but takes longer to load.

fn main() -> std::process::ExitCode {
    saf::hook_main()
}
