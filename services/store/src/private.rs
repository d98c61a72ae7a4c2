//! What does not follow from the log: a court's sealed documents, and a replica's notes.

use assize_protocol::CaseId;
use assize_wire::Hash;
use sqlx::PgExecutor;

use crate::{Result, Store, signed};

pub(crate) async fn put_document(
    connection: impl PgExecutor<'_>,
    case: CaseId,
    digest: Hash,
    sealed: &[u8],
) -> Result<()> {
    let insert = sqlx::query("INSERT INTO documents VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
    insert.bind(signed(case)).bind(digest.0).bind(sealed).execute(connection).await?;
    Ok(())
}

pub(crate) async fn put_note(
    connection: impl PgExecutor<'_>,
    kind: &str,
    key: &[u8],
    value: &[u8],
) -> Result<()> {
    let upsert =
        sqlx::query("INSERT INTO notes VALUES ($1, $2, $3) ON CONFLICT (kind, key) DO UPDATE SET value = $3");
    upsert.bind(kind).bind(key).bind(value).execute(connection).await?;
    Ok(())
}

impl Store {
    pub async fn document(&self, case: CaseId, digest: Hash) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT sealed FROM documents WHERE case_id = $1 AND digest = $2");
        Ok(query.bind(signed(case)).bind(digest.0).fetch_optional(&self.pool).await?)
    }

    /// Every note of a kind, as key and value, in the order of the keys.
    pub async fn notes(&self, kind: &str) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        Ok(sqlx::query_as("SELECT key, value FROM notes WHERE kind = $1 ORDER BY key")
            .bind(kind)
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn put_note(&self, kind: &str, key: &[u8], value: &[u8]) -> Result<()> {
        put_note(&self.pool, kind, key, value).await
    }

    pub async fn delete_notes(&self, kind: &str, keys: &[Vec<u8>]) -> Result<()> {
        sqlx::query("DELETE FROM notes WHERE kind = $1 AND key = ANY($2)")
            .bind(kind)
            .bind(keys)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
