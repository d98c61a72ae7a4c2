//! A replica's decisions, and the court's when it recovers: what to carry, tick, sign and keep.

mod cosigning;
mod epochs;
mod recovery;
mod relay;
mod ticking;

pub use cosigning::{Endorsements, ForkProof, may_sign};
pub use epochs::{EpochDuty, RegistryNews};
pub use recovery::{CourtStart, Tail, choose_history};
pub use relay::Relay;
pub use ticking::{ChainQuestions, Circumstances, TickPlan, plan_tick};
