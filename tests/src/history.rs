//! A long history, written straight into the court's database through the real state machine.

use anyhow::{Context, Result};
use assize_client::random;
use assize_court::Due;
use assize_court::ballot::SealedShare;
use assize_court::case::Category;
use assize_court::command::{Action, Admission, Ballot, Decision, Fact, Filing, Opening, Tick};
use assize_court::tables::{CASES, GLOBALS, ROUNDS, TICKS};
use assize_court::tally::Choice;
use assize_court::verified::Verified;
use assize_devnet::Person;
use assize_protocol::CaseId;
use assize_store::{Batch, Store};
use assize_wire::{Bytes, Hash, Keypair, PublicKey};

use crate::Scene;

/// An admission, two advances, and seven ballots with their openings.
pub const ENTRIES_A_CASE: u64 = 17;
const WAVE: u64 = 1_000;
/// What a replica has beside its copy of the log.
const REGISTRY_TABLES: [&str; 5] =
    ["registrations", "declarations", "snapshots", "snapshot_entries", "capabilities"];

/// What to add to a network, in this order.
#[derive(Default, Clone, Copy)]
pub struct History {
    pub revocations: u64,
    pub more_members: usize,
    /// Left in review.
    pub open_cases: u64,
}

struct Scribe<'a> {
    scene: &'a Scene,
    batch: Batch<'a>,
}

impl Scribe<'_> {
    async fn apply(&mut self, commands: Vec<(Keypair, Action)>) -> Result<()> {
        let client = &self.scene.network.client;
        let verified =
            crate::in_parallel(&commands, |(key, action)| Verified::new(client.sign(key, action.clone())));
        let verified = verified.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.batch.preload(&verified.iter().collect::<Vec<_>>()).await?;
        for command in &verified {
            self.batch.apply(command).await?;
        }
        Ok(())
    }

    async fn tick_all(&mut self, tick: Tick) -> Result<()> {
        for key in (0..5).map(|number| self.scene.network.cast.replica(number).key) {
            let sequence =
                self.batch.read(|view| TICKS.get(view, key.public())).await?.unwrap_or_default().sequence + 1;
            self.apply(vec![(key, Action::Tick(Box::new(Tick { sequence, ..tick.clone() })))]).await?;
        }
        Ok(())
    }

    async fn advance(&mut self, cases: &[CaseId]) -> Result<()> {
        let (keys, mut advances) = (self.scene.network.cast.court(0), Vec::new());
        for &case in cases {
            let due = self.batch.read(|view| Due::of(view, &CASES.load(view, case)?)).await?;
            let proof =
                if let Some(Due::Draw { input, .. }) = due { Some(keys.vrf.prove(&input)) } else { None };
            advances.push((keys.key.clone(), Action::Advance { case, proof }));
        }
        self.apply(advances).await
    }

    /// Admits members from number `first` on. The treasury grants their stakes, since deposits would take hours.
    async fn admit(&mut self, first: usize, members: &[Person]) -> Result<()> {
        let (network, buyer) = (&self.scene.network, &self.scene.buyer.key);
        let amount = network.client.genesis().parameters.minimum_stake;
        let total = amount.checked_mul(members.len() as u64).context("overflow")?;
        let mut decisions = network.admissions(first, members);
        decisions.extend(members.iter().map(|member| Decision::Spend { to: member.public(), amount }));
        let mut commands = vec![(buyer.clone(), Action::FundTreasury { amount: total })];
        commands.extend(decisions.into_iter().map(|decision| (buyer.clone(), network.approved(decision))));
        commands.extend(members.iter().map(|member| (member.key.clone(), Action::Stake { amount })));
        self.apply(commands).await
    }

    /// Files `count` cases, each against an agent of its own, and seats their juries.
    async fn seat(&mut self, count: u64) -> Result<Vec<CaseId>> {
        let (scene, globals) = (self.scene, self.batch.read(|view| GLOBALS.load(view, ())).await?);
        let (client, court) = (&scene.network.client, scene.network.cast.court(0).key);
        let (parameters, cases) =
            (&client.genesis().parameters, (globals.cases + 1..=globals.cases + count).collect::<Vec<_>>());
        let admit = |_| {
            let filing = Filing {
                agent: PublicKey(random()),
                bond: parameters.report_bond,
                category: Category::Other,
                evidence: Hash(random()),
            };
            let filing = Bytes::of(&client.sign(&scene.buyer.key, Action::File(filing)));
            (
                court.clone(),
                Action::Admit(Admission {
                    filing,
                    findings: Hash(random()),
                    payment_mark: Hash(random()),
                    acknowledged: true,
                }),
            )
        };
        self.apply(cases.iter().map(admit).collect()).await?;
        let time = globals.clock + parameters.reply_window;
        self.tick_all(Tick { time, ..Tick::default() }).await?;
        self.advance(&cases).await?;
        self.tick_all(Tick {
            time,
            facts: vec![Fact::Beacon { time, randao: Hash(random()) }],
            ..Tick::default()
        })
        .await?;
        self.advance(&cases).await?;
        Ok(cases)
    }

    /// Takes `count` new cases to a revocation.
    async fn hear(&mut self, count: u64) -> Result<()> {
        let (scene, mut ballots, mut openings) = (self.scene, Vec::new(), Vec::new());
        for case in self.seat(count).await? {
            for seat in self.batch.read(|view| ROUNDS.load(view, (case, 0))).await?.seats {
                let key = scene.key_of(&seat.key);
                let (id, juror, choice) = (scene.seat_id(case, &key), seat.key, Choice::Harm);
                let (salt, shares) = (id.salt(&key), (0..5).map(|_| SealedShare(random())).collect());
                let ballot = Ballot {
                    case,
                    round: 0,
                    juror,
                    commitment: id.commitment(choice, &salt),
                    shares,
                    reasons: None,
                };
                ballots.push((key.clone(), Action::Ballot(ballot)));
                openings.push((key, Action::Open(Opening { case, round: 0, juror, choice, salt })));
            }
        }
        self.apply(ballots).await?;
        self.apply(openings).await
    }
}

