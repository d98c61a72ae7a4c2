//! Work that goes on after its request has been answered, and after a restart.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use assize_client::Failure;
use assize_protocol::CaseId;
use assize_wire::{Hash, Wire};
use sqlx::PgExecutor;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};

use crate::{Agent, Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often to look for jobs that a dead daemon on the same database has left.
const SWEEP: Duration = Duration::from_secs(30);
const WATCH: Duration = Duration::from_millis(25);
const MAX_RUNNING: usize = 1_024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Wire)]
pub enum Job {
    Buy(Hash),
    Serve(Hash),
    Refund(Hash),
    ClaimRefund(CaseId),
}

impl Job {
    /// Belongs in the transaction that records the job's first step.
    pub async fn enqueue(self, database: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query("INSERT INTO agent_jobs VALUES ($1) ON CONFLICT DO NOTHING");
        query.bind(self.encode()).execute(database).await?;
        Ok(())
    }
}

pub struct Jobs {
    runtime: Handle,
    /// Each running job, with what stopped its last attempt.
    running: Mutex<HashMap<Job, Option<Failure>>>,
}

impl Jobs {
    pub fn new() -> Self {
        Self { runtime: Handle::current(), running: Mutex::default() }
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Job, Option<Failure>>> {
        self.running.lock().expect("no holder of this lock panics")
    }

    pub fn obstacle(&self, job: Job) -> Option<Failure> {
        self.running().get(&job).cloned().flatten()
    }

    pub fn check_room(&self) -> Result<()> {
        match self.running().len() {
            ..MAX_RUNNING => Ok(()),
            _ => Err(Error::later(Failure::BUSY, format_args!("{MAX_RUNNING} jobs are unfinished"))),
        }
    }

    /// Returns when the job has ended, or after `patience`.
    pub async fn wait(&self, job: Job, patience: Duration) {
        let deadline = Instant::now() + patience;
        while self.running().contains_key(&job) && Instant::now() < deadline {
            sleep(WATCH).await;
        }
    }
}

/// Takes a job off the running list even if it panics, so that the next sweep starts it again.
struct Running(Arc<Agent>, Job);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.jobs.running().remove(&self.1);
    }
}

impl Agent {
    /// Runs the job until it ends, unless it is running already.
    pub(crate) fn start(self: &Arc<Self>, job: Job) {
        match self.jobs.running().entry(job) {
            std::collections::hash_map::Entry::Occupied(_) => return,
            std::collections::hash_map::Entry::Vacant(slot) => slot.insert(None),
        };
        let running = Running(self.clone(), job);
        self.jobs.runtime.spawn(async move {
            let (agent, started) = (&running.0, Instant::now());
            while let Err(error) = agent.attempt(job).await {
                let earlier = agent.jobs.running().insert(job, Some(error.failure.clone())).flatten();
                if earlier.is_none_or(|earlier| earlier.code != error.failure.code) {
                    tracing::info!(?job, reason = ?error.to_string(), "a job is waiting");
                }
                // A pause in proportion to the wait so far adds at most a tenth to it.
                sleep((started.elapsed() / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
            }
        });
    }

    async fn attempt(self: &Arc<Self>, job: Job) -> Result<()> {
        match job {
            Job::Buy(id) => self.advance_purchase(id).await?,
            Job::Serve(id) => self.serve_sale(id).await?,
            Job::Refund(id) => self.refund_sale(id).await.map(drop)?,
            Job::ClaimRefund(case) => self.claim_refund(case).await?,
        }
        sqlx::query("DELETE FROM agent_jobs WHERE job = $1").bind(job.encode()).execute(&self.pool).await?;
        Ok(())
    }

    pub(crate) async fn resume_jobs(self: &Arc<Self>) -> Infallible {
        loop {
            // A failure is logged where it is made, and the next sweep tries again.
            self.sweep().await.ok();
            sleep(SWEEP).await;
        }
    }

    async fn sweep(self: &Arc<Self>) -> Result<()> {
        for job in
            sqlx::query_scalar::<_, Vec<u8>>("SELECT job FROM agent_jobs").fetch_all(&self.pool).await?
        {
            self.start(Job::decode(&job)?);
        }
        Ok(())
    }
}
