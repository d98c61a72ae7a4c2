//! What one client may use. Work is counted in units, each about what a small query costs.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use assize_client::Failure;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const UNITS_A_SECOND: u32 = 1_000;
const UNIT: Duration = Duration::from_micros(1_000_000 / UNITS_A_SECOND as u64);
/// How many units a client that has been quiet may spend at once.
const BURST: u32 = 5_000;
const BYTES_A_UNIT: u64 = 4 << 10;
/// A stream's items are mostly shared among its readers, and so cost less to send.
const STREAMED_BYTES_A_UNIT: u64 = 64 << 10;
/// So that reading a case's largest evidence leaves a juror enough to vote with.
const MOST_UNITS_A_BODY: u64 = 1_000;

const MAX_CONNECTIONS: usize = 256;
const MAX_REQUESTS: usize = 128;
const MAX_SUBSCRIPTIONS: usize = 256;

/// Why a client is refused. Nothing was done for the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limited {
    #[error("this client has used more than {UNITS_A_SECOND} units of work a second; slow down")]
    Rate,
    #[error("a client has at most {MAX_REQUESTS} requests and WebSockets open at once")]
    Requests,
    #[error("a client has at most {MAX_SUBSCRIPTIONS} subscriptions at once")]
    Subscriptions,
}

impl Limited {
    pub const CODE: &str = Failure::RATE_LIMITED;
}

/// One of the things that a client may hold only so many of. Dropping it frees it.
pub type Slot = OwnedSemaphorePermit;

pub struct Allowance {
    /// When all that the client has spent will have been earned back.
    repaid_at: Mutex<Instant>,
    connections: Arc<Semaphore>,
    requests: Arc<Semaphore>,
    subscriptions: Arc<Semaphore>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            repaid_at: Mutex::new(Instant::now()),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
            subscriptions: Arc::new(Semaphore::new(MAX_SUBSCRIPTIONS)),
        }
    }
}

impl Allowance {
    /// Never refuses, since much of a request's cost is known only afterwards. The next one pays.
    /// Gives how long the client's debt takes to repay.
    pub fn charge(&self, units: u32) -> Duration {
        let (now, mut repaid_at) = (Instant::now(), self.repaid_at.lock().expect("no holder panics"));
        *repaid_at = now.max(*repaid_at) + UNIT * units;
        *repaid_at - now
    }

    pub(crate) fn charge_body(&self, bytes: u64) {
        self.charge((bytes / BYTES_A_UNIT).min(MOST_UNITS_A_BODY) as u32);
    }

    /// Charges for a request, unless the client has spent its burst.
    pub fn admit(&self) -> Result<(), Limited> {
        if self.charge(0) >= UNIT * BURST {
            return Err(Limited::Rate);
        }
        self.charge(1);
        Ok(())
    }

    /// Charges for a stream's item, and waits until another may follow. A stream leaves half of the
    /// burst alone, so that a replica that is catching up can still tick.
    pub async fn pace(&self, bytes: usize) {
        let debt = self.charge(1 + (bytes as u64 / STREAMED_BYTES_A_UNIT).min(MOST_UNITS_A_BODY) as u32);
        if let Some(excess) = debt.checked_sub(UNIT * BURST / 2) {
            tokio::time::sleep(excess).await;
        }
    }

    pub(crate) fn open_connection(&self) -> Option<Slot> {
        self.connections.clone().try_acquire_owned().ok()
    }

    pub fn open_request(&self) -> Result<Slot, Limited> {
        self.requests.clone().try_acquire_owned().map_err(|_| Limited::Requests)
    }

    pub fn open_subscription(&self) -> Result<Slot, Limited> {
        self.subscriptions.clone().try_acquire_owned().map_err(|_| Limited::Subscriptions)
    }
}
