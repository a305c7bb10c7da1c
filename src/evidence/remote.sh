#!/bin/sh
# Lists and signals another host's processes, which needs no botcanary there.
# No command line is asked for.

processes() {
    ps -A -o pid= -o ppid= -o stat= -o etime= -o rss= -o comm=
}

# is_gone PID: a process that `ps` does not list may only be hidden from this user.
is_gone() {
    case $(kill -0 "$1" 2>&1) in
    *[Nn]"o such process"*) echo yes ;;
    *) echo no ;;
    esac
}

# let_continue PID...
let_continue() {
    case $(kill -CONT "$@" 2>&1) in
    *"not permitted"*) echo denied ;;
    esac
}
