//! Deposits, fees, slashes, subsidies and payouts.

use alloy_primitives::keccak256;
use assize_court::payout::Claim;
use itertools::Itertools;

use crate::harness::*;

fn with(change: impl FnOnce(&mut Parameters), members: usize) -> World {
    let (mut world, mut changed) = (World::with_pool(members), parameters());
    change(&mut changed);
    world.govern(Decision::SetParameters(changed)).unwrap();
    world
}

#[test]
fn a_deposit_is_credited_once_when_more_than_two_thirds_report_it() {
    let mut world = World::with_pool(0);
    world.deposit(STRANGER, 77);
    for (replica, balance) in [0, 0, 0, 77, 77].into_iter().enumerate() {
        world.tick(replica);
        assert_eq!(world.balance(STRANGER), balance);
    }
    let again = Fact::Deposit { id: 2, account: public(STRANGER), amount: Amount::new(77) };
    for replica in world.replicas.clone() {
        world
            .submit(replica.assert(&world.court, Tick { facts: vec![again.clone()], ..Tick::default() }))
            .unwrap();
    }
    assert_eq!(world.balance(STRANGER), 77);
}

#[test]
fn replicas_that_are_misled_in_turn_take_their_reports_back_and_credit_nothing() {
    let mut world = World::with_pool(0);
    for replica in 0..5 {
        world.deposit(STRANGER, 77);
        assert!(world.tick(replica));
        // Its node is set right, and it says so without waiting for its next regular tick.
        world.chain.deposits.pop();
        assert!(world.tick(replica) && !world.tick(replica));
    }
    assert_eq!(world.balance(STRANGER), 0);
}

#[test]
fn a_report_stands_through_later_ticks_for_as_long_as_the_node_shows_it() {
    let mut world = World::with_pool(0);
    world.deposit(STRANGER, 77);
    for _ in 0..2 {
        world.now += TIMING.tick_interval;
        assert!((0..3).all(|replica| world.tick(replica) && !world.tick(replica)));
    }
    world.tick(3);
    assert_eq!(world.balance(STRANGER), 77);
}

#[test]
fn a_fact_counts_once_for_a_replica_and_deposits_are_credited_in_order() {
    let mut world = World::with_pool(0);
    world.deposit(STRANGER, 2);
    world.deposit(STRANGER, 3);
    let deposit = |id| Fact::Deposit { id, account: public(STRANGER), amount: Amount::new(id) };
    for (ids, balances) in [(vec![3; 4], [0; 4]), (vec![2, 2, 2, 2, 3], [0, 0, 0, 5])] {
        for (replica, balance) in balances.into_iter().enumerate() {
            let tick = Tick { facts: ids.iter().copied().map(deposit).collect(), ..Tick::default() };
            world.submit(world.replicas[replica].assert(&world.court, tick)).unwrap();
            assert_eq!(world.balance(STRANGER), balance);
        }
    }
}

#[test]
fn slashes_go_to_the_supermajority_and_what_does_not_divide_to_the_treasury() {
    let mut world = with(|parameters| parameters.minority_slash = Amount::new(1_003), 22);
    let (_, panel) = world.try_case(5, 1);
    let holdings: Vec<_> = panel[4..].iter().map(|who| (world.balance(*who), world.stake(*who))).collect();
    assert_eq!(holdings, [(250 + 600, STAKE), (250, STAKE - 1_003), (0, STAKE - 2_000)]);
    assert_eq!(world.held(Account::Treasury), 3);
}

#[test]
fn slashes_with_no_taker_and_a_dismissed_reports_bond_go_to_the_treasury() {
    for (harm, no_harm, treasury) in [(3, 3, 2_000), (0, 7, 10_000 - 7 * 250)] {
        let mut world = World::with_pool(22);
        world.try_case(harm, no_harm);
        assert_eq!(world.held(Account::Treasury), treasury);
    }
}

#[test]
fn a_slash_takes_no_more_than_the_stake() {
    let mut world = with(|parameters| parameters.absence_slash = Amount::new(3 * STAKE), 22);
    let (_, panel) = world.try_case(6, 0);
    assert_eq!((world.stake(panel[6]), world.moved(Reason::Slash)), (0, STAKE));
}

#[test]
fn only_the_first_reporter_to_win_against_an_agent_has_its_fees_made_good() {
    let mut world = World::with_pool(22);
    world.act(AGENT, Action::FundTreasury { amount: Amount::new(50_000) });
    for balance in [PURSE, PURSE - 1_750] {
        world.try_case(7, 0);
        assert_eq!(world.balance(REPORTER), balance);
    }
}

