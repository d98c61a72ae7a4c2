//! What clients need to trust the registry: the cosigned overlay, its changes, and the handovers.

use assize_court::state::Halt;
use assize_court::tables::{FEED, GLOBALS, HANDOVERS, SNAPSHOTS};
use assize_protocol::authorities::Handover;
use assize_protocol::overlay::{EmergencyOverlay, RegistryCursor, RegistryUpdate};
use assize_wire::{Cosigned, Wire};

use crate::{CHANNEL, Result, Store, signed};

impl Store {
    pub async fn cosigned(&self) -> Result<Option<Cosigned<EmergencyOverlay>>> {
        let overlay: Option<Vec<u8>> =
            sqlx::query_scalar("SELECT overlay FROM cosigned").fetch_one(&self.pool).await?;
        Ok(overlay.as_deref().map(Wire::decode).transpose()?)
    }

    /// Keeps `overlay` if it is newer than the one held. The caller has checked its signatures, and that
    /// this log contains it.
    pub async fn save_cosigned(&self, overlay: &Cosigned<EmergencyOverlay>) -> Result<()> {
        sqlx::query("WITH newer AS (UPDATE cosigned SET size = $1, overlay = $2 WHERE size < $1 RETURNING size) SELECT pg_notify($3, '') FROM newer")
            .bind(signed(overlay.body().checkpoint.size))
            .bind(overlay.encode())
            .bind(CHANNEL)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The latest cosigned overlay, with what a client that holds `held` lacks to use it.
    pub async fn registry_update(&self, held: Option<RegistryCursor>) -> Result<Option<RegistryUpdate>> {
        let Some(overlay) = self.cosigned().await? else { return Ok(None) };
        let EmergencyOverlay { snapshot: digest, feed, .. } = *overlay.body();
        let (snapshot, changes) = self
            .read(|view| {
                // The log may have begun an epoch that is not yet cosigned.
                let recent = SNAPSHOTS.before(view, None, 4)?;
                let snapshot = recent
                    .into_iter()
                    .map(|(_, snapshot)| snapshot)
                    .find(|snapshot| snapshot.signed.digest() == digest);
                let snapshot = snapshot.ok_or_else(|| Halt::Damaged(SNAPSHOTS.key(0)))?;
                let from = held
                    .filter(|held| held.snapshot == digest)
                    .map_or(snapshot.body().feed.changes, |held| held.changes);
                let changes = match feed.changes.saturating_sub(from) {
                    0 => Vec::new(),
                    missing => FEED.after(view, Some(from), missing as usize)?,
                };
                Ok((snapshot, changes.into_iter().map(|(_, change)| change).collect()))
            })
            .await?;
        Ok(Some(RegistryUpdate { overlay, snapshot, changes }))
    }

    /// The handovers that have taken effect after `generation`, in order.
    pub async fn handovers_after(&self, generation: u32) -> Result<Vec<Cosigned<Handover>>> {
        self.read(|view| {
            let generations = generation.saturating_add(1)..=GLOBALS.load(view, ())?.generation;
            HANDOVERS.preload(view, generations.clone())?;
            generations.map(|generation| HANDOVERS.load(view, generation)).collect()
        })
        .await
    }
}
