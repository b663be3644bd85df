//! Reads the layers in order of precedence.

use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::{Config, Flags, Layer, Project, TOML, Tier, startup, user_folder};
use crate::hosts::Launch;
use crate::hosts::codex::schema;
use crate::hosts::kit::{Document, Flaw};
use crate::hosts::tables::CODEX;
use crate::machine::{Machine, Read};
use crate::model::{Cause, Setup, Source};
use crate::syntax::document::{self, Format, Loaded, Node};

/// The name that Codex gives the flags' layer in approval keys.
const FLAGS_FILE: &str = "/<session-flags>/config.toml";

/// Of its managed preferences on a Mac.
const DOMAIN: &str = "com.openai.codex";

type Check = fn(&Node) -> Option<Flaw>;

pub fn load<'a>(launch: Launch<'a>, setup: &mut Setup) -> Config<'a> {
    let machine = launch.machine;
    let flags = super::flags::parse(launch.args);
    let start = machine.expand(flags.value("--cd").unwrap_or("."), launch.project);
    let (home, system) = (user_folder(machine), CODEX.place(machine, "system"));
    let mut reader = Reader { machine, setup };

    let mut layers = vec![reader.layer(Tier::System, system.join("config.toml"), None)];
    let doubts_before = reader.setup.doubts.len();
    layers.extend(reader.user_layers(&home, &flags));
    let approvals_unknown = reader.setup.doubts.get(doubts_before).cloned();
    let below_project = layers.len();
    layers.push(reader.flags_layer(&flags));
    layers.push(reader.layer(Tier::LegacyManaged, system.join("managed_config.toml"), None));
    let profiles = machine.profiles(DOMAIN);
    for file in profiles.iter().rev() {
        let settings = reader.in_profile(file, "config_toml_base64", schema::config);
        layers.extend(settings.map(|it| Layer {
            tier: Tier::LegacyManaged,
            file: file.clone(),
            settings: Some(it),
            off: None,
        }));
    }
    let mut requirements: Vec<Node> = (profiles.iter())
        .filter_map(|file| reader.in_profile(file, "requirements_toml_base64", schema::requirements))
        .collect();
    requirements.extend(reader.settings(&system.join("requirements.toml"), schema::requirements));
    reader.setup.config_files.extend(profiles);

    let project = Project::at(&start);
    let mut config = Config { machine, flags, home, start, project, layers, requirements, approvals_unknown };
    // A project has no say in where its root is, or in whether it is trusted.
    config.project = Project::find(&config);
    let project_layers: Vec<Layer> = (config.project.config_folders(&config).iter())
        .map(|folder| {
            let off = config.project.distrust(&config, folder);
            reader.layer(Tier::Project, folder.join(".codex/config.toml"), off)
        })
        .collect();
    config.layers.splice(below_project..below_project, project_layers);

    setup.doubts.extend(startup::check_merged(&config));
    setup.findings.extend(
        config.in_force().flat_map(|layer| &layer.settings).flat_map(|it| CODEX.pitfalls("config", it)),
    );
    setup.assumptions.extend(unseen_sources(machine));
    config
}

struct Reader<'a> {
    machine: &'a Machine,
    setup: &'a mut Setup,
}

impl Reader<'_> {
    fn user_layers(&mut self, home: &Path, flags: &Flags) -> Vec<Layer> {
        let file = home.join("config.toml");
        let mut layers = vec![if flags.has("--ignore-user-config") {
            self.machine.skip(&file, "--ignore-user-config");
            // The folder's `hooks.json` and rules still load.
            Layer { tier: Tier::User, file, settings: None, off: None }
        } else {
            self.layer(Tier::User, file, None)
        }];
        if let Some(name) = flags.value("--profile").filter(|_| !flags.has("--ignore-user-config")) {
            layers.push(self.layer(Tier::Profile, home.join(format!("{name}.config.toml")), None));
        }
        layers
    }

    fn flags_layer(&mut self, flags: &Flags) -> Layer {
        let source = Source::new(FLAGS_FILE, super::flags::settings(flags).to_string());
        let settings = self.accept(document::parse(&source, Format::Toml), schema::config);
        Layer { tier: Tier::Flags, file: FLAGS_FILE.into(), settings, off: None }
    }

    fn layer(&mut self, tier: Tier, file: PathBuf, off: Option<Cause>) -> Layer {
        let check = if tier == Tier::Project { schema::project_config } else { schema::config };
        let doubts_before = self.setup.doubts.len();
        let settings = self.settings(&file, check);
        if off.is_some() {
            // A mistake in a layer that is off changes no label until the folder is trusted.
            let latent = self.setup.doubts.drain(doubts_before..).map(|cause| Cause {
                text: format!("{} This applies once the folder is trusted.", cause.text),
                ..cause
            });
            self.setup.findings.extend(latent);
            if settings.is_some() {
                self.machine.skip(&file, "the folder is not trusted");
            }
        }
        Layer { tier, file, settings, off }
    }

    fn settings(&mut self, file: &Path, check: Check) -> Option<Node> {
        self.setup.config_files.push(file.to_owned());
        self.accept(document::load(self.machine, file, TOML), check)
    }

    /// A profile holds each TOML file as base64 under one key.
    fn in_profile(&mut self, file: &Path, key: &str, check: Check) -> Option<Node> {
        let loaded = match self.machine.read_profile(file) {
            Read::Absent => Loaded::Absent,
            Read::Unreadable(cause) => Loaded::Unreadable(cause),
            Read::Text(profile) => {
                let profile: serde_json::Value = serde_json::from_str(&profile.text).ok()?;
                let bytes = profile.get(key)?.as_str().and_then(|text| STANDARD.decode(text.trim()).ok());
                match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
                    Some(text) => document::parse(&Source::new(file, text), Format::Toml),
                    None => Loaded::Unreadable(
                        self.machine.unreadable(file, &format!("`{key}` is not text in base64")),
                    ),
                }
            }
        };
        self.accept(loaded, check)
    }

    fn accept(&mut self, loaded: Loaded, check: Check) -> Option<Node> {
        let (settings, doubt) = vet(self.machine, loaded, check);
        self.setup.doubts.extend(doubt);
        settings
    }
}

/// A project's `config.toml` that is no layer itself, and what is wrong with it.
pub fn read_project_settings(machine: &Machine, file: &Path) -> (Option<Node>, Option<Cause>) {
    vet(machine, document::load(machine, file, TOML), schema::project_config)
}

fn vet(machine: &Machine, loaded: Loaded, check: Check) -> (Option<Node>, Option<Cause>) {
    match Document::of(loaded).map(|file| file.map(|file| file.checked(check))) {
        Ok(None) => (None, None),
        Err(cause) => (None, Some(cause)),
        Ok(Some(Document { node, flaw })) => {
            (Some(node), flaw.map(|it| startup::refusal(machine, &it.what, it.at)))
        }
    }
}

fn unseen_sources(machine: &Machine) -> Option<String> {
    let text = "No cloud-managed config changes Codex's hooks: census cannot read one.";
    (!machine.project_only()).then(|| text.to_owned())
}
