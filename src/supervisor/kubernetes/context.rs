//! Which cluster is meant. A person may switch the kubeconfig's current context at any time, and
//! another cluster may well have a workload of the same name.

use serde::{Deserialize, Serialize};

use super::status::Object;
use super::{Error, Workload};
use crate::supervisor::Tools;
use crate::supervisor::pins::{Choice, pin};

#[derive(Serialize, Deserialize)]
struct Pinned {
    /// It is empty inside a pod, which needs no kubeconfig.
    context: String,
    uid: String,
}

/// The option that keeps `kubectl` to the pinned context.
pub(super) fn option(tools: &Tools) -> Option<String> {
    let Pinned { context, .. } = tools.pinned()?;
    (!context.is_empty()).then(|| format!("--context={context}"))
}

/// What `kubectl config` prints, or nothing if it fails.
async fn config(tools: &Tools, words: &[&str]) -> String {
    let mut command = tools.hosts.command("kubectl");
    let output = tools.hosts.output(command.arg("config").args(words), "").await;
    output.map(|output| output.stdout.trim().to_owned()).unwrap_or_default()
}

impl Workload {
    pub(super) async fn choose(&self, tools: &Tools) -> Result<Choice<Object>, Error> {
        let pin_of = |context, object: &Object| pin(&Pinned { context, uid: object.uid().into() });
        let Some(pinned) = tools.pinned::<Pinned>() else {
            let context = config(tools, &["current-context"]).await;
            let object = self.get(tools).await?;
            let candidate = pin_of(context, &object);
            return Ok(Choice::for_now(object, Some(candidate)));
        };
        let error = match self.get(tools).await {
            Ok(object) if object.uid() == pinned.uid => {
                return Ok(Choice::known(object, pin(&pinned)));
            }
            Ok(object) => {
                let why = "it was deleted, and another of that name was made";
                return Ok(Choice::doubtful(why, Some(pin_of(pinned.context, &object))));
            }
            Err(error) => error,
        };
        let context = config(tools, &["current-context"]).await;
        if context == pinned.context || !self.is_gone_from(tools, &pinned.context).await {
            return Err(error);
        }
        let object = self.get(&Tools { pin: None, ..tools.clone() }).await?;
        let why =
            "it is not found in the context in which the bot answered, only in the current one";
        Ok(Choice::doubtful(why, Some(pin_of(context, &object))))
    }

    /// A cluster that is only out of reach, or that refuses the canary, may still run the bot.
    async fn is_gone_from(&self, tools: &Tools, context: &str) -> bool {
        let contexts = config(tools, &["get-contexts", "--output=name"]).await;
        if !contexts.lines().any(|it| it == context) {
            return true;
        }
        let words = ["get", &self.resource(), "--ignore-not-found", "--output=name"];
        self.kubectl(tools, &words).await.is_ok_and(|printed| printed.trim().is_empty())
    }
}
