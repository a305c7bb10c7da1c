#!/bin/sh
# What botcanary does to a pane of tmux. Each function's last arguments, shown as SERVER, are the
# options that choose the server. Secrets pass only through builtins and pipes.

# environment PID: prints nothing if it cannot be read.
environment() {
    base64 2>/dev/null <"/proc/$1/environ" || true
}

# obey COMMANDS SERVER: tmux would give a new process the PATH of its client, so this one has none.
obey() {
    commands=$1
    shift
    program=$(command -v tmux) || return 127
    printf '%s\n' "$commands" | (unset PATH && exec "$program" "$@" source-file -)
}

# Prints each live process's id, parent, group, session and start.
processes() {
    if [ -r /proc/self/stat ]; then
        cat /proc/[0-9]*/stat 2>/dev/null |
            awk '{ pid = $1; sub(/.*\) /, "") } NF >= 20 && $1 != "Z" { print pid, $2, $3, $4, $20 }'
    else
        ps -A -o pid= -o ppid= -o pgid= -o stat= -o lstart= | awk '$4 !~ /^Z/ { print $1, $2, $3, $3, $8 }'
    fi
}

# family LEADER KNOWN: prints ID:START of those in the leader's group or session, of those in KNOWN
# that still run, and of all their descendants.
family() {
    processes | awk -v leader="$1" -v known=" $2 " '
        { parent[$1] = $2; name[$1] = $1 ":" $5 }
        $3 == leader || $4 == leader || index(known, " " name[$1] " ") { member[$1] = 1 }
        END {
            do {
                grew = 0
                for (pid in parent) if (!(pid in member) && (parent[pid] in member)) member[pid] = grew = 1
            } while (grew)
            for (pid in member) printf "%s ", name[pid]
        }'
}

# note PANE PID SERVER: keeps the pane's processes in an option, since a crash cuts them loose.
note() {
    pane=$1 members=$(family "$2" "")
    shift 2
    if [ -n "$members" ] && [ "$members" != "$(noted "$pane" "$@")" ]; then
        obey "set-option -p -t '$pane' @botcanary-members '$members'" "$@"
    fi
}

# noted PANE SERVER
noted() {
    pane=$1
    shift
    tmux "$@" show-options -pqv -t "$pane" @botcanary-members
}

# orphans PANE LEADER: the id of a leader that has ended may have passed on, so only those count
# whose environment names the pane.
orphans() {
    for member in $(family "$2" ""); do
        if tr '\0' '\n' 2>/dev/null <"/proc/${member%%:*}/environ" | grep -qx "TMUX_PANE=$1"; then
            printf '%s ' "$member"
        fi
    done
}

# has_a_job LEADER: whether somebody has left a job in the background of a shell in that session.
has_a_job() {
    # shellcheck disable=SC2013 # Each line is one process id.
    for shell in $(cat /proc/[0-9]*/stat 2>/dev/null | awk -v leader="$1" '
        { pid = $1; is_shell = $2 ~ /sh\)$/; sub(/.*\) /, "") }
        $1 != "Z" && $4 == leader && $3 == pid && $3 != $6 && !is_shell { print $2 }'); do
        # A shell that a person types into was given no script.
        words=$(tr '\0' ' ' 2>/dev/null <"/proc/$shell/cmdline")
        if printf '%s\n' "$words" | grep -Eqx '[^ ]*sh( -[il]+| --login)* '; then
            return 0
        fi
    done
    return 1
}

signal() {
    for member in $members; do
        kill -s "$1" "${member%%:*}" 2>/dev/null
    done
}

# outwait TRIES SIGNAL: fails if some of the members still run after so many fifths of a second.
outwait() {
    tries=$1
    while members=$(family "$leader" "$members") && [ -n "$members" ]; do
        [ "$((tries -= 1))" -ge 0 ] || return 1
        signal "$2"
        sleep 0.2
    done
}

# prepare PANE PID DEAD FOLDER SERVER: finds the members. It fails, with a word, if no restart would
# work.
prepare() {
    pane=$1 pid=$2 dead=$3 folder=$4
    shift 4
    leader=$pid members=
    if [ "$dead" = 1 ]; then
        leader=none members=$(noted "$pane" "$@")
        [ -e "/proc/$pid" ] || members="$members $(orphans "$pane" "$pid")"
    fi
    members=$(family "$leader" "$members")
    if ! echo 'set-environment -hF A b' | tmux "$@" source-file -n - >/dev/null 2>&1; then
        echo version
        return 1
    elif [ -n "$folder" ] && [ ! -d "$folder" ]; then
        echo folder
        return 1
    elif has_a_job "$leader"; then
        echo job
        return 1
    fi
    for member in $members; do
        if [ "${member%%:*}" = "$PPID" ]; then
            echo canary
            return 1
        elif ! kill -s 0 "${member%%:*}" 2>/dev/null && [ -n "$(family none "$member")" ]; then
            echo foreign
            return 1
        fi
    done
}

# rehearse PANE PID DEAD FOLDER SERVER
rehearse() {
    prepare "$@" || true
}

# respawn PANE PID DEAD FOLDER SERVER_START COMMANDS SERVER: prints a word if it does not.
# `respawn-pane -k` alone only hangs up, which a frozen program outlives, as a second bot.
respawn() {
    pane=$1 pid=$2 dead=$3 folder=$4 start=$5 orders=$6
    shift 6
    seen=$(tmux "$@" display-message -p -t "$pane" '#{pid}-#{start_time} #{pane_pid} #{pane_dead}')
    if [ "$seen" != "$start $pid $dead" ]; then
        echo changed
        return
    fi
    prepare "$pane" "$pid" "$dead" "$folder" "$@" || return 0
    printf '%s' "$orders" | tmux "$@" source-file -n - || return
    tmux "$@" set-option -p -t "$pane" remain-on-exit on || return
    tmux "$@" set-option -p -t "$pane" @botcanary-ended "$pid" || return
    signal TERM
    if outwait 50 CONT || outwait 25 KILL; then
        obey "$orders" "$@"
    else
        echo survivor
    fi
}
