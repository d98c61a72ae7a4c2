//! The TRACE gate. Its challenges and receipts are in PostgreSQL, so any number of gates act as one.

use std::collections::BTreeMap;

use assize_client::{now, random};
use assize_database::Database;
use assize_exhibits::trace::{Binding, bundle};
use assize_protocol::Timestamp;
use assize_protocol::purchase::{Offer, Purchase};
use assize_trace::{
    Call, Challenge, Context, Decision, Digest, Identifier, Reason, Refusal, SigningKey, TokenStatus,
    VerifiedToken, authenticate_token, encode_key, verify_proof, verify_token,
};
use assize_wire::{Bytes, Hash, Keypair, PublicKey, Wire};
use serde_json::{Value, json};

use super::policy::Policy;
use super::status::StatusSource;
use crate::peer::Presentation;
use crate::settings::{GateSettings, check_http, in_file};
use crate::store::{PAGE, Step, subject_of, take_turn};
use crate::{Agent, Error, Result};

/// From an issuer and a `jti` to the digest of the first token that had them.
const TOKEN_SEEN: Step<Hash> = Step::named("token_seen");

pub struct Gate {
    name: Identifier,
    key: SigningKey,
    policy: Policy,
    /// For each buyer, with the JSON that it was read from.
    contexts: BTreeMap<PublicKey, (Context, Value)>,
    status: StatusSource,
}

/// A purchase that the gate has allowed.
#[derive(Wire)]
pub struct Admission {
    pub time: Timestamp,
    token: Bytes,
    pub exhibit: Bytes,
}

/// One call, and as much as is known of it, for its receipt.
struct Hearing<'a> {
    agent: &'a Agent,
    offer: &'a Offer,
    binding: Binding,
    time: i64,
    call_id: Hash,
    token: Option<VerifiedToken>,
}

impl<'a> Hearing<'a> {
    fn new(agent: &'a Agent, offer: &'a Offer, binding: Binding) -> Self {
        Self { agent, offer, binding, time: now() as i64, call_id: Hash(random()), token: None }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let fault = if refusal.reason == Reason::StatusUnavailable { Self::later } else { Self::refused };
        fault(refusal.code(), refusal.reason.meaning())
    }
}

fn identifier(text: impl ToString) -> Result<Identifier> {
    text.to_string().parse().map_err(Error::internal)
}

impl Gate {
    pub fn new(settings: GateSettings, agent: &Keypair, http: reqwest::Client) -> Result<Self> {
        let mut contexts = BTreeMap::new();
        for path in &settings.contexts {
            let json = assize_files::read_json(path).map_err(Error::unreadable)?;
            let context = Context::from_json(&json).map_err(|refusal| in_file(path, refusal))?;
            let subject = context.settings().subject.as_str();
            let buyer = subject.parse().ok().filter(|buyer: &PublicKey| buyer.to_string() == subject);
            let buyer =
                buyer.ok_or_else(|| in_file(path, "the subject must be a buyer's key, in lower-case hex"))?;
            if contexts.insert(buyer, (context, json)).is_some() {
                return Err(in_file(path, "another context has the same subject"));
            }
        }
        settings.status_url.iter().try_for_each(|url| check_http("sell.gate.status_url", url))?;
        Ok(Self {
            name: identifier(agent.public())?,
            key: SigningKey::from_bytes(agent.secret()),
            policy: Policy::read(&settings.policy)?,
            contexts,
            status: StatusSource { http, url: settings.status_url },
        })
    }

    /// The key that signs receipts, as `assize trace receipts --gateway` takes it.
    pub fn public_key(&self) -> String {
        encode_key(&self.key.verifying_key())
    }

    fn context(&self, offer: &Offer) -> Result<&(Context, Value)> {
        let context = self.contexts.get(&offer.handshake.counterparty());
        context.ok_or_else(|| Error::refused("buyer_unknown", "the gate has no context for this buyer"))
    }

    async fn check_token(&self, hearing: &mut Hearing<'_>, bytes: &[u8]) -> Result<VerifiedToken> {
        let (Agent { client, pool, .. }, offer) = (hearing.agent, hearing.offer);
        let authentic = authenticate_token(bytes, &self.context(offer)?.0, hearing.time)?;
        let status = self.status.ask(client, offer.handshake.counterparty(), authentic.claims()).await;
        let token = authentic.conclude(status)?;
        hearing.token = Some(token.clone());

        let (claims, digest) = (token.claims(), Hash(token.digest().0));
        let name = subject_of(json!([claims.iss, claims.jti]).to_string().as_bytes());
        if TOKEN_SEEN.settle(pool, name, digest).await? != digest {
            return Err(Error::refused("token_id_collision", "the issuer gave this jti to another token"));
        }
        if !token.is_acceptable() {
            let appraisal = format!("the composite appraisal is {}", token.composite_status());
            return Err(Error::refused("appraisal_not_acceptable", appraisal));
        }
        Ok(token)
    }

    pub async fn challenge(
        &self,
        agent: &Agent,
        offer: &Offer,
        content: Hash,
        token: &[u8],
    ) -> Result<Bytes> {
        let mut hearing = Hearing::new(agent, offer, Binding::new(offer, content));
        let checked = self.check_token(&mut hearing, token).await;
        let token = self.unless_denied(&hearing, checked).await?;
        let Binding { session_id, action_digest } = hearing.binding;
        let challenge = Challenge::new(&token, session_id, action_digest, random(), hearing.time);
        let text = json!(challenge).to_string();
        sqlx::query(
            "WITH expired AS (DELETE FROM gate_challenges WHERE expires_at < $4)
             INSERT INTO gate_challenges VALUES ($1, $2, $3)",
        )
        .bind(challenge.nonce.as_bytes())
        .bind(&text)
        .bind(challenge.expires_at)
        .bind(hearing.time)
        .execute(&agent.pool)
        .await?;
        Ok(Bytes(text.into()))
    }

