//! One key's whole job at the court. [`desk`] does the work, for the pages and the command line alike.

pub mod desk;
mod form;
pub mod lists;
mod pages;
mod server;
pub mod words;

pub use pages::public_docket;
pub use server::serve;
