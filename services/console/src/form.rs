//! From a posted form to an intent.

use std::collections::HashMap;
use std::str::FromStr;

use actix_multipart::Multipart;
use anyhow::{Context, Result, anyhow, bail};
use assize_court::evidence::{Exhibit, MAX_DOCUMENT_BYTES, MAX_EXHIBITS};
use assize_wire::{Bytes, Text};
use futures::TryStreamExt;
use serde::de::DeserializeOwned;

use crate::desk::{Desk, Intent, Writing};

#[derive(Default)]
pub struct Form {
    fields: HashMap<String, String>,
    exhibits: Vec<Exhibit>,
}

impl Form {
    pub async fn read(mut parts: Multipart) -> Result<Self> {
        let (mut form, mut room) = (Self::default(), MAX_DOCUMENT_BYTES);
        while let Some(mut part) =
            parts.try_next().await.map_err(|error| anyhow!("the form is broken: {error}"))?
        {
            let content =
                part.bytes(room).await.ok().context("a statement with its exhibits has at most 8 MiB")?;
            let content = content.map_err(|error| anyhow!("the form is broken: {error}"))?.to_vec();
            room -= content.len();
            match part.content_disposition().and_then(|header| header.get_filename()) {
                // A file input that was left empty.
                Some("") => {}
                Some(name) => {
                    let media_type = part
                        .content_type()
                        .map_or("application/octet-stream", |kind| kind.essence_str())
                        .into();
                    form.exhibits.push(Exhibit { name: name.into(), media_type, content: Bytes(content) });
                }
                None => {
                    _ = form.fields.insert(
                        part.name().unwrap_or_default().to_owned(),
                        String::from_utf8(content)?.replace("\r\n", "\n"),
                    )
                }
            }
            anyhow::ensure!(
                form.exhibits.len() <= MAX_EXHIBITS,
                "a statement has at most {MAX_EXHIBITS} exhibits"
            );
        }
        Ok(form)
    }

    fn text(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |value| value.trim())
    }

    fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<T> {
        self.text(name).parse().map_err(|error| anyhow!("{name}: {error}"))
    }

    fn chosen<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_value(self.text(name).into()).with_context(|| format!("choose a {name}"))
    }

    pub async fn intent(mut self, desk: &Desk) -> Result<Intent> {
        let writing =
            Writing { exhibits: std::mem::take(&mut self.exhibits), text: self.text("text").into() };
        let (case, amount) = (|| self.parsed("case"), || desk.amount(self.text("amount")));
        Ok(match self.text("do") {
            "file" => {
                let purchase = desk
                    .daemon
                    .as_ref()
                    .context("no daemon was given")?
                    .purchase(self.parsed("purchase")?)
                    .await?;
                Intent::File { purchase: Box::new(purchase), category: self.chosen("category")?, writing }
            }
            "reply" => Intent::Reply { case: case()?, writing },
            "offer" => Intent::OfferSettlement { case: case()?, writing },
            "accept" => Intent::AcceptSettlement { case: case()?, terms: self.parsed("terms")? },
            "appeal" => Intent::Appeal { case: case()?, writing },
            "abandon" => Intent::Abandon { case: case()? },
            "vote" => Intent::Vote {
                case: case()?,
                choice: self.chosen("choice")?,
                reasons: Some(writing.text).filter(|text: &Text| !text.is_empty()),
            },
            "rule" => Intent::Rule { case: case()?, verdict: self.chosen("verdict")?, writing },
            "deposit" => Intent::Deposit(amount()?),
            "stake" => Intent::Stake(amount()?),
            "withdraw" => Intent::Withdraw { to: self.parsed("address")?, amount: amount()? },
            "claim" => Intent::Claim(self.parsed("address")?),
            "pause" => Intent::Pause,
            "resume" => Intent::Resume,
            "leave" => Intent::Leave,
            "unstake" => Intent::Unstake,
            other => bail!("the console cannot {other:?}"),
        })
    }
}
