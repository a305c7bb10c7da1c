//! The core does no I/O and reads no clock.

use std::path::Path;

/// All that it may name from outside itself.
const CRATES: [&str; 10] = [
    "chrono",
    "chrono_tz",
    "cron",
    "fastrand",
    "humantime",
    "regex",
    "serde",
    "serde_json",
    "std",
    "crate",
];
const OF_STD: [&str; 11] =
    ["array", "cmp", "collections", "fmt", "iter", "mem", "num", "ops", "str", "sync", "time"];
const BANNED: [&str; 9] = [
    "Instant",
    "SystemTime",
    "::now(",
    "upcoming(",
    "Rng::new",
    "print!",
    "println!",
    "dbg!",
    "HashMap",
];

fn check(path: &Path, dependencies: &[String], faults: &mut Vec<String>) -> usize {
    if path.is_dir() {
        return path
            .read_dir()
            .unwrap()
            .map(|entry| check(&entry.unwrap().path(), dependencies, faults))
            .sum();
    }
    let source = std::fs::read_to_string(path).unwrap();
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let paths = regex::Regex::new(r"(?:^|[^:\w])([a-z_]+)::(\{|\w+)").unwrap();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let outside = paths.captures_iter(line).any(|path| match (&path[1], &path[2]) {
            ("std", module) => !OF_STD.contains(&module),
            ("crate", module) => module != "core",
            ("fastrand", item) => item != "Rng",
            (root, _) => dependencies.iter().any(|name| name == root) && !CRATES.contains(&root),
        });
        if outside || BANNED.iter().any(|word| line.contains(word)) {
            faults.push(format!("{}: {}", path.display(), line.trim()));
        }
    }
    1
}

#[test]
fn the_core_names_nothing_that_does_io_reads_a_clock_or_is_random_unseeded() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manifest: toml::Table =
        std::fs::read_to_string(root.join("Cargo.toml")).unwrap().parse().unwrap();
    let dependencies = manifest["dependencies"].as_table().unwrap().keys();
    let dependencies: Vec<_> = dependencies.map(|name| name.replace('-', "_")).collect();
    let mut faults = Vec::new();
    assert!(check(&root.join("src/core"), &dependencies, &mut faults) > 30);
    assert_eq!(faults, [""; 0]);
}
