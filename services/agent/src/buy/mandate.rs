//! Buying under a KYA mandate: each decision is judged, signed and chained under one lock.

use assize_database::{Database, Transaction};
use assize_files::{read_json, read_token};
use assize_kya::{
    Action, Algorithm, Chain, Denial, History, Jwk, Jws, Parts, SecretKey, Spending, Timestamp,
    TrustedMandate, build_pack, next_entry, sign_decision,
};
use assize_protocol::purchase::Offer;
use assize_wire::{Bytes, Hash, Keypair, Wire};
use serde_json::{Value, json};

use crate::settings::{MandateSettings, in_file};
use crate::store::{Step, subject_of, take_turn};
use crate::{Error, Result};

const LONGEST_MONTH_SECONDS: i64 = 31 * 86_400;
const DECIDED: Step<Decided> = Step::named("decided");

/// All that a decision's pack needs, so that it can be exported after the mandate has been replaced.
#[derive(Wire)]
struct Decided {
    chain: Hash,
    seq: u64,
    /// JSON, since a token or key must keep its bytes.
    parts: Bytes,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Enclosed {
    mandate: String,
    decision: String,
    status_lists: Vec<String>,
    keys: Vec<Value>,
}

pub struct Mandate {
    settings: MandateSettings,
    token: String,
    trusted: TrustedMandate,
    /// The issuers' public keys, and the agent's.
    keys: Vec<Value>,
    key: SecretKey,
}

impl Mandate {
    pub fn new(settings: MandateSettings, agent: &Keypair) -> Result<Self> {
        let token = read_token(&settings.file).map_err(Error::unreadable)?;
        let set: Value = read_json(&settings.trust).map_err(Error::unreadable)?;
        let issuers = Jwk::set_from_json(&set).map_err(|error| in_file(&settings.trust, error))?;
        let trusted =
            TrustedMandate::verify(&token, &issuers).map_err(|error| in_file(&settings.file, error))?;
        if trusted.mandate().agent() != Some(&agent.public().to_string()) {
            return Err(in_file(
                &settings.file,
                format_args!("the mandate's agent is not {}", agent.public()),
            ));
        }
        let mut keys = set["keys"].as_array().cloned().unwrap_or_default();
        if keys.iter().any(|key| key.get("d").is_some()) {
            return Err(in_file(&settings.trust, "it holds a secret key, and its keys go into every pack"));
        }
        let key = SecretKey::from_seed(Algorithm::EdDsa, agent.secret()).map_err(Error::settings)?;
        keys.push(key.public_jwk());
        let mandate = Self { settings, token, trusted, keys, key };
        mandate.status_lists().map(|_| mandate)
    }

    /// The key that signs decisions.
    pub fn public_jwk(&self) -> Value {
        self.key.public_jwk()
    }

    /// Read for each decision, so that a revocation needs no restart. A damaged file stops purchases.
    fn status_lists(&self) -> Result<Vec<String>> {
        let read = |path: &std::path::PathBuf| {
            let token = read_token(path).map_err(Error::unreadable)?;
            Jws::parse(&token).map_err(|error| in_file(path, error))?;
            Ok(token)
        };
        self.settings.status_lists.iter().map(read).collect()
    }

