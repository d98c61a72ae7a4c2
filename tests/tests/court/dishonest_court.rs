//! A court that writes what the rules do not give. The real node serves and signs the forged log.

use anyhow::Result;
use assize_client::random;
use assize_court::Due;
use assize_court::ballot::SeatId;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Admission, Ballot, Command, Fact, Filing, Tick};
use assize_court::event::{CaseEvent, Event, Movement, Reason};
use assize_court::log::Entry;
use assize_court::memory::MemoryCourt;
use assize_court::records::Account;
use assize_court::tables::{CASES, GLOBALS, ROUNDS, TICKS};
use assize_court::tally::Choice;
use assize_court::verified::Verified;
use assize_devnet::eventually;
use assize_protocol::{Amount, CaseId};
use assize_store::Store;
use assize_tests::Scene;
use assize_wire::merkle::{Frontier, leaf_hash};
use assize_wire::{Bytes, Hash, Keypair, Signed, Wire};

use crate::PROGRAM;

/// Writes sound entries after the real log, up to the one that a lie then spoils.
struct Forger<'a> {
    scene: &'a Scene,
    court: MemoryCourt,
    entries: Vec<Entry>,
}

impl Forger<'_> {
    fn apply(&mut self, key: &Keypair, action: Action) -> &mut Entry {
        let command = Verified::new(self.scene.network.client.sign(key, action)).unwrap();
        self.entries.push(self.court.apply(&command).unwrap().entry);
        self.entries.last_mut().unwrap()
    }

    fn tick(&mut self, replica: usize, tick: Tick) -> &mut Entry {
        let key = self.scene.network.cast.replica(replica).key;
        let sequence = TICKS.get(self.court.state(), key.public()).unwrap().unwrap_or_default().sequence + 1;
        self.apply(&key, Action::Tick(Box::new(Tick { sequence, ..tick })))
    }

    fn advance(&mut self, case: CaseId) -> &mut Entry {
        let keys = self.scene.network.cast.court(0);
        let proof = match Due::of(self.court.state(), &CASES.load(self.court.state(), case).unwrap()).unwrap()
        {
            Some(Due::Draw { input, .. }) => Some(keys.vrf.prove(&input)),
            _ => None,
        };
        self.apply(&keys.key, Action::Advance { case, proof })
    }

    /// A case whose evidence is sealed, and the fact that its draw waits for.
    fn undrawn_case(&mut self) -> (CaseId, Fact) {
        let (network, bond) =
            (&self.scene.network, self.scene.network.client.genesis().parameters.report_bond);
        let filing = Filing {
            agent: self.scene.agent().public(),
            bond,
            category: Category::Other,
            evidence: Hash::ZERO,
        };
        let filing = Bytes::of(&network.client.sign(&self.scene.buyer.key, Action::File(filing)));
        let admission =
            Admission { filing, findings: Hash::ZERO, payment_mark: Hash(random()), acknowledged: true };
        self.apply(&network.cast.court(0).key, Action::Admit(admission));
        let case = GLOBALS.load(self.court.state(), ()).unwrap().cases;
        let time = ROUNDS.load(self.court.state(), (case, 0)).unwrap().draw.unwrap().beacon_time;
        (0..5).for_each(|replica| _ = self.tick(replica, Tick { time, ..Tick::default() }));
        self.advance(case);
        (case, Fact::Beacon { time, randao: Hash(random()) })
    }

    fn drawn_case(&mut self) -> CaseId {
        let (case, beacon) = self.undrawn_case();
        (0..4).for_each(|replica| {
            _ = self.tick(replica, Tick { facts: vec![beacon.clone()], ..Tick::default() })
        });
        self.advance(case);
        case
    }

    fn ballot(&mut self) -> (Keypair, Ballot) {
        let (case, client) = (self.drawn_case(), &self.scene.network.client);
        let juror = self.scene.key_of(&ROUNDS.load(self.court.state(), (case, 0)).unwrap().seats[0].key);
        let seat = SeatId { network: client.network(), case, round: 0, juror: juror.public() };
        let (ballot, _) =
            seat.cast(&juror, Choice::Harm, None, client.lineage().current(), random()).unwrap();
        (juror, ballot)
    }
}

fn forged_ballot(forger: &mut Forger<'_>) {
    let (juror, ballot) = forger.ballot();
    let entry = forger.apply(&juror, Action::Ballot(ballot));
    let mut forged = Keypair::from_secret(&random())
        .sign(Signed::<Command>::decode(&entry.command).unwrap().body().clone());
    forged.endorsement.signer = juror.public();
    entry.command = Bytes::of(&forged);
}

fn wrong_panel(forger: &mut Forger<'_>) {
    forger.drawn_case();
    let Event::Case { what: CaseEvent::Seated { seats }, .. } =
        &mut forger.entries.last_mut().unwrap().events[0]
    else {
        panic!("no draw")
    };
    seats[0] = forger
        .scene
        .members
        .iter()
        .map(|member| member.public())
        .find(|member| !seats.contains(member))
        .unwrap();
}

