//! The durable cache behind a handshake's ninth check.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use assize_wire::Hash;

/// A handshake may be of the epoch before its client's, and one client may be an epoch behind another.
const EARLIER_EPOCHS_KEPT: u64 = 2;

/// The sessions already accepted, as one empty file each in a folder for their epoch. Creating a file
/// is atomic, so any number of processes can share the cache.
#[derive(Debug, Clone)]
pub struct ReplayCache(PathBuf);

impl ReplayCache {
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder).map(|()| Self(folder.to_owned()))
    }

    /// Records a session durably, and gives whether it was new.
    pub fn record(&self, epoch: u64, key: Hash) -> io::Result<bool> {
        let folder = self.0.join(epoch.to_string());
        if is_new(fs::create_dir(&folder))? {
            File::open(&self.0)?.sync_all()?;
            self.forget_before(epoch.saturating_sub(EARLIER_EPOCHS_KEPT))?;
        }
        let first_time = is_new(File::create_new(folder.join(key.to_string())))?;
        File::open(&folder)?.sync_all()?;
        Ok(first_time)
    }

    /// A handshake of an old epoch fails an earlier check, so its record is of no more use.
    fn forget_before(&self, epoch: u64) -> io::Result<()> {
        for folder in fs::read_dir(&self.0)? {
            let folder = folder?;
            if folder
                .file_name()
                .to_str()
                .and_then(|name| name.parse().ok())
                .is_some_and(|old: u64| old < epoch)
            {
                match fs::remove_dir_all(folder.path()) {
                    // Another process is forgetting it too.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    removed => removed?,
                }
            }
        }
        Ok(())
    }
}

fn is_new<T>(created: io::Result<T>) -> io::Result<bool> {
    match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_new_once_among_racers_and_across_restarts() {
        let folder = tempfile::tempdir().unwrap();
        let record = |epoch| ReplayCache::open(folder.path()).unwrap().record(epoch, Hash([1; 32])).unwrap();
        let winners = std::thread::scope(|scope| {
            let racers: Vec<_> = (0..8).map(|_| scope.spawn(|| record(5))).collect();
            racers.into_iter().filter_map(|racer| racer.join().ok()).filter(|won| *won).count()
        });
        assert_eq!(winners, 1);
        assert!(record(6) && record(7) && !record(5));
        assert!(record(8) && !folder.path().join("5").exists());
    }
}