impl Scene {
    /// Leaves the court and the replicas running on copies of the longer log.
    pub async fn grow(&mut self, history: History) -> Result<()> {
        let History { revocations, more_members, open_cases } = history;
        let genesis = self.network.client.genesis().clone();
        let bonds = genesis.parameters.report_bond.checked_mul(revocations + open_cases);
        let stakes = genesis.parameters.minimum_stake.checked_mul(more_members as u64);
        let funds = bonds.zip(stakes).and_then(|(bonds, stakes)| bonds.checked_add(stakes));
        self.network.deposit(self.buyer.public(), funds.context("overflow")?).await?;
        self.network.servers().try_for_each(|process| process.kill())?;

        let mut appender =
            Store::open(&self.network.postgres.url("court"), &genesis).await?.appender().without_shares();
        let waves = |total: u64| (0..total).step_by(WAVE as usize).map(move |done| WAVE.min(total - done));
        for count in waves(revocations) {
            let mut scribe = Scribe { scene: self, batch: appender.begin().await? };
            scribe.hear(count).await?;
            scribe.batch.commit().await?;
        }
        for count in waves(more_members as u64) {
            let numbers = self.members.len()..self.members.len() + count as usize;
            let members: Vec<_> =
                numbers.clone().map(|number| self.network.cast.person("member", number)).collect();
            let mut scribe = Scribe { scene: self, batch: appender.begin().await? };
            scribe.admit(numbers.start, &members).await?;
            scribe.batch.commit().await?;
            self.members.extend(members);
        }
        for count in waves(open_cases) {
            let mut scribe = Scribe { scene: self, batch: appender.begin().await? };
            scribe.seat(count).await?;
            scribe.batch.commit().await?;
        }
        drop(appender);

        let postgres = &self.network.postgres;
        postgres.query("court", "VACUUM ANALYZE").await?;
        postgres
            .query(
                "postgres",
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'court'",
            )
            .await?;
        // Copying is far quicker than their following it all.
        let folder = postgres.query("postgres", "SHOW data_directory").await?;
        let copy_registry = async |number: usize, direction: &str| {
            let copies =
                REGISTRY_TABLES.map(|table| format!("COPY {table} {direction} '{folder}/{table}.copy';"));
            postgres.query(&format!("replica_{number}"), &copies.concat()).await
        };
        for number in 0..5 {
            copy_registry(number, "TO").await?;
            postgres.query("postgres", &format!("DROP DATABASE replica_{number} WITH (FORCE)")).await?;
            postgres.query("postgres", &format!("CREATE DATABASE replica_{number} TEMPLATE court")).await?;
            copy_registry(number, "FROM").await?;
        }
        postgres.query("postgres", "CHECKPOINT").await?;
        self.network.servers().try_for_each(|process| process.restart())
    }
}
