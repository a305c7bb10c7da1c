//! Where Claude Code sends its requests. Its transcript does not say.

use serde_json::Value;

use super::session::config_folder;
use crate::evidence::file;
use crate::evidence::member::Surroundings;

const MOST_BYTES: u64 = 1 << 20;
const USUAL: &str = "https://api.anthropic.com";

/// A setting's `env` outranks the process's own variable. Blocks.
pub(super) fn url(around: &Surroundings) -> Option<String> {
    let of_project = ["settings.local.json", "settings.json"]
        .map(|name| Some(around.folder.as_ref()?.join(".claude").join(name)));
    let paths =
        of_project.into_iter().chain([config_folder(around).map(|it| it.join("settings.json"))]);
    let settings: Vec<Value> =
        paths.filter_map(|path| Some(file::json(&path?, MOST_BYTES).ok()?.0)).collect();
    by_variables(|name| {
        let set = settings.iter().find_map(|it| it["env"][name].as_str());
        set.or_else(|| around.variable(name)).filter(|it| !it.is_empty()).map(str::to_owned)
    })
}

/// `None` at a cloud's usual address, which depends on the account's region.
fn by_variables(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let is_chosen = |cloud: &&str| {
        variable(&format!("CLAUDE_CODE_USE_{cloud}")).is_some_and(|it| it != "0" && it != "false")
    };
    match ["BEDROCK", "VERTEX", "FOUNDRY"].into_iter().find(is_chosen) {
        Some(cloud) => variable(&format!("ANTHROPIC_{cloud}_BASE_URL")),
        None => variable("ANTHROPIC_BASE_URL").or_else(|| Some(USUAL.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cloud_is_never_taken_for_anthropic() {
        let url = |set: &[(&str, &str)]| {
            by_variables(|name| set.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
        };
        assert_eq!(url(&[("CLAUDE_CODE_USE_VERTEX", "0")]).unwrap(), USUAL);
        assert_eq!(url(&[("ANTHROPIC_BASE_URL", "http://llm")]).unwrap(), "http://llm");
        assert_eq!(
            url(&[("CLAUDE_CODE_USE_BEDROCK", "1"), ("ANTHROPIC_BASE_URL", "http://llm")]),
            None
        );
    }
}
