#!/bin/sh
# Hands a request to `botcanary answer`, on the machine that this runs on.

# feed REQUEST PROGRAM ARGUMENT...: prints all that the program prints, and then its exit status.
feed() {
    request=$1
    shift
    unset LC_ALL TZ
    # A login without a terminal has a short PATH.
    PATH=$PATH:/usr/local/bin:/opt/homebrew/bin:$HOME/.local/bin:$HOME/.cargo/bin
    printf '%s\n' "$request" | "$@" 2>&1
    printf '\n%s\n' "$?"
}
