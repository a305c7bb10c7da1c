#!/bin/sh
# What botcanary runs on another host. A part's own functions follow, and then a call of one
# function, with its arguments quoted.

export LC_ALL=C TZ=UTC
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"

# run VARIABLE=VALUE... PROGRAM ARGUMENT...
run() {
    (unset LC_ALL TZ && exec env "$@")
}

# run_within SECONDS ...: a lost connection ends nothing here, so the host keeps the time itself.
run_within() {
    seconds=$1
    shift
    if command -v timeout >/dev/null; then
        run timeout -s KILL "$seconds" env "$@"
    else
        run "$@"
    fi
}

has_program() {
    command -v -- "$1" >/dev/null && echo yes || echo no
}

# read_file PATH MOST_BYTES: prints the time, the file's, and on Linux the time since the boot.
# From the next line on, it prints the file's start.
read_file() {
    # Opening a FIFO would wait for a writer.
    if [ -f "$1" ] && [ -r "$1" ]; then
        echo "$(date +%s.%N) $(date -r "$1" +%s.%N) $(cat /proc/uptime 2>/dev/null)"
        head -c "$2" -- "$1"
    elif [ -e "$1" ] || { [ -d "${1%/*}" ] && [ ! -x "${1%/*}" ]; }; then
        echo closed
    else
        echo missing
    fi
}