    pub async fn admit_purchase(
        &self,
        agent: &Agent,
        purchase: &Purchase,
        shown: Option<Presentation>,
    ) -> Result<Admission> {
        self.admit(agent, &purchase.offer, Binding::of(purchase), shown).await
    }

    /// Decides, and stores the receipt before it answers.
    pub async fn admit(
        &self,
        agent: &Agent,
        offer: &Offer,
        binding: Binding,
        shown: Option<Presentation>,
    ) -> Result<Admission> {
        let mut hearing = Hearing::new(agent, offer, binding);
        let judged = match shown {
            Some(shown) => self.judge(&mut hearing, &shown).await.map(|challenge| (challenge, shown)),
            None => {
                Err(Error::refused("token_missing", "this agent demands a TRACE token and a holder proof"))
            }
        };
        let (challenge, Presentation { token, proof, .. }) = self.unless_denied(&hearing, judged).await?;
        let receipt = self.sign_receipt(&hearing, Decision::Allow, "policy_allowed").await?;
        let exhibit = bundle(&self.context(offer)?.1, hearing.time, &token, (&challenge, &proof), &receipt);
        Ok(Admission { time: hearing.time as u64, token, exhibit: Bytes(exhibit) })
    }

    async fn judge(&self, hearing: &mut Hearing<'_>, shown: &Presentation) -> Result<Challenge> {
        // Consumed before anything is checked, so that a bad proof spends it too.
        let query = sqlx::query_scalar("DELETE FROM gate_challenges WHERE nonce = $1 RETURNING challenge");
        let consumed: Option<String> =
            query.bind(shown.nonce.as_bytes()).fetch_optional(&hearing.agent.pool).await?;
        let token = self.check_token(hearing, &shown.token).await?;
        let missing =
            || Error::refused("challenge_missing_or_consumed", "the challenge is unknown, expired or used");
        let challenge: Challenge =
            serde_json::from_str(&consumed.ok_or_else(missing)?).map_err(Error::internal)?;
        hearing.call_id = subject_of(challenge.nonce.as_bytes());
        if !hearing.binding.is_in(&challenge) {
            return Err(Refusal::from(Reason::HolderProofBinding).into());
        }
        verify_proof(&shown.proof, &token, &challenge, hearing.time)?;
        self.policy.check(hearing.offer, &token)?;
        Ok(challenge)
    }

    /// Expiry and status once more, for the moment before the request goes to the agent's code.
    pub async fn recheck(&self, agent: &Agent, purchase: &Purchase, admission: &Admission) -> Result<()> {
        let offer = &purchase.offer;
        let mut hearing = Hearing::new(agent, offer, Binding::of(purchase));
        let rechecked = async {
            let admitted = verify_token(
                &admission.token,
                &self.context(offer)?.0,
                admission.time as i64,
                TokenStatus::Active,
            )?;
            let token = hearing.token.insert(admitted);
            let status = self.status.ask(&agent.client, offer.handshake.counterparty(), token.claims()).await;
            Ok(token.recheck(now() as i64, status)?)
        }
        .await;
        self.unless_denied(&hearing, rechecked).await
    }

    async fn unless_denied<T>(&self, hearing: &Hearing<'_>, judged: Result<T>) -> Result<T> {
        if let Err(denial) = &judged {
            self.sign_receipt(hearing, Decision::Deny, denial.code()).await?;
        }
        judged
    }

    async fn sign_receipt(&self, hearing: &Hearing<'_>, decision: Decision, reason: &str) -> Result<Vec<u8>> {
        let call = Call {
            gateway: self.name.clone(),
            session_id: hearing.binding.session_id.clone(),
            call_id: identifier(hearing.call_id)?,
            action_digest: hearing.binding.action_digest,
            policy_digest: self.policy.digest,
            token: hearing.token.as_ref(),
        };
        let mut transaction = hearing.agent.pool.begin().await?;
        take_turn(&mut transaction, "receipts").await?;
        let query =
            sqlx::query_as("SELECT position, receipt FROM gate_receipts ORDER BY position DESC LIMIT 1");
        let last: Option<(i64, Vec<u8>)> = query.fetch_optional(&mut transaction).await?;
        let previous = last.as_ref().map(|(_, receipt)| Digest::of(receipt));
        let receipt = call
            .sign_receipt(decision, identifier(reason)?, previous, &self.key, hearing.time)
            .map_err(Error::internal)?;
        sqlx::query("INSERT INTO gate_receipts VALUES ($1, $2, $3, $4)")
            .bind(last.map_or(1, |(position, _)| position + 1))
            .bind(call.session_id.as_str())
            .bind(call.call_id.as_str())
            .bind(&receipt)
            .execute(&mut transaction)
            .await?;
        transaction.commit().await?;
        Ok(receipt)
    }
}

/// A page of the chain, oldest first, each receipt with its position.
pub async fn receipts(pool: &Database, after: i64) -> Result<Vec<(i64, Vec<u8>)>> {
    let query = sqlx::query_as(
        "SELECT position, receipt FROM gate_receipts WHERE position > $1 ORDER BY position LIMIT $2",
    );
    Ok(query.bind(after).bind(PAGE).fetch_all(pool).await?)
}
