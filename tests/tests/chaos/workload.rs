//! What the network's users do meanwhile: purchases, cases, payouts, revocations and handshakes.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assize_client::{Accepted, ClientError, now, random};
use assize_court::case::{Category, Phase};
use assize_court::command::Action;
use assize_court::evidence::Document;
use assize_court::tally::Choice;
use assize_devnet::TOKEN;
use assize_protocol::handshake::{CounterpartyChallenge, Handshake, respond};
use assize_protocol::keys::AgentSeed;
use assize_protocol::{Amount, CaseId};
use assize_tests::Scene;
use assize_tests::rig::Traffic;
use assize_wire::{Keypair, PublicKey};
use futures::future::{join_all, try_join_all};
use tokio::time::{sleep, timeout};

const PAUSE: Duration = Duration::from_millis(400);
/// After this, a user takes a step for lost and begins it again.
const PATIENCE: Duration = Duration::from_secs(25);

pub struct Attempt {
    pub agent: PublicKey,
    pub began: Instant,
    pub accepted: bool,
}

pub struct Workload<'a> {
    scene: &'a Scene,
    traffic: &'a Traffic,
    /// The last agent whose turn to be revoked has come. Agent 0 is always cleared.
    doomed: Cell<u32>,
    pub handshakes: RefCell<Vec<Attempt>>,
    pub payouts: Cell<u64>,
    cases_closed: Cell<u64>,
    watches_ended: Cell<u32>,
}

async fn persist<T>(what: &str, step: impl AsyncFn() -> Result<T>) -> T {
    let mut last = String::new();
    loop {
        let error = match timeout(PATIENCE, step()).await.context("it took too long").flatten() {
            Ok(value) => return value,
            Err(error) => error,
        };
        let is_expected = error.downcast_ref().is_some_and(ClientError::is_transient);
        if !is_expected && std::mem::replace(&mut last, error.to_string()) != last {
            eprintln!("        {what} is tried again: {error:#}");
        }
        sleep(2 * PAUSE).await;
    }
}

impl<'a> Workload<'a> {
    pub fn new(scene: &'a Scene, traffic: &'a Traffic) -> Self {
        Self {
            scene,
            traffic,
            doomed: Cell::new(0),
            handshakes: RefCell::default(),
            payouts: Cell::new(0),
            cases_closed: Cell::new(0),
            watches_ended: Cell::new(0),
        }
    }

    /// Whether a case, a payout and the watch on each kind of revoked agent have come to their end.
    pub fn has_done_everything(&self) -> bool {
        self.cases_closed.get() > 0 && self.payouts.get() > 0 && self.watches_ended.get() >= 2
    }

    /// Ends only with an error.
    pub async fn run(&self) -> Result<()> {
        tokio::try_join!(
            self.traffic.flow(),
            self.false_reports(),
            self.false_reports(),
            self.revocations(),
            self.shake_hands(),
            self.withdraw()
        )
        .map(drop)
    }

    async fn act(&self, key: &Keypair, action: Action, document: Option<&Document>) -> Result<Accepted> {
        let accepted = self.scene.network.client.act(key, action, document).await?;
        // It is cosigned by now, so only a later restore could excuse its loss, and none does.
        self.traffic.keep(&accepted, Instant::now());
        Ok(accepted)
    }

    /// A new reporter deposits a bond, buys from the agent and files. The whole panel votes `choice`.
    async fn hear(&self, agent: &AgentSeed, choice: Choice) {
        let network = &self.scene.network;
        let (reporter, bond) = (
            network.cast.person("reporter", usize::from_ne_bytes(random())),
            network.client.genesis().parameters.report_bond,
        );
        let (_, purchase) = tokio::join!(
            persist("a deposit", async || network.deposit(reporter.public(), bond).await),
            persist("a purchase", async || network
                .purchase(&reporter, agent, Some("not a translation"))
                .await),
        );
        let (filing, report) = network.filing(&purchase, Category::Misdelivery);
        let signed = network.client.sign(&reporter.key, filing);
        let filed =
            persist("a filing", async || Ok(network.client.send(&signed, Some(&report)).await?)).await;
        self.traffic.keep(&filed, Instant::now());
        let case = filed.filed_case().expect("a filing opens a case");
        while !persist("a vote", async || self.vote(case, choice).await).await {
            sleep(PAUSE).await;
        }
        self.cases_closed.set(self.cases_closed.get() + 1);
    }

