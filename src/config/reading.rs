//! What the readers of all the files share during one load.

use chrono_tz::Tz;

use super::Environment;
use super::patterns::Compiler;
use super::remark::Remarks;
use super::table::Table;
use super::variables::{Filler, Variables};

pub(super) struct Reading<'a> {
    pub(super) remarks: &'a Remarks,
    pub(super) environment: &'a Environment,
    pub(super) zone: Tz,
    pub(super) variables: Variables,
    pub(super) compiler: Compiler,
}

impl<'a> Reading<'a> {
    pub(super) fn new(remarks: &'a Remarks, environment: &'a Environment, zone: Tz) -> Self {
        let (variables, compiler) = Default::default();
        Self { remarks, environment, zone, variables, compiler }
    }

    pub(super) fn filler<'t>(&'t self, table: &'t Table<'t>, key: &'t str) -> Filler<'t> {
        Filler { variables: &self.variables, environment: self.environment, table, key }
    }
}
