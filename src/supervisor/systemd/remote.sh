#!/bin/sh
# What botcanary runs on another host. A call of one function, with its arguments quoted, follows.

export LC_ALL=C TZ=UTC SYSTEMD_COLORS=0
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"

# look SCOPE UNIT PROPERTIES REPORT_FILE MOST_BYTES: prints sections, each under a line `## name`.
look() {
    # Before version 247, times come in whole seconds only.
    shown=$(systemctl "--$1" show --timestamp=us+utc "--property=$3" -- "$2" 2>/dev/null) ||
        shown=$(systemctl "--$1" show "--property=$3" -- "$2") || return
    printf '%s\nNow=%s\n' "$shown" "$(date +%s.%N)"

    restarts=$(printf '%s\n' "$shown" | sed -n 's/^NRestarts=//p')
    if [ "${restarts:-0}" != 0 ]; then
        # The id is that of systemd's message "process exited", which ExecStop= gets too. With
        # --since, some versions count lines from the oldest unless told to go backwards.
        [ "$1" = user ] && field=USER_UNIT || field=UNIT
        journalctl --quiet --reverse --lines=1 --since=-1h --output=export "$field=$2" \
            MESSAGE_ID=98e322203f7a4ed290d09fe03c09fe15 COMMAND=ExecStart 2>/dev/null |
            grep -a '^EXIT_'
    fi

    echo '## memory'
    group=$(printf '%s\n' "$shown" | sed -n 's/^ControlGroup=//p')
    if [ -n "$group" ]; then
        grep -s 'active_file ' "/sys/fs/cgroup$group/memory.stat"
        find "/sys/fs/cgroup$group" "/sys/fs/cgroup/systemd$group" -name cgroup.procs \
            -exec cat {} + 2>/dev/null | while read -r pid; do
            grep -s '^VmRSS:' "/proc/$pid/status"
        done
    fi

    # Opening a FIFO would wait for a writer.
    if [ -f "$4" ] && [ -r "$4" ]; then
        printf '## report\n%s\n' "$(date -r "$4" +%s.%N)"
        head -c "$5" -- "$4"
    fi
    return 0
}

# queue SCOPE UNIT MODE RESET_FIRST
queue() {
    [ "$4" = true ] && systemctl "--$1" --no-ask-password reset-failed -- "$2" 2>/dev/null
    systemctl "--$1" --no-ask-password "--job-mode=$3" restart -- "$2"
}

# run VARIABLE=VALUE... PROGRAM ARGUMENT...
run() {
    (unset LC_ALL TZ && exec env "$@")
}

has_program() {
    command -v -- "$1" >/dev/null && echo yes || echo no
}

has_report() {
    if [ -f "$1" ] && [ -r "$1" ]; then
        echo yes
    elif [ -e "$1" ] || { [ -d "${1%/*}" ] && [ ! -x "${1%/*}" ]; }; then
        echo unreadable
    else
        echo no
    fi
}
