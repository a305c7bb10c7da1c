//! Sets up and starts the real Hermes.

use std::process::Command;

use super::{Agent, NAME};
use crate::support::{installed, source};

pub fn command(hermes: &Agent) -> Command {
    let discord = &hermes.rig.discord;
    let mut command = hermes.rig.program(installed("hermes/bin/python"));
    command.arg(source("tests/outside/hermes/launch.py"));
    command.args([discord.api_url(), discord.gateway_url()]);
    command.env("HERMES_DISABLE_LAZY_INSTALLS", "1").env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Writes Hermes's files as they are for a bot that serves its owner, and then `env` and `yaml`.
pub fn configure(hermes: &Agent, env: &str, yaml: &str) {
    let Agent { rig, model, .. } = hermes;
    let (token, owner) = (rig.discord.token_of(hermes.id), rig.discord.owner);
    let env = format!("DISCORD_BOT_TOKEN={token}\nDISCORD_ALLOWED_USERS={owner}\n{env}");
    let yaml = format!(
        "model: {{provider: custom, default: mock, base_url: {:?}, api_key: mock, \
                  context_length: 128000}}\n\
         security: {{tirith_enabled: false, allow_lazy_installs: false}}\n\
         model_catalog: {{enabled: false}}\n\
         {yaml}",
        model.url
    );
    let (env, yaml) = match hermes.telegram_id {
        Some(id) => {
            let telegram = rig.telegram();
            let (token, owner, url) = (telegram.token_of(id), telegram.owner, telegram.api_url());
            let env = format!(
                "TELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USERS={owner}\n\
                 TELEGRAM_HOME_CHANNEL={owner}\n{env}"
            );
            (env, format!("platforms: {{telegram: {{extra: {{base_url: '{url}/bot'}}}}}}\n{yaml}"))
        }
        None => (env, yaml),
    };
    rig.write(".hermes/.env", env);
    rig.write(".hermes/config.yaml", yaml);
    // While these are fresh, it fetches no catalogue of models.
    rig.write(".hermes/models_dev_cache.json", r#"{"x": {"models": {}}}"#);
    rig.write(
        ".hermes/cache/openrouter_model_metadata.json",
        r#"{"x/x": {"context_length": 128000}}"#,
    );
}

/// A bot that serves its owner, and has admitted the canary.
pub fn install(hermes: &Agent) {
    configure(hermes, &format!("DISCORD_HOME_CHANNEL={}\n", hermes.rig.discord.general), "");
    hermes.rig.run(&["admit", "hermes", NAME]).success();
}
