//! What we use of systemd's `Manager` interface.

use zbus::{OwnedObjectPath, Result};

/// Its name, its description, its load, active and sub-states, the unit that it follows, its path,
/// and its job's id, type and path.
type Listed =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1",
    default_path = "/org/freedesktop/systemd1"
)]
pub trait Manager {
    fn load_unit(&self, name: String) -> Result<OwnedObjectPath>;

    fn restart_unit(&self, name: String, mode: String) -> Result<OwnedObjectPath>;

    fn reset_failed_unit(&self, name: String) -> Result<()>;

    /// Each one's control group, pid and command line.
    fn get_unit_processes(&self, name: String) -> Result<Vec<(String, u32, String)>>;

    fn list_units_by_patterns(
        &self,
        states: Vec<String>,
        patterns: Vec<String>,
    ) -> Result<Vec<Listed>>;

    fn subscribe(&self) -> Result<()>;

    #[zbus(signal)]
    fn job_removed(
        &self,
        id: u32,
        job: OwnedObjectPath,
        unit: String,
        result: String,
    ) -> Result<()>;
}
