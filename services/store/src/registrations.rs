//! The registrations that a replica has acknowledged or stores for others, and the declarations of them.

use std::cmp::Ordering;

use assize_credential::registration::{Checked, Registration, tenure};
use assize_protocol::declaration::Contents;
use assize_wire::{Hash, PublicKey, Signed, Wire};

use crate::{Result, Store, signed};

fn columns(digests: &[Hash]) -> Vec<[u8; 32]> {
    digests.iter().map(|digest| digest.0).collect()
}

impl Store {
    /// Keeps a registration for this replica's next declaration, unless it holds a better one for the
    /// agent. Gives how this one ranks against what was held: `Greater` means that it is new.
    pub async fn hold_registration(&self, checked: &Checked) -> Result<Ordering> {
        let (registration, rank) = (checked.signed(), tenure(checked.signed()).rank.0);
        let agent = registration.body().agent().0;
        let upsert = sqlx::query(
            "INSERT INTO pending_registrations AS held VALUES ($1, $2, $3, $4)
             ON CONFLICT (agent) DO UPDATE SET rank = $2, digest = $3, registration = $4 WHERE held.rank < $2",
        );
        let upsert = upsert.bind(agent).bind(rank).bind(registration.digest().0).bind(registration.encode());
        if upsert.execute(&self.pool).await?.rows_affected() > 0 {
            return Ok(Ordering::Greater);
        }
        let query = sqlx::query_scalar("SELECT rank FROM pending_registrations WHERE agent = $1").bind(agent);
        let held: Option<[u8; 40]> = query.fetch_optional(&self.pool).await?;
        // If it has just gone, a snapshot covers it.
        Ok(held.map_or(Ordering::Equal, |held| rank.cmp(&held)))
    }

    /// Of these registrations, the ones that this replica has, in no order.
    pub async fn registrations(&self, digests: &[Hash]) -> Result<Vec<Signed<Registration>>> {
        let query = sqlx::query_scalar("SELECT registration FROM registrations WHERE digest = ANY($1)");
        let rows: Vec<Vec<u8>> = query.bind(columns(digests)).fetch_all(&self.pool).await?;
        rows.iter().map(|row| Ok(Wire::decode(row)?)).collect()
    }

    /// Stores for good those of these registrations that are pending, and gives the ones still missing.
    pub async fn retain_registrations(&self, digests: &[Hash]) -> Result<Vec<Hash>> {
        let query = sqlx::query_scalar(
            "WITH pending AS (SELECT digest, registration FROM pending_registrations WHERE digest = ANY($1)),
             kept AS (INSERT INTO registrations SELECT * FROM pending ORDER BY digest ON CONFLICT DO NOTHING)
             SELECT unnest($1::bytea[]) EXCEPT SELECT digest FROM pending
             EXCEPT SELECT digest FROM registrations WHERE digest = ANY($1)",
        );
        let missing: Vec<[u8; 32]> = query.bind(columns(digests)).fetch_all(&self.pool).await?;
        Ok(missing.into_iter().map(Hash).collect())
    }

    /// Stores registrations for good.
    pub async fn put_registrations(&self, registrations: &[Checked]) -> Result<()> {
        let (digests, bytes): (Vec<_>, Vec<_>) = registrations
            .iter()
            .map(|checked| (checked.signed().digest().0, checked.signed().encode()))
            .unzip();
        let insert = "INSERT INTO registrations SELECT * FROM unnest($1::bytea[], $2::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING";
        sqlx::query(insert).bind(digests).bind(bytes).execute(&self.pool).await?;
        Ok(())
    }

    /// The oldest pending registrations that one declaration can name, which are then stored for good.
    pub async fn retain_pending(&self) -> Result<Contents> {
        let query = sqlx::query_scalar(
            "WITH pending AS (SELECT digest, registration FROM pending_registrations ORDER BY arrival LIMIT $1),
             kept AS (INSERT INTO registrations SELECT * FROM pending ORDER BY digest ON CONFLICT DO NOTHING)
             SELECT digest FROM pending ORDER BY digest",
        );
        let digests: Vec<[u8; 32]> =
            query.bind(Contents::MAX_REGISTRATIONS as i64).fetch_all(&self.pool).await?;
        Ok(Contents(digests.into_iter().map(Hash).collect()))
    }

    pub async fn contents(&self, epoch: u64, replica: &PublicKey) -> Result<Option<Contents>> {
        let query = sqlx::query_scalar("SELECT contents FROM declarations WHERE epoch = $1 AND replica = $2");
        let row: Option<Vec<u8>> =
            query.bind(signed(epoch)).bind(replica.0).fetch_optional(&self.pool).await?;
        Ok(row.as_deref().map(Wire::decode).transpose()?)
    }

    /// Only what the log names may `overrule` contents that are already stored. Gives whether these now are.
    pub async fn put_contents(
        &self,
        epoch: u64,
        replica: &PublicKey,
        contents: &Contents,
        overrule: bool,
    ) -> Result<bool> {
        let upsert = sqlx::query(
            "INSERT INTO declarations AS held VALUES ($1, $2, $3)
             ON CONFLICT (epoch, replica) DO UPDATE SET contents = $3 WHERE $4 OR held.contents = $3",
        );
        let upsert = upsert.bind(signed(epoch)).bind(replica.0).bind(contents.encode()).bind(overrule);
        Ok(upsert.execute(&self.pool).await?.rows_affected() > 0)
    }
}
