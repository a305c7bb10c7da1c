//! The restarters, against real processes and sockets.
