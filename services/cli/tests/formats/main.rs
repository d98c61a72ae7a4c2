//! `assize trace` and `assize kya`, run as a user runs them.

#[path = "../../../../domain/kya/tests/rules/authority.rs"]
mod authority;
mod desk;
mod kya;
mod kya_files;
mod trace;
mod trace_files;
