//! Imports point one way.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::source;

/// The parts of `src`, from the top. Each imports only from the rows below its own.
const LAYERS: [&str; 13] = [
    "cli fuzz",
    "setup demo",
    "daemon",
    "chat",
    "control view admit",
    "config",
    "supervisor evidence store",
    "discord telegram",
    "host",
    "bug clock finding http platform replace secret user",
    "mask",
    "encode",
    "core",
];

/// The rooms of the core, in the same way.
const ROOMS: [&str; 13] = [
    "engine",
    "status",
    "rescue",
    "diagnosis",
    "fleet",
    "service",
    "inside",
    "bot",
    "probe",
    "canary",
    "page",
    "edge",
    "base",
];

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter((path.extension() == Some("rs".as_ref())).then(|| path.into())),
    }
}

#[test]
fn each_part_imports_only_from_the_layers_below_it() {
    imports_point_down("src", &LAYERS);
}

#[test]
fn each_room_of_the_core_imports_only_from_the_rooms_below_it() {
    imports_point_down("crates/core/src", &ROOMS);
}

#[test]
fn the_core_knows_nothing_of_discord() {
    let mut files = rust_files(&source("crates/core/src"));
    assert!(!files.is_empty());
    files.retain(|file| fs::read_to_string(file).unwrap().to_lowercase().contains("discord"));
    assert!(files.is_empty(), "{files:#?}");
}

/// A name that is taken from the crate's root, and not by its own path, is in no layer.
fn imports_point_down(folder: &str, layers: &[&str]) {
    let layer = |part: &str| {
        let row = layers.iter().position(|row| row.split(' ').any(|it| it == part));
        row.unwrap_or_else(|| panic!("give `{part}` its place among the layers of {folder}"))
    };
    let import = Regex::new(r"(?:^|[^$\w])crate::(\w+|\{[^}]*)").unwrap();
    let (mut seen, mut upward) = (0, Vec::new());
    for entry in fs::read_dir(source(folder)).unwrap() {
        let path = entry.unwrap().path();
        let part = path.file_stem().unwrap().to_str().unwrap();
        for file in rust_files(&path).into_iter().filter(|_| !["lib", "main"].contains(&part)) {
            let text = fs::read_to_string(&file).unwrap();
            let paths =
                import.captures_iter(&text).flat_map(|it| it.extract::<1>().1[0].split(','));
            let others =
                paths.filter_map(|it| it.trim_matches(['{', ' ', '\n']).split("::").next());
            for other in others.filter(|other| ![part, ""].contains(other)) {
                seen += 1;
                if layer(other) <= layer(part) {
                    upward.push(format!("{} imports {other}", file.display()));
                }
            }
        }
    }
    assert!(seen > 0 && upward.is_empty(), "{upward:#?}");
}
