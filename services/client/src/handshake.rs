//! The counterparty's side of a handshake, with its durable replay cache.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use assize_protocol::handshake::{CounterpartyChallenge, Handshake, HandshakeError, Response, Session};
use assize_protocol::snapshot::AgentProof;
use assize_wire::{Hash, Keypair, PublicKey, Signed};

use crate::{Client, Result, now, random};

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
            self.forget_before(epoch.saturating_sub(1))?;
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
                fs::remove_dir_all(folder.path())?;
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

/// A challenge that this client issued, to be sent to the agent.
#[derive(Debug, Clone)]
pub struct Challenge {
    pub signed: Signed<CounterpartyChallenge>,
    pub registration: AgentProof,
}

impl Client {
    /// Looks `agent` up in the current snapshot, and makes a challenge for it.
    pub async fn challenge(&self, key: &Keypair, agent: PublicKey, capability: &str) -> Result<Challenge> {
        let snapshot =
            self.with_registry(|registry| registry.map(|registry| registry.snapshot().clone())).await;
        let snapshot = snapshot.ok_or(HandshakeError::OverlayStale)?;
        let registration = self.registration(agent, &snapshot).await.ok_or(HandshakeError::NotRegistered)?;
        let challenge = CounterpartyChallenge {
            network: self.network(),
            counterparty: key.public(),
            capability: capability.into(),
            nonce: random(),
            epoch: snapshot.epoch,
            time: now(),
        };
        Ok(Challenge { signed: key.sign(challenge), registration })
    }

    /// Runs all nine checks on the agent's response, against the newest overlay to be had.
    pub async fn accept(
        &self,
        challenge: Challenge,
        response: Response,
        cache: &ReplayCache,
    ) -> Result<(Handshake, Session)> {
        let handshake =
            Handshake { challenge: challenge.signed, response, registration: challenge.registration };
        let unrecorded = self
            .with_registry(|registry| handshake.verify(registry.ok_or(HandshakeError::OverlayStale)?, now()))
            .await?;
        let (cache, epoch, key) = (cache.clone(), handshake.challenge.body().epoch, unrecorded.replay_key());
        let first_time = tokio::task::spawn_blocking(move || cache.record(epoch, key))
            .await
            .map_err(io::Error::other)??;
        Ok((handshake, unrecorded.recorded(first_time)?))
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
        assert!(record(6) && !record(5));
        assert!(record(7) && !folder.path().join("5").exists());
    }
}
