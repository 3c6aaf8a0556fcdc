# Functions that install a tool unless it is installed already.

apt_install() {
    dpkg --status "$@" > /dev/null 2>&1 && return
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$EUID" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends "$@"
}

# once DIRECTORY COMMAND...: runs COMMAND to fill DIRECTORY, unless the same command has finished before.
once() {
    local directory=$1
    shift
    [ "$(cat "$directory.done" 2> /dev/null)" = "$*" ] && [ -d "$directory" ] && return
    rm -rf "$directory" "$directory.done"
    mkdir -p "$(dirname "$directory")"
    "$@"
    echo "$*" > "$directory.done"
}

# conda_install DIRECTORY ARGUMENT...
conda_install() {
    once "$1" micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}
