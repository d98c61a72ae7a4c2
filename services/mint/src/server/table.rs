//! The idempotency table. Its unique keys settle every race, so nothing here takes a lock.

use assize_credential::{Residue, submission::Submission};
use assize_database::Database;
use assize_wire::Wire;

use super::Denial;

pub(super) struct Table(Database);

impl Table {
    pub async fn open(url: &str) -> sqlx::Result<Self> {
        Database::open(url, &assize_migrations::MINT_MIGRATOR).await.map(Self)
    }

    /// The signature that this very submission got. Refuses it if another has its fee or its token.
    pub async fn earlier_signature(&self, submission: &Submission) -> Result<Option<Residue>, Denial> {
        let Submission { application, payment, .. } = submission;
        let row: Option<(bool, bool, [u8; 512])> = sqlx::query_as(
            "SELECT payment_identity = $1 AS same_fee, purchase = $2, blind_signature FROM mint_submissions
             WHERE payment_identity = $1 OR (pseudonym = $3 AND token = $4) ORDER BY same_fee DESC LIMIT 1",
        )
        .bind(payment.identity())
        .bind(application.purchase().0)
        .bind(application.pseudonym.0)
        .bind(application.token.0)
        .fetch_optional(&self.0)
        .await
        .map_err(Denial::internal)?;
        match row {
            None => Ok(None),
            Some((true, true, signature)) => Ok(Some(Residue(signature))),
            Some((true, false, _)) => Err(Denial::FeeSpent),
            Some((false, ..)) => Err(Denial::TokenReused),
        }
    }

    pub async fn insert_unless_taken(
        &self,
        submission: &Submission,
        signature: &Residue,
    ) -> Result<(), Denial> {
        let Submission { application, payment, .. } = submission;
        sqlx::query(
            "INSERT INTO mint_submissions
                 (pseudonym, token, purchase, payment_identity, payment, blinded_message, blind_signature)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        )
        .bind(application.pseudonym.0)
        .bind(application.token.0)
        .bind(application.purchase().0)
        .bind(payment.identity())
        .bind(payment.encode())
        .bind(application.blinded_message.0)
        .bind(signature.0)
        .execute(&self.0)
        .await
        .map(drop)
        .map_err(Denial::internal)
    }
}
