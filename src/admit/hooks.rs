//! Our hooks in Claude Code's `settings.json`, beside the user's own.

use std::path::Path;

use miette::{Result, miette};
use serde_json::{Value, json};

use super::json::{self, Object};
use super::{Proposal, report};
use crate::encode::shell_word;

/// What tells our hooks from the user's, wherever the program is installed.
const MARK: &str = " hook claude-code --report-file ";

/// So that even a program that has been removed or replaced cannot fail a tool call.
const NEVER_FAIL: &str = " || true";

/// Begins a comment at the end of our command. It names the keys that the user had left empty, which
/// `--undo` could not otherwise tell from those that we added.
const KEEPS: &str = " # --undo keeps ";

/// In seconds. The hook gives up by itself well before this.
const TIMEOUT: u32 = 5;

pub(super) struct Hook<'a> {
    pub program: &'a Path,
    pub report_file: Option<&'a Path>,
    pub default: &'a Path,
}

/// `original` is the copy that 0.2.0 made of the settings, if it is still there.
pub(super) fn install(text: Option<&str>, original: Option<&str>, hook: &Hook) -> Result<Proposal> {
    let mut settings = json::parse(text)?;
    let kept = left_empty(&settings, original);
    let warning = (settings.get("disableAllHooks") == Some(&Value::Bool(true)))
        .then(|| "\"disableAllHooks\" is set, so no report will be written".to_owned());

    let events = json::object(&mut settings, "hooks")?;
    let installed = ours(events);
    let report_file = match (hook.report_file, installed.iter().find_map(|(_, h)| report_file(h))) {
        (None, Some(file)) => file.to_owned(),
        (asked, _) => quote(asked.unwrap_or(hook.default))?,
    };
    let comment = if kept.is_empty() { String::new() } else { KEEPS.to_owned() + &kept.join(" ") };
    let command = format!("{}{MARK}{report_file}{NEVER_FAIL}{comment}", quote(hook.program)?);
    let handler = json!({"type": "command", "command": command, "timeout": TIMEOUT});

    let in_place = installed.len() == report::EVENTS.len()
        && report::EVENTS.iter().all(|event| installed.contains(&(event, &handler)));
    if in_place {
        let proposal = Proposal::keep(format!("already has the hooks that write {report_file}"));
        return Ok(Proposal { warning, ..proposal });
    }
    take_out(events, &kept);
    for event in report::EVENTS {
        json::array(events, event)?.push(json!({"hooks": [handler]}));
    }
    let summary = format!("add the hooks that write {report_file}\n+ {command}");
    Ok(Proposal { warning, ..Proposal::change(json::print(settings, text), summary) })
}

/// Whether our hooks write another file than `hook` asks for. `None` if there are none.
pub(super) fn writes_another(text: Option<&str>, hook: &Hook) -> Result<Option<bool>> {
    let mut settings = json::parse(text)?;
    let asked = quote(hook.report_file.unwrap_or(hook.default))?;
    let installed = ours(json::object(&mut settings, "hooks")?);
    Ok(installed.first().map(|(_, handler)| report_file(handler) != Some(&asked)))
}

pub(super) fn remove(text: Option<&str>, original: Option<&str>) -> Result<Proposal> {
    let mut settings = json::parse(text)?;
    let kept = left_empty(&settings, original);
    let events = json::object(&mut settings, "hooks")?;
    if ours(events).is_empty() {
        return Ok(Proposal::keep("has no hooks of ours"));
    }
    take_out(events, &kept);
    if events.is_empty() && !kept.contains(&"hooks") {
        settings.shift_remove("hooks");
    }
    Ok(Proposal::change(json::print(settings, text), "remove our hooks"))
}

/// Each of our handlers, with its event.
fn ours(events: &Object) -> Vec<(&str, &Value)> {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let handlers = events.iter().flat_map(|(event, groups)| {
        items(groups).flat_map(|group| items(&group["hooks"])).map(|hook| (event.as_str(), hook))
    });
    handlers.filter(|(_, handler)| report_file(handler).is_some()).collect()
}