fn dropped_ballot(forger: &mut Forger<'_>) {
    let (juror, ballot) = forger.ballot();
    let relayed = vec![Bytes::of(&forger.scene.network.client.sign(&juror, Action::Ballot(ballot)))];
    let events = &mut forger.tick(0, Tick { relayed, ..Tick::default() }).events;
    assert!(!std::mem::take(events).is_empty());
}

fn invented_deposit(forger: &mut Forger<'_>) {
    let credit = Movement {
        from: Account::Vault,
        to: Account::Balance(forger.scene.buyer.public()),
        amount: Amount::new(1),
        reason: Reason::Deposit,
    };
    forger.tick(0, Tick::default()).events.push(Event::Moved(credit));
}

fn own_beacon(forger: &mut Forger<'_>) {
    let (_, Fact::Beacon { time, randao }) = forger.undrawn_case() else { panic!("no beacon") };
    forger.tick(0, Tick::default()).events.push(Event::BeaconFixed { time, randao });
}

#[tokio::test]
async fn replicas_sign_nothing_past_a_lie() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    let client = scene.network.client.clone();
    let store = Store::open(&scene.network.postgres.url("court"), client.genesis()).await?;
    for lie in [forged_ballot, wrong_panel, dropped_ballot, invented_deposit, own_beacon] {
        scene.network.court.kill()?;
        let (mut court, mut log) = (MemoryCourt::new(client.genesis())?, Frontier::default());
        // Taking the head's lock waits out any commit that the killed node had under way.
        let honest_size = store.appender().begin().await?.size();
        while log.size() < honest_size {
            for entry in store.entries(log.size()..honest_size).await? {
                if log.size() > 0 {
                    court.replay(&entry)?;
                }
                log.push(leaf_hash(&entry));
            }
        }
        let mut forger = Forger { scene: &scene, court, entries: Vec::new() };
        lie(&mut forger);
        for entry in forger.entries {
            let (index, bytes) = (entry.index, Bytes::of(&entry));
            let hashes = Bytes(log.push(leaf_hash(&bytes)).iter().flat_map(|hash| hash.0).collect());
            let run = Bytes::of(&vec![bytes]);
            let append = format!(
                "INSERT INTO entries VALUES ({index}, '\\x{run}', '\\x{hashes}'); UPDATE head SET frontier = '\\x{}'",
                Bytes::of(&log)
            );
            scene.network.postgres.query("court", &append).await?;
        }
        scene.network.court.restart()?;

        // Each names the very entry, so the sound ones before it were not the cause.
        let expected = format!("entry {} is not what the rules give", log.size() - 1);
        for number in 0..5 {
            let objects = async || {
                Ok(Some(scene.network.replica_status(number).await?)
                    .filter(|status| status.objection.as_ref().is_some_and(|why| why.starts_with(&expected))))
            };
            assert!(eventually(&expected, objects).await?.size <= honest_size);
        }
        assert!(client.overlay().await?.unwrap().body().checkpoint.size <= honest_size);

        scene.network.court.kill()?;
        store.appender().rebuild(client.genesis(), honest_size).await?.commit().await?;
        scene.network.court.restart()?;
        client.act(&scene.buyer.key, Action::FundTreasury { amount: Amount::new(1) }, None).await?;
    }
    Ok(())
}

#[tokio::test]
async fn one_replica_that_lies_in_its_ticks_changes_nothing() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    scene.network.replicas[4].kill()?;
    let (network, client, liar) = (&scene.network, &scene.network.client, scene.network.cast.replica(4).key);
    let (funds, next_deposit) =
        (client.account(scene.buyer.public()).await?.balance, scene.members.len() as u64 + 1);
    let lie = async |sequence, tick| {
        client.act(&liar, Action::Tick(Box::new(Tick { sequence, time: u64::MAX, ..tick })), None).await
    };

    let invented = Fact::Deposit { id: next_deposit, account: scene.buyer.public(), amount: funds };
    let told = lie(1_000, Tick { facts: vec![invented], ..Tick::default() }).await?;
    assert!(told.entry.time <= assize_client::now());
    assert_eq!(client.account(scene.buyer.public()).await?.balance, funds);
    network.deposit(scene.agent().public(), Amount::new(5)).await?;

    let file = scene.seated_case().await?;
    scene.vote(file.case.id, &scene.seats(&file), Choice::NoHarm).await?;
    assert_eq!(
        network.reach(file.case.id, 0, Phase::Final).await?.rounds[0].tally().count(Choice::NoHarm),
        7
    );
    let (held, owed) = network.vault_and_ledger().await?;
    assert_eq!(held, owed);
    Ok(())
}
