//! `assize case`: what a party or a seat does in a case.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use assize_console::desk::{Desk, Intent, Writing};
use assize_court::case::Category;
use assize_court::evidence::Exhibit;
use assize_court::tally::{Choice, Verdict};
use assize_protocol::CaseId;
use assize_protocol::purchase::Purchase;
use assize_wire::{Bytes, Hash, Wire};
use serde_json::{Value, json};

use super::{Acting, DeskArgs, variant};
use crate::files;
use crate::terminal::print_report;

#[derive(clap::Args)]
pub struct WritingArgs {
    /// What you have to say
    #[arg(long)]
    text: Option<String>,
    /// The same from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    text_file: Option<PathBuf>,
    /// A file to attach, as FILE or FILE=MEDIA/TYPE
    #[arg(long, value_name = "FILE")]
    exhibit: Vec<String>,
}

impl WritingArgs {
    fn read(&self) -> Result<Writing> {
        let text = self
            .text_file
            .as_deref()
            .map(files::read_text)
            .transpose()?
            .or(self.text.clone())
            .unwrap_or_default();
        let exhibit = |argument: &String| {
            let (path, media_type) = argument
                .rsplit_once('=')
                .filter(|(_, kind)| kind.contains('/'))
                .unwrap_or((argument, "application/octet-stream"));
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            Ok(Exhibit {
                name: name.as_ref().into(),
                media_type: media_type.into(),
                content: Bytes(files::read(path.as_ref())?),
            })
        };
        Ok(Writing {
            text: text.replace("\r\n", "\n").trim().into(),
            exhibits: self.exhibit.iter().map(exhibit).collect::<Result<_>>()?,
        })
    }
}

#[derive(clap::Args)]
pub struct InCase {
    case: CaseId,
    #[command(flatten)]
    writing: WritingArgs,
    #[command(flatten)]
    acting: Acting,
}

#[derive(clap::Args)]
pub struct Reading {
    #[command(flatten)]
    desk: DeskArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a case that you are a party to or sit on: the promise, the delivery, the findings and what was written
    Read {
        case: CaseId,
        #[command(flatten)]
        reading: Reading,
    },
    /// Send a case's documents again from your copies, if the court has lost them
    Upload {
        case: CaseId,
        #[command(flatten)]
        reading: Reading,
    },
    /// List the purchases that your daemon holds, newest first
    Purchases(Reading),
    /// Report a purchase. A dry run comes first, and nothing is signed if it fails
    File {
        /// With --daemon, the purchase's id; else a file with its evidence
        purchase: String,
        /// non-delivery, misdelivery or other
        #[arg(long, value_parser = variant::<Category>)]
        category: Category,
        /// Stop after the dry run
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        writing: WritingArgs,
        #[command(flatten)]
        acting: Acting,
    },
    /// Add a statement: a reply, more exhibits, or the answer to an appeal
    Reply(InCase),
    /// Offer to settle on the terms in your text
    Offer(InCase),
    /// Accept the other side's offer to settle
    Accept {
        case: CaseId,
        /// Their digest, which `case read` shows as `offered_terms`
        terms: Hash,
        #[command(flatten)]
        acting: Acting,
    },
    /// Appeal the first verdict, with your text as the grounds
    Appeal(InCase),
    /// Give up a round that has not been drawn for a review period
    Abandon {
        case: CaseId,
        #[command(flatten)]
        acting: Acting,
    },
    /// As a juror, cast your sealed ballot, with your text as its reasons
    Vote {
        #[command(flatten)]
        within: InCase,
        /// harm or no-harm
        #[arg(value_parser = variant::<Choice>)]
        choice: Choice,
    },
    /// As an arbiter, sign your verdict, with your text as its reasons
    Rule {
        #[command(flatten)]
        within: InCase,
        /// dismissed, warning, delisting or revocation
        #[arg(value_parser = variant::<Verdict>)]
        verdict: Verdict,
    },
}

impl InCase {
    fn intent(self, make: impl FnOnce(CaseId, Writing) -> Intent) -> Result<(Acting, Intent)> {
        Ok((self.acting, make(self.case, self.writing.read()?)))
    }
}

#[tokio::main]
pub async fn run(command: Command) -> Result<ExitCode> {
    let (acting, intent) = match command {
        Command::Read { case, reading } => {
            return reading
                .print(async |desk| Ok(json!(desk.brief(&desk.client.case(case).await?).await?)))
                .await;
        }
        Command::Upload { case, reading } => {
            return reading.print(async |desk| Ok(json!({ "sent": desk.upload_copies(case).await? }))).await;
        }
        Command::Purchases(reading) => return reading.print(purchases).await,
        Command::File { purchase, category, dry_run, writing, acting } => {
            let desk = acting.desk.open().await?;
            let purchase = Box::new(match &desk.daemon {
                Some(daemon) => {
                    daemon
                        .purchase(purchase.parse().context("with --daemon, name a purchase by its id")?)
                        .await?
                }
                None => Purchase::decode(
                    &files::read(purchase.as_ref())
                        .context("without --daemon, name a file with the purchase's evidence")?,
                )
                .with_context(|| format!("{purchase} is not a purchase's evidence"))?,
            });
            return acting
                .act(&desk, Intent::File { purchase, category, writing: writing.read()? }, dry_run)
                .await;
        }
        Command::Reply(within) => within.intent(|case, writing| Intent::Reply { case, writing })?,
        Command::Offer(within) => within.intent(|case, writing| Intent::OfferSettlement { case, writing })?,
        Command::Accept { case, terms, acting } => (acting, Intent::AcceptSettlement { case, terms }),
        Command::Appeal(within) => within.intent(|case, writing| Intent::Appeal { case, writing })?,
        Command::Abandon { case, acting } => (acting, Intent::Abandon { case }),
        Command::Vote { within, choice } => {
            anyhow::ensure!(within.writing.exhibit.is_empty(), "a ballot takes no exhibits");
            within.intent(|case, writing| Intent::Vote {
                case,
                choice,
                reasons: Some(writing.text).filter(|text| !text.is_empty()),
            })?
        }
        Command::Rule { within, verdict } => {
            within.intent(|case, writing| Intent::Rule { case, verdict, writing })?
        }
    };
    acting.act(&acting.desk.open().await?, intent, false).await
}

impl Reading {
    async fn print(&self, read: impl AsyncFnOnce(&Desk) -> Result<Value>) -> Result<ExitCode> {
        print_report(&read(&self.desk.open().await?).await?, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn purchases(desk: &Desk) -> Result<Value> {
    let daemon = desk.daemon.as_ref().context("name your agent's daemon with --daemon")?;
    Ok(json!(daemon.purchases(None, usize::MAX).await?.0))
}