/// Which of the keys that we fill, `hooks` and its events, the user had written and left empty.
fn left_empty(settings: &Object, original: Option<&str>) -> Vec<&'static str> {
    let original = json::parse(original).unwrap_or_default();
    let mut found = Vec::new();
    for file in [settings, &original] {
        let Some(Value::Object(events)) = file.get("hooks") else { continue };
        if events.is_empty() {
            found.push("hooks");
        }
        let empty =
            events.iter().filter(|(_, groups)| groups.as_array().is_some_and(Vec::is_empty));
        found.extend(empty.map(|(event, _)| event.as_str()));
        for (_, noted) in ours(events).into_iter().filter_map(|(_, handler)| parse(handler)) {
            found.extend(noted.split(' '));
        }
    }
    ["hooks"].into_iter().chain(report::EVENTS).filter(|key| found.contains(key)).collect()
}

/// Removes our handlers, and the groups and events that held nothing else, but for those in `kept`.
fn take_out(events: &mut Object, kept: &[&str]) {
    /// Whether `list` is worth keeping once `keep` has thinned it.
    fn thin(list: Option<&mut Value>, keep: impl FnMut(&mut Value) -> bool) -> bool {
        let Some(Value::Array(list)) = list else { return true };
        let was_empty = list.is_empty();
        list.retain_mut(keep);
        was_empty || !list.is_empty()
    }
    events.retain(|event, groups| {
        thin(Some(groups), |group| thin(group.get_mut("hooks"), |h| report_file(h).is_none()))
            || kept.contains(&event.as_str())
    });
}

/// The file that a handler writes, quoted for the shell, if the handler is ours.
fn report_file(handler: &Value) -> Option<&str> {
    Some(parse(handler)?.0)
}

/// The report file of one of our handlers, and the keys that its comment names.
fn parse(handler: &Value) -> Option<(&str, &str)> {
    let (file, comment) =
        handler["command"].as_str()?.split_once(MARK)?.1.rsplit_once(NEVER_FAIL)?;
    let kept = if comment.is_empty() { "" } else { comment.strip_prefix(KEEPS)? };
    Some((file, kept))
}

/// Claude Code runs a hook through `sh`, but first fills in placeholders like `${CLAUDE_…}`.
fn quote(path: &Path) -> Result<String> {
    let text =
        path.to_str().filter(|text| !text.contains(char::is_control) && !text.contains("${"));
    let text = text.ok_or_else(|| {
        miette!(help = "Choose a plainer path.", "{path:?} cannot be written in a hook's command")
    })?;
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    Ok(if is_plain { text.to_owned() } else { shell_word(text) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(text: &str, program: &str, report_file: Option<&str>) -> Option<String> {
        let (program, default) = (Path::new(program), Path::new("/default"));
        let hook = Hook { program, report_file: report_file.map(Path::new), default };
        install(Some(text), None, &hook).unwrap().text
    }

    fn value(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn the_users_hooks_come_first_and_outlast_ours() {
        let lint = json!({"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]});
        let before = json!({"hooks": {"PreToolUse": [lint, {"hooks": []}], "Setup": []}, "x": 1});

        let after = installed(&before.to_string(), "/bin/botcanary", None).unwrap();
        let groups = &value(&after)["hooks"]["PreToolUse"];
        assert_eq!(groups[0], lint);
        assert_eq!(
            groups[2]["hooks"][0]["command"],
            "/bin/botcanary hook claude-code --report-file /default || true"
        );
        assert_eq!(value(&remove(Some(&after), None).unwrap().text.unwrap()), before);
    }

    #[test]
    fn a_hook_that_the_user_added_to_our_group_stays() {
        let mut settings = value(&installed("{}", "/botcanary", None).unwrap());
        let theirs = json!({"type": "command", "command": "beep"});
        settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());

        assert_eq!(installed(&settings.to_string(), "/botcanary", None), None);
        let undone = remove(Some(&settings.to_string()), None).unwrap().text.unwrap();
        assert_eq!(value(&undone), json!({"hooks": {"Stop": [{"hooks": [theirs]}]}}));
    }

    #[test]
    fn a_program_that_moved_replaces_its_hooks_and_keeps_their_report_file() {
        let old = installed("{}", "/old/botcanary", Some("/run/it's here")).unwrap();
        assert_eq!(installed(&old, "/new/botcanary", None), Some(old.replace("/old/", "/new/")));
    }
}
