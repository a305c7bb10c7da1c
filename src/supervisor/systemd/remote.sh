#!/bin/sh
# What botcanary asks of another host's systemd.

export SYSTEMD_COLORS=0

# look SCOPE UNIT PROPERTIES: prints sections, each under a line `## name`.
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
    [ -n "$group" ] || return 0
    grep -s 'active_file ' "/sys/fs/cgroup$group/memory.stat"
    pids=$(find "/sys/fs/cgroup$group" "/sys/fs/cgroup/systemd$group" -name cgroup.procs \
        -exec cat {} + 2>/dev/null)
    for pid in $pids; do
        grep -s '^VmRSS:' "/proc/$pid/status"
    done

    echo '## pids'
    for pid in $pids; do
        # With hidepid, another user's process would look as if it were gone.
        [ -r "/proc/$pid/stat" ] && echo "$pid"
    done
    return 0
}

# queue SCOPE UNIT MODE RESET_FIRST
queue() {
    [ "$4" = true ] && systemctl "--$1" --no-ask-password reset-failed -- "$2" 2>/dev/null
    systemctl "--$1" --no-ask-password "--job-mode=$3" restart -- "$2"
}