    /// Records a decision on the offer, and gives the reason if it is a denial. The lock lasts as long
    /// as `transaction`.
    pub async fn decide(&self, transaction: &mut Transaction, offer: &Offer) -> Result<Option<Denial>> {
        let (mandate, status_lists) = (self.trusted.mandate(), self.status_lists()?);
        let chain = subject_of(mandate.id().unwrap_or_default().as_bytes());
        take_turn(transaction, "mandate").await?;
        let (seconds, action) = (assize_client::now() as i64, assize_exhibits::kya::action(offer));
        let now = time(seconds)?;

        let period = self.settings.period_seconds.map(|period| i64::from(period.get()));
        let earlier =
            spending(transaction, chain, seconds - period.unwrap_or(0).max(LONGEST_MONTH_SECONDS)).await?;
        let history = History {
            earlier: &earlier,
            period_start: period.map(|period| time(seconds - period)).transpose()?,
        };
        let denial = self.trusted.judge(&Action::from_json(&action), now, &status_lists, history).err();

        let (ruling, result) = if denial.is_some() { ("deny", "denied") } else { ("allow", "authorised") };
        let claims = json!({
            "jti": offer.purchase_digest(), "iat": seconds, "sub": mandate.agent(), "mandate_id": mandate.id(),
            "decision": ruling, "action": action,
        });
        let decision = sign_decision(&claims, &self.key).map_err(Error::internal)?;
        let query = sqlx::query_as(
            "SELECT seq, entry FROM mandate_entries WHERE mandate = $1 ORDER BY seq DESC LIMIT 1",
        );
        let last: Option<(i64, String)> = query.bind(chain.0).fetch_optional(&mut *transaction).await?;
        let seq = last.as_ref().map_or(1, |(seq, _)| seq + 1);
        let previous = last.map(|(_, entry)| parse(&entry)).transpose()?;
        let entry = next_entry(previous.as_ref(), &decision, result, now).map_err(Error::internal)?;
        sqlx::query("INSERT INTO mandate_entries VALUES ($1, $2, $3, $4, $5)")
            .bind(chain.0)
            .bind(seq)
            .bind(entry.to_string())
            .bind(seconds)
            .bind(action["amount"].as_str().filter(|_| denial.is_none()))
            .execute(&mut *transaction)
            .await?;

        let enclosed =
            Enclosed { mandate: self.token.clone(), decision, status_lists, keys: self.keys.clone() };
        let decided = Decided { chain, seq: seq as u64, parts: Bytes(json!(enclosed).to_string().into()) };
        DECIDED.put(transaction, offer.purchase_digest(), &decided).await?;
        Ok(denial)
    }
}

fn time(seconds: i64) -> Result<Timestamp> {
    Timestamp::from_second(seconds).map_err(Error::internal)
}

fn parse(entry: &str) -> Result<Value> {
    serde_json::from_str(entry).map_err(Error::internal)
}

async fn spending(transaction: &mut Transaction, chain: Hash, since: i64) -> Result<Vec<Spending>> {
    let query = sqlx::query_as(
        "SELECT decided_at, spent FROM mandate_entries WHERE mandate = $1 AND decided_at >= $2 AND spent IS NOT NULL",
    );
    let rows: Vec<(i64, String)> = query.bind(chain.0).bind(since).fetch_all(transaction).await?;
    let amount = |spent: String| assize_kya::Amount::from_json(&spent.into()).map_err(Error::internal);
    rows.into_iter().map(|(at, spent)| Ok(Spending { at: time(at)?, amount: amount(spent)? })).collect()
}

/// The pack of the decision on a purchase, with the chain up to it. The same bytes every time.
pub async fn export_pack(pool: &Database, purchase: Hash) -> Result<Value> {
    let decided =
        DECIDED.get(pool, purchase).await?.ok_or_else(|| Error::unknown("decision under a mandate"))?;
    let Enclosed { mandate, decision, status_lists, keys } =
        serde_json::from_slice(&decided.parts).map_err(Error::internal)?;
    let query = sqlx::query_as(
        "SELECT entry, decided_at FROM mandate_entries WHERE mandate = $1 AND seq <= $2 ORDER BY seq",
    );
    let rows: Vec<(String, i64)> =
        query.bind(decided.chain.0).bind(decided.seq as i64).fetch_all(pool).await?;
    let created = time(rows.last().map_or(0, |(_, decided_at)| *decided_at))?;
    let build = move || {
        let entries = rows.iter().map(|(entry, _)| parse(entry)).collect::<Result<Vec<_>>>()?;
        let chain = Chain::from_json(json!({ "kind": "kya-chain/1", "entries": entries }))
            .map_err(Error::internal)?;
        build_pack(Parts { mandate, passport: None, decision, chain, status_lists, keys }, created)
            .map_err(Error::internal)
    };
    tokio::task::spawn_blocking(build).await.map_err(Error::internal)?
}
