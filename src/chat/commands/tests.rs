//! Every view, against Discord's limits.
