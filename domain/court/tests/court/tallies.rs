//! Every tally, against tables written out from the rules.

use assize_court::reckoning::{BondFate, Conduct, Reckoning};
use assize_court::tally::Tally;

use crate::harness::*;

/// A row for each count of `harm`, and a column for each count of `no_harm`.
const FIRST: [&str; 8] = ["iiiiiddd", "iiiiidd", "iiiiid", "WWWWW", "WWWW", "LLL", "RR", "R"];

/// The same for an appeal: `.` leaves the first verdict, and a sanction is a floor under it.
const APPEAL: [&str; 16] = [
    "..........dddddd",
    "..........ddddd",
    "..........dddd",
    "..........ddd",
    "..........dd",
    "..........d",
    "..........",
    ".........",
    "........",
    ".......",
    "WWWWWW",
    "LLLLL",
    "LLLL",
    "RRR",
    "RR",
    "R",
];

const BY_HARSHNESS: &str = "idWLR";

fn verdict(letter: char) -> Verdict {
    use Verdict::*;
    [Inconclusive, Dismissed, Warning, Delisting, Revocation][rank(letter)]
}

fn rank(letter: char) -> usize {
    BY_HARSHNESS.find(letter).unwrap()
}

fn cells(table: &'static [&str]) -> impl Iterator<Item = (usize, usize, char)> {
    let row =
        |(harm, row): (usize, &'static &str)| row.char_indices().map(move |(no, cell)| (harm, no, cell));
    table.iter().enumerate().flat_map(row)
}

fn after_appeal(first: char, harm: usize, no_harm: usize) -> char {
    match APPEAL[harm].as_bytes()[no_harm] as char {
        '.' => first,
        floor if floor != 'd' && rank(first) > rank(floor) => first,
        cell => cell,
    }
}

fn against(conduct: &[Conduct]) -> usize {
    conduct.iter().filter(|conduct| **conduct == Conduct::Minority).count()
}

#[test]
fn every_first_tally_gives_its_verdict_in_a_real_case() {
    let (seated, case) = World::in_review();
    assert_eq!(cells(&FIRST).count(), 36);
    for (harm, no_harm, cell) in cells(&FIRST) {
        let mut world = seated.clone();
        world.hear(case, harm, no_harm);
        world.run_to(case, Phase::Final);
        assert_eq!(world.case(case).verdict, Some(verdict(cell)), "{harm}-{no_harm}");

        let minority = if harm.max(no_harm) >= 5 { harm.min(no_harm) } else { 0 };
        let slashed = 1_000 * minority + 2_000 * (7 - harm - no_harm);
        assert_eq!(world.moved(Reason::Slash), slashed as u64, "{harm}-{no_harm}");
        let cost = if cell == 'd' { 10_000 } else { 250 * (harm + no_harm) as u64 };
        assert_eq!(world.balance(REPORTER), PURSE - cost, "{harm}-{no_harm}");
    }
}

#[test]
fn every_pair_of_tallies_gives_its_verdict_bonds_and_minorities_whoever_appeals() {
    assert_eq!(cells(&APPEAL).count(), 136);
    for (harm, no_harm, first) in cells(&FIRST).filter(|cell| cell.2 != 'i') {
        for ((up, down, _), side) in cells(&APPEAL).flat_map(|cell| Side::BOTH.map(|side| (cell, side))) {
            let tallies = (Tally::jury(7, harm, no_harm).unwrap(), Tally::jury(15, up, down).unwrap());
            let reckoning = Reckoning::of(&tallies.0, Some((&tallies.1, side)));
            let [report, appeal] = &reckoning.rounds[..] else { panic!("two rounds") };
            let scene = format!("{harm}-{no_harm}, then {up}-{down} for {side:?}");

            let last = after_appeal(first, up, down);
            assert_eq!(reckoning.verdict, verdict(last), "{scene}");
            assert_eq!(report.bond == BondFate::Forfeited, last == 'd', "{scene}");
            let could_gain = match side {
                Side::Reporter => rank(after_appeal(first, 15 - down, down)) > rank(first),
                Side::Respondent => rank(after_appeal(first, up, 15 - up)) < rank(first),
            };
            assert_eq!(appeal.bond == BondFate::Returned, could_gain, "{scene}");

            let minorities = match (up, down, harm, no_harm) {
                (10.., ..) => (no_harm, down),
                (_, 10.., ..) => (harm, up),
                (.., 5.., _) => (no_harm, 0),
                (.., 5..) => (harm, 0),
                _ => (0, 0),
            };
            assert_eq!((against(&report.jurors), against(&appeal.jurors)), minorities, "{scene}");
        }
    }
}

fn bench(rulings: &str) -> Tally {
    Tally::Bench(rulings.chars().map(|letter| (letter != '-').then(|| verdict(letter))).collect())
}

#[test]
fn a_bench_gives_the_harshest_sanction_that_a_majority_reaches() {
    let table = [
        ("RRd", 'R'),
        ("RLd", 'L'),
        ("RW-", 'W'),
        ("Rdd", 'd'),
        ("dd-", 'd'),
        ("Rd-", 'i'),
        ("R--", 'i'),
        ("---", 'i'),
        ("RRWdd", 'W'),
        ("RRdd-", 'i'),
    ];
    for (rulings, expected) in table {
        assert_eq!(bench(rulings).first_verdict(), verdict(expected), "{rulings}");
    }
}

#[test]
fn a_second_bench_moves_the_verdict_as_far_as_two_thirds_would() {
    let table = [
        ('R', "ddR", 'd'),
        ('R', "dWR", 'W'),
        ('R', "d--", 'R'),
        ('d', "RLd", 'L'),
        ('L', "Rd-", 'L'),
        ('R', "dddRR", 'R'),
        ('R', "dddLR", 'L'),
        ('W', "RRRRd", 'R'),
    ];
    for (first, rulings, expected) in table {
        assert_eq!(bench(rulings).appeal_verdict(verdict(first)), verdict(expected), "{first} {rulings}");
    }
}
