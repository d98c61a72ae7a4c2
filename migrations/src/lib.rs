//! Assize's PostgreSQL schemas.

/// The mint's schema, for a database of its own.
pub static MINT_MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("./mint");
