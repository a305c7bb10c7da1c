//! A workload on Kubernetes.

use std::fmt;

use crate::core::words::worded;

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub namespace: String,
    pub kind: WorkloadKind,
    pub name: String,
}

worded! {
    WorkloadKind {
        Deployment = "deployment",
        StatefulSet = "statefulset",
    }
}

impl Workload {
    /// From `namespace/kind/name`, with the kind in any of the spellings that `kubectl` takes.
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_name = |part: &str| {
            let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
            part.len() <= 253
                && part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(allowed)
        };
        let (namespace, kind, name) = match text.trim().split('/').collect::<Vec<_>>()[..] {
            [namespace, kind, name] if is_name(namespace) && is_name(name) => {
                (namespace.to_owned(), kind.to_ascii_lowercase(), name.to_owned())
            }
            _ => return Err("write namespace/kind/name, as in `bots/deployment/ceo`".to_owned()),
        };
        let kind = match kind.trim_end_matches(".apps") {
            "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
            "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
            _ => return Err("the kind must be `deployment` or `statefulset`".to_owned()),
        };
        Ok(Self { namespace, kind, name })
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.kind, self.name)
    }
}
