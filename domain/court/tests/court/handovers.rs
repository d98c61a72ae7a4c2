//! Replacing the network's keys.

use assize_court::payout::Claim;
use assize_protocol::authorities::{Authorities, Handover};

use crate::harness::*;

impl World {
    /// A handover that governance and every founding replica sign, and `vault_signers` of them for the vault.
    pub fn handover(&self, authorities: Authorities, vault_signers: usize) -> Action {
        let digest = VAULT.domain().signer_change_digest(1, &authorities.vault_signers());
        let sign = |replica: &Replica| Bytes(replica.secrets.vault.sign(&digest).0.into());
        let vault_signatures = self.replicas[..vault_signers].iter().map(sign).collect();
        let handover =
            Handover { network: self.globals().network, generation: 1, authorities, vault_signatures };
        let keys = self.replicas.iter().map(|replica| &replica.secrets.key).chain(GOVERNORS.map(key));
        Action::HandOver(Box::new(Cosigned::by(handover, keys)))
    }

    pub fn with_replicas(&self, numbers: impl Iterator<Item = u8>) -> Authorities {
        let replicas = numbers.map(|number| Replica::new(number).public()).collect();
        Authorities { replicas, ..self.genesis.authorities.clone() }
    }

    /// Hands over, and lets the vault's chain show the change.
    fn replace_replicas(&mut self, numbers: std::ops::Range<u8>) {
        let next = self.with_replicas(numbers.clone());
        self.act(STRANGER, self.handover(next.clone(), 4));
        self.replicas.extend((5..numbers.end).map(Replica::new));
        self.settle();
        assert_eq!(self.globals().generation, 0, "nothing changes before the vault does");
        self.chain.vault_signers = next.vault_signers();
        self.settle();
        assert_eq!(self.globals().generation, 1);
    }
}

#[test]
fn an_open_round_keeps_its_vrf_key_when_the_courts_keys_change() {
    let mut world = World::with_pool(22);
    let case = world.file();
    let panel = world.clone().hear(case, 7, 0);
    let next = CourtSecrets::from_seed(&[201; 32]);
    world.act(STRANGER, world.handover(Authorities { court: next.public(), ..world.with_replicas(0..5) }, 0));
    assert_eq!(world.court.overlay().unwrap().generation, 1);
    assert_eq!(world.file_as(REPORTER, Category::Other), Err(Refusal::NotTheCourt));

    world.court_secrets.push(next.clone());
    assert_eq!(world.hear(case, 7, 0), panel);
    let later = world.file();
    assert_eq!(world.round(later).draw.unwrap().vrf_key, next.vrf.public());
}

#[test]
fn new_replicas_take_over_once_the_vault_has_changed_and_sign_the_payouts_afresh() {
    let (mut world, payee) = (World::with_pool(22), EvmAddress([1; 20]));
    world.act(REPORTER, Action::Withdraw { to: payee, amount: Amount::new(5) });
    world.pass(60);
    world.replace_replicas(5..10);
    assert_eq!(
        world.submit(world.replicas[0].assert(&world.court, Tick::default())),
        Err(Refusal::NotAReplica)
    );
    let root = Claim::read(world.court.state(), payee).unwrap().unwrap().root;
    assert!(
        root.sequence == 2 && root.signers.iter().all(|signer| world.chain.vault_signers.contains(signer))
    );
    let (case, _) = world.try_case(7, 0);
    assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
}

#[test]
fn a_round_that_spans_a_change_of_replicas_slashes_no_unopened_commitment() {
    let (mut world, case) = World::in_review();
    let panel = world.vote(case, 6, 0);
    world.replace_replicas(3..8);
    world.run_to(case, Phase::Final);
    assert_eq!(world.case(case).verdict, Some(Verdict::Inconclusive));
    assert_eq!((world.moved(Reason::Slash), world.stake(panel[6])), (2_000, STAKE - 2_000));
    assert_eq!(world.member(panel[0]).status, MemberStatus::Active);
}

#[test]
fn a_fact_that_all_the_remaining_replicas_reported_takes_effect_after_a_handover() {
    let mut world = World::with_pool(0);
    let next = world.with_replicas(0..3);
    world.act(STRANGER, world.handover(next.clone(), 4));
    world.deposit(STRANGER, 77);
    world.chain.vault_signers = next.vault_signers();
    assert!((0..3).all(|replica| world.tick(replica)));
    let facts = vec![Fact::VaultSigners(next.vault_signers())];
    world.submit(world.replicas[3].assert(&world.court, Tick { facts, ..Tick::default() })).unwrap();
    assert_eq!((world.globals().generation, world.balance(STRANGER)), (1, 0));
    world.settle();
    assert_eq!(world.balance(STRANGER), 77);
}
