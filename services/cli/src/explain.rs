//! `assize explain`: what a tally would mean, by the court's own rules and the standard parameters.

use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use assize_console::words::meaning;
use assize_court::parameters::Parameters;
use assize_court::reckoning::{BondFate, Conduct, Reckoning, RoundReckoning};
use assize_court::tally::{APPEAL_PANEL, Choice, FIRST_PANEL, Side, Tally};
use assize_protocol::Amount;
use serde_json::json;

use crate::terminal::{name_of, print_json, print_line};

/// `HARM,NO_HARM`. The rest of the panel is absent.
#[derive(Debug, Clone, Copy)]
pub struct Votes(usize, usize);

impl FromStr for Votes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(harm, no_harm): (&str, &str)| {
            Some(Self(harm.trim().parse().ok()?, no_harm.trim().parse().ok()?))
        };
        text.split_once(',').and_then(parse).ok_or("expected two counts, as in 5,2")
    }
}

impl Votes {
    fn of(self, seats: usize) -> Result<Tally> {
        Tally::jury(seats, self.0, self.1)
            .with_context(|| format!("{},{} is more votes than the panel's {seats} seats", self.0, self.1))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Appellant {
    Reporter,
    Respondent,
}

#[derive(clap::Args)]
pub struct TallyArgs {
    /// The first panel's ballots; the rest of its 7 seats are absent
    #[arg(long, value_name = "HARM,NO_HARM", default_value = "7,0")]
    votes: Votes,
    /// The appeal panel's ballots; the rest of its 15 seats are absent
    #[arg(long, value_name = "HARM,NO_HARM")]
    appeal: Option<Votes>,
    /// Who appeals [default: the respondent against a sanction, the reporter against a dismissal]
    #[arg(long, requires = "appeal")]
    appellant: Option<Appellant>,
}

/// The votes of a whole case.
pub struct Tallies {
    pub first: Tally,
    pub appeal: Option<(Tally, Side)>,
}

impl TallyArgs {
    pub fn tallies(&self) -> Result<Tallies> {
        let first = self.votes.of(FIRST_PANEL)?;
        let Some(appeal) = self.appeal else { return Ok(Tallies { first, appeal: None }) };
        let verdict = first.first_verdict();
        let side = match self.appellant {
            Some(Appellant::Reporter) => Side::Reporter,
            Some(Appellant::Respondent) => Side::Respondent,
            None if verdict.is_sanction() => Side::Respondent,
            None => Side::Reporter,
        };
        ensure!(
            side.may_appeal(verdict),
            "the {} cannot appeal when the first verdict is {}",
            name_of(side),
            name_of(verdict)
        );
        Ok(Tallies { first, appeal: Some((appeal.of(APPEAL_PANEL)?, side)) })
    }
}

#[derive(clap::Args)]
#[command(mut_arg("votes", |votes| votes.default_value(None).required(true)))]
pub struct Args {
    #[command(flatten)]
    tallies: TallyArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn slashed(round: &RoundReckoning, parameters: &Parameters) -> Amount {
    Amount::checked_sum(round.jurors.iter().map(|conduct| conduct.slash(parameters))).unwrap_or_default()
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Tallies { first, appeal } = args.tallies.tallies()?;
    let reckoning = Reckoning::of(&first, appeal.as_ref().map(|(tally, side)| (tally, *side)));
    // With one unit to a token, every amount below is in whole tokens.
    let parameters = Parameters::standard(Amount::new(1)).context("the standard parameters overflow")?;
    if args.json {
        print_json(&json!({
            "verdict": reckoning.verdict,
            "report_bond": reckoning.rounds[0].bond,
            "appeal_bond": reckoning.rounds.get(1).map(|round| round.bond),
            "slashed": reckoning.rounds.iter().map(|round| slashed(round, &parameters)).collect::<Vec<_>>(),
        }))?;
        return Ok(ExitCode::SUCCESS);
    }

    print_line(format_args!("Verdict: {}; {}.", name_of(reckoning.verdict), meaning(reckoning.verdict)))?;
    let rounds =
        [(&first, Side::Reporter)].into_iter().chain(appeal.as_ref().map(|(tally, side)| (tally, *side)));
    for (number, ((tally, payer), round)) in (0..).zip(rounds.zip(&reckoning.rounds)) {
        let count = |conduct| round.jurors.iter().filter(|juror| **juror == conduct).count() as u64;
        let (harm, no_harm, absent) =
            (tally.count(Choice::Harm), tally.count(Choice::NoHarm), count(Conduct::Absent));
        let (title, verdict) =
            if number == 0 { ("First round", first.first_verdict()) } else { ("Appeal", reckoning.verdict) };
        print_line(format_args!(
            "{title}: {harm} harm, {no_harm} no harm, {absent} absent, which gives: {}.",
            name_of(verdict)
        ))?;

        let (bond, fees) = (
            parameters.bond(number)?,
            parameters.ballot_fee.checked_mul((harm + no_harm) as u64).unwrap_or_default(),
        );
        let fate = if round.bond == BondFate::Returned { "is returned" } else { "goes to the treasury" };
        let (payer, rest) = (name_of(payer), bond.saturating_sub(fees));
        print_line(format_args!(
            "  Of the {payer}'s bond of {bond} tokens, {fees} pay the jurors' fees and {rest} {fate}."
        ))?;
        let (taken, minority, coherent) =
            (slashed(round, &parameters), count(Conduct::Minority), count(Conduct::Coherent));
        if taken > Amount::ZERO {
            let takers = match coherent {
                0 => "They go to the treasury".to_owned(),
                _ => format!("Each of the {coherent} with the supermajority gets {}", taken.share(coherent)),
            };
            print_line(format_args!(
                "  {taken} tokens are slashed, from {minority} against the supermajority and {absent} absent. {takers}."
            ))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