    /// Casts the ballots that are missing, and gives whether the case is final.
    async fn vote(&self, case: CaseId, choice: Choice) -> Result<bool> {
        let client = &self.scene.network.client;
        let file = client.case(case).await?;
        if file.case.phase == Phase::Review {
            let waiting = file.current_round().seats.iter().filter(|seat| seat.vote.is_none());
            let cast = waiting.map(async |seat| {
                let key = self.scene.key_of(&seat.key);
                let (ballot, _) = client.ballot(&key, seat.key, &file, choice, None).await?;
                self.act(&key, Action::Ballot(ballot), None).await
            });
            try_join_all(cast).await?;
        }
        Ok(file.case.phase == Phase::Final)
    }

    async fn false_reports(&self) -> Result<()> {
        loop {
            self.hear(&self.scene.network.cast.agent(0), Choice::NoHarm).await;
        }
    }

    /// Agents revoke themselves and are revoked by verdict in turn, and each is watched from before that.
    async fn revocations(&self) -> Result<()> {
        let network = &self.scene.network;
        for number in 1..network.agents.len() as u32 {
            let agent = network.cast.agent(number);
            self.doomed.set(number);
            let stranded = persist("a look-up", async || self.stranded_counterparty(&agent).await).await;
            let revoke = async {
                if number % 2 == 0 {
                    return self.hear(&agent, Choice::Harm).await;
                }
                let revoke = async || match network.client.revoke_self(&agent.key()).await {
                    Err(error) if error.code() == "already_revoked" => Ok(()),
                    outcome => Ok(outcome.map(|accepted| self.traffic.keep(&accepted, Instant::now()))?),
                };
                persist("a revocation", revoke).await
            };
            let lifetime = Duration::from_secs(network.client.genesis().charter.timing.overlay_lifetime);
            let revoke_and_wait = async {
                revoke.await;
                sleep(lifetime + 4 * PAUSE).await;
            };
            tokio::select! {
                () = revoke_and_wait => self.watches_ended.set(number),
                failed = stranded => return failed,
            }
        }
        std::future::pending().await
    }

    /// Learns the registry now, never hears from the network again, and goes on shaking hands with the agent.
    async fn stranded_counterparty(
        &self,
        agent: &AgentSeed,
    ) -> Result<impl Future<Output = Result<()>> + use<'_, 'a>> {
        let (client, buyer, agent) = (&self.scene.network.client, &self.scene.buyer.key, agent.clone());
        let registry = client.with_trusted_registry(Clone::clone).await?;
        let listed = client.find_agent(agent.key().public(), registry.snapshot()).await?;
        let registration = listed.context("the agent is not listed")?;
        Ok(async move {
            loop {
                let (began, network) = (Instant::now(), client.network());
                let challenge = buyer.sign(CounterpartyChallenge {
                    network,
                    counterparty: buyer.public(),
                    capability: "translate".into(),
                    nonce: random(),
                    epoch: registry.snapshot().epoch,
                    time: now(),
                });
                let (response, _) = respond(&agent, network, &challenge, now())?;
                let handshake = Handshake { challenge, response, registration: registration.clone() };
                let accepted = handshake.verify(&registry, now()).is_ok();
                self.handshakes.borrow_mut().push(Attempt { agent: handshake.agent(), began, accepted });
                sleep(PAUSE).await;
            }
        })
    }

    /// Whole handshakes, with the agent that is being revoked and with each earlier one in turn.
    async fn shake_hands(&self) -> Result<()> {
        let network = &self.scene.network;
        for turn in 0.. {
            let shake = async |number| {
                let (agent, began) = (network.cast.agent(number), Instant::now());
                let accepted = network.shake_hands(&self.scene.buyer, &agent).await.is_ok();
                self.handshakes.borrow_mut().push(Attempt { agent: agent.key().public(), began, accepted });
            };
            join_all([self.doomed.get(), turn % (self.doomed.get() + 1)].map(shake)).await;
            sleep(2 * PAUSE).await;
        }
        Ok(())
    }

    async fn withdraw(&self) -> Result<()> {
        let (network, buyer) = (&self.scene.network, &self.scene.buyer.key);
        loop {
            persist("a payout", async || network.withdraw(buyer, Amount::new(3 * TOKEN)).await).await;
            self.payouts.set(self.payouts.get() + 1);
            sleep(10 * PAUSE).await;
        }
    }
}