#[test]
fn subsidies_stop_at_each_epochs_budget() {
    let mut world = with(|parameters| parameters.subsidy_budget = Amount::new(4_000), 40);
    for (wait, total) in [(0, 3_750), (0, 4_000), (0, 4_000), (TIMING.epoch, 7_750)] {
        world.outage(wait);
        let case = world.file();
        world.hear(case, 3, 4);
        world.appeal(AGENT, case);
        world.hear(case, 0, 15);
        assert_eq!(world.moved(Reason::Subsidy), total);
    }
}

#[test]
fn with_odd_amounts_and_every_split_everyone_withdraws_and_the_vault_ends_empty() {
    let odd = |parameters: &mut Parameters| {
        (parameters.report_bond, parameters.ballot_fee) = (Amount::new(10_007), Amount::new(251));
        (parameters.minority_slash, parameters.absence_slash) = (Amount::new(997), Amount::new(2_003));
    };
    let funded = with(odd, 22);
    for (harm, no_harm) in (0..=7).flat_map(|harm| (0..=7 - harm).map(move |no_harm| (harm, no_harm))) {
        let mut world = funded.clone();
        world.try_case(harm, no_harm);
        world.assert_everyone_can_cash_out();
    }
}

#[test]
fn bond_exit_draw_and_slash_in_any_order_conserve_money() {
    let mut filed = World::with_pool(22);
    let case = filed.file();
    let juror = filed.clone().hear(case, 0, 0)[0];
    filed.deposit(juror, 777);
    filed.settle();
    for order in (0..4).permutations(4) {
        let mut world = filed.clone();
        for step in order {
            match step {
                0 => world.act(juror, Action::Stake { amount: Amount::new(777) }),
                1 => {
                    world.act(juror, Action::Leave);
                    let is_final = world.case(case).phase == Phase::Final;
                    assert_eq!(world.attempt(juror, Action::Unstake).is_ok(), is_final);
                }
                2 => world.pass(400),
                _ => world.run_to(case, Phase::Final),
            }
        }
        assert_eq!(world.balance(juror) + world.stake(juror), STAKE + 777 - 2_000);
        world.assert_everyone_can_cash_out();
    }
}

/// The root as the vault computes it.
fn root_of(claim: &Claim) -> Hash {
    let leaf = [&[0; 12][..], &claim.payee.0, &[0; 16], &claim.total.units().to_be_bytes()].concat();
    let climb =
        |node: Hash, sibling: &Hash| Hash(keccak256([node.min(*sibling).0, node.max(*sibling).0].concat()).0);
    claim.proof.iter().fold(Hash(keccak256(keccak256(leaf)).0), climb)
}

#[test]
fn every_payee_has_a_proof_of_its_cumulative_total_under_a_root_that_the_vault_takes() {
    let mut world = World::with_pool(0);
    let mut sequence = 0;
    for payees in 1..=20u8 {
        for payee in [payees, 1] {
            world.act(REPORTER, Action::Withdraw { to: EvmAddress([payee; 20]), amount: Amount::new(10) });
        }
        assert_eq!(Claim::read(world.court.state(), EvmAddress([payees; 20])).unwrap(), None);
        world.pass(60);
        let claim = |payee| Claim::read(world.court.state(), EvmAddress([payee; 20])).unwrap().unwrap();
        for payee in 1..=payees {
            let total = if payee == 1 { 10 + 10 * u64::from(payees) } else { 10 };
            assert_eq!(
                (claim(payee).total, root_of(&claim(payee))),
                (Amount::new(total), claim(1).root.tree.root)
            );
        }

        let root = claim(1).root;
        let digest = VAULT.domain().root_digest(root.sequence, &root.tree.root);
        let signers: Vec<_> =
            root.signatures.iter().map(|signature| signature.signer(&digest).unwrap()).collect();
        assert!(signers.len() == 4 && signers.is_sorted() && signers == root.signers);
        assert!(std::mem::replace(&mut sequence, root.sequence) < root.sequence);
    }
}

#[test]
fn no_root_is_signed_by_three_replicas_and_a_liar() {
    let mut world = World::with_pool(0);
    (world.replicas[0].health, world.replicas[1].health) = (Health::Down, Health::Lying);
    world.act(REPORTER, Action::Withdraw { to: EvmAddress([1; 20]), amount: Amount::new(10) });
    world.pass(120);
    let payouts = PAYOUTS.load(world.court.state(), ()).unwrap();
    assert_eq!((payouts.signed, payouts.collecting.unwrap().signers.len()), (None, 3));
}
