//! Programs that pack and unpack.

use super::call::Call;
use super::{Does, Program};
use crate::effect::Reach;
use crate::shell::Shell;
use crate::text::{FETCHED, UNKNOWN};

pub const PROGRAMS: &[Program] = &[
    ("tar gtar bsdtar", Does::Prints(tar)),
    ("zip", Does::Acts(zip)),
    ("unzip", Does::Acts(unzip)),
    ("7z 7za 7zz rar", Does::Acts(seven_zip)),
    ("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd pigz lz4 brotli", Does::Prints(compress)),
];

fn tar(shell: &mut Shell, call: &Call) -> String {
    // The first word is a cluster of options even without its dash.
    let mut args = call.args.to_vec();
    args.iter_mut().take(1).filter(|first| !first.starts_with('-')).for_each(|first| first.insert(0, '-'));
    let valued =
        "-f --file -C --directory --exclude -X --exclude-from -T --files-from --transform --strip-components -I";
    let options = call.with_args(&args).options(valued);
    let (archive, directory) = (options.value("-f --file").unwrap_or("-"), options.value("-C --directory"));
    let inside = |member: &str| {
        directory.filter(|_| !member.starts_with('/')).map_or(member.to_owned(), |it| format!("{it}/{member}"))
    };
    if options.has("-c --create -r --append -u --update") {
        shell.write(archive);
        for member in &options.operands {
            shell.read(&inside(member));
            if options.has("--remove-files") {
                shell.delete(&inside(member), Reach::Recursive);
            }
        }
    } else {
        shell.read(archive);
        if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
            options.operands.iter().for_each(|member| shell.write(&inside(member)));
            unpack_into(shell, directory);
        }
    }
    call.derived_output()
}

/// What an archive holds is unknown, so only a directory that is named for it counts.
fn unpack_into(shell: &mut Shell, directory: Option<&str>) {
    directory
        .filter(|it| !matches!(*it, "." | "./"))
        .into_iter()
        .for_each(|it| shell.write(&format!("{it}/{UNKNOWN}")));
}

fn zip(shell: &mut Shell, call: &Call) {
    let end = call.args.iter().position(|arg| arg == "-x" || arg == "--exclude").unwrap_or(call.args.len());
    let options = call.with_args(&call.args[..end]).options("-P -b -n");
    options.operands.iter().take(1).for_each(|archive| shell.write(archive));
    for file in options.operands_from(1) {
        shell.read(file);
        if options.has("-m --move") {
            shell.delete(file, Reach::Recursive);
        }
    }
}

fn unzip(shell: &mut Shell, call: &Call) {
    let options = call.options("-d -P -x");
    options.operands.iter().for_each(|file| shell.read(file));
    if !options.has("-l -t -p -v -Z") {
        unpack_into(shell, options.value("-d"));
    }
}

fn seven_zip(shell: &mut Shell, call: &Call) {
    let options = call.options("-o -p -x");
    match options.operands[..] {
        ["a" | "u", archive, ref files @ ..] => {
            shell.write(archive);
            files.iter().for_each(|file| shell.read(file));
        }
        _ => {
            options.operands_from(1).iter().for_each(|file| shell.read(file));
            unpack_into(shell, options.value("-o"));
        }
    }
}

fn compress(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("-S -o -T");
    let expands = call.name.contains("un") || options.has("-d --decompress");
    for file in &options.operands {
        shell.read(file);
        if options.has("-c --stdout -t --test -l --list") {
            continue;
        }
        let packed = format!("{file}.{}", if call.name.contains("gz") { "gz" } else { call.name });
        let plain = file.rsplit_once('.').map_or(*file, |(stem, _)| stem);
        shell.write(options.value("-o").unwrap_or(if expands { plain } else { &packed }));
        if !options.has("-k --keep") && !matches!(call.name, "zstd" | "unzstd" | "lz4" | "brotli") {
            shell.move_away(file);
        }
    }
    if expands && call.input.is_some() { FETCHED.into() } else { call.derived_output() }
}
