//! Canonical bytes, and the hashes and signatures over them.
