//! The restarters: they restart a service, and tell what its supervisor says. They decide nothing.

mod spec;

pub use spec::*;
