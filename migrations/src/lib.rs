//! Assize's PostgreSQL schemas.

/// The schema that a court and a replica share, each in a database of its own.
pub static LOG_MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("./log");

/// The mint's schema, for a database of its own.
pub static MINT_MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("./mint");

/// An agent daemon's schema, for a database of its own.
pub static AGENT_MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("./agent");
