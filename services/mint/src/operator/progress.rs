//! The file in which a purchase survives a crash.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use assize_credential::Credential;
use assize_protocol::NetworkId;
use assize_rails::{Payment, PreparedPayment};
use assize_wire::{Hash, PublicKey, Wire};
use tempfile::NamedTempFile;
use zeroize::{Zeroize, Zeroizing};

/// Whose purchase a file holds.
#[derive(Clone, Copy, PartialEq, Eq, Wire)]
pub(super) struct Owner {
    pub network: NetworkId,
    pub mint: Hash,
    pub pseudonym: PublicKey,
    pub agent: PublicKey,
}

#[derive(Wire)]
pub(super) struct Progress {
    pub owner: Owner,
    pub stage: Stage,
}

#[derive(Wire)]
pub(super) enum Stage {
    Buying(Box<Attempt>),
    /// It replaces the blinding and the payment, so the file no longer links the fee to the agent.
    Done(Box<Credential>),
}

#[derive(Clone, Wire)]
pub(super) struct Attempt {
    /// The nonce, the token and the blinding all follow from it.
    pub entropy: [u8; 32],
    pub epoch: u64,
    /// Stored before it is broadcast.
    pub fee: Option<PreparedPayment>,
    pub sent: Option<Payment>,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.entropy.zeroize();
    }
}

/// Sole use of a progress file: two processes would each pay a fee.
pub(super) struct ProgressFile {
    path: PathBuf,
    _lock: File,
}

impl ProgressFile {
    pub fn lock(path: &Path) -> io::Result<Self> {
        // Each save replaces the file, so the lock is on another.
        let lock = File::create(path.with_added_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(io::Error::other("another process is using it")),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// A damaged file is an error and never a fresh start, since its fee may be paid.
    pub fn load(&self) -> io::Result<Option<Progress>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => Zeroizing::new(read?),
        };
        Progress::decode(&bytes)
            .map(Some)
            .map_err(|error| io::Error::other(format!("it is damaged: {error}")))
    }

    /// With mode 0600. A crash leaves the old content or the new.
    pub fn save(&self, progress: &Progress) -> io::Result<()> {
        let folder = self.path.with_file_name(".");
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(&Zeroizing::new(progress.encode()))?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        File::open(folder)?.sync_all()
    }
}
