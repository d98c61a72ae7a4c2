//! The TRACE gate, and its decisions as evidence.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context as _, Result};
use assize_agent::peer::{AskChallenge, Presentation, TryGate};
use assize_client::{now, random};
use assize_court::case::{Category, Phase};
use assize_court::tally::Choice;
use assize_devnet::{Backend, Daemon, Person, eventually, free_address};
use assize_exhibits::{kya, trace};
use assize_trace::{
    Context, Decision, Digest, ReceiptChain, SigningKey, decode_key, encode_key, issue, prove,
};
use assize_wire::{Bytes, Hash};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, FUNDS, refusal, text};
use crate::exhibits::{Reading, attachment};
use crate::mandate::Principal;

const SELLER: u32 = 1;
const BUYER: u32 = 2;
const OUTLAW: u32 = 3;
const POLICY: &str = r#"
    permit (principal, action == Action::"purchase", resource) when { context.price <= 25000000 && context.issuer == "lab" };
    forbid (principal, action, resource == Capability::"repeatable");
    forbid (principal, action, resource == Capability::"brief") when { context.misspelt };
"#;
const UNAVAILABLE: i32 = i32::MIN;

struct Gated<'a> {
    bazaar: &'a Bazaar,
    issuer: SigningKey,
    holder: SigningKey,
    /// How many more times the status source says "active".
    active_for: Arc<AtomicI32>,
}

impl Gated<'_> {
    fn context(&self, agent: u32) -> Value {
        let (digest, forever) = (Digest::of(b""), 1u64 << 40);
        json!({
            "audience": "gate", "subject": self.bazaar.key(agent), "instance": "one",
            "manifest_b64": "AA==", "manifest_id": "m1", "manifest_valid_until": forever,
            "question_digest": digest, "policy": { "id": "p", "version": "1", "digest": digest },
            "trusted_issuers": [{ "issuer": "lab", "public_b64url": encode_key(&self.issuer.verifying_key()), "valid_from": 0, "valid_until": forever }],
            "requirements": { "allow_warnings": false, "bindings": [], "components": [{
                "component_id": "code", "component_type": "code", "required": true, "maximum_age_seconds": 300,
                "accepted_profiles": ["build"], "accepted_authorities": ["lab"],
            }] },
        })
    }

    /// Issues a token that lives 300 s from `at`, and puts it where the agent's daemon looks.
    fn issue(&self, agent: u32, jti: &str, status: &str, at: u64) -> Result<Vec<u8>> {
        let draft = json!({ "iss": "lab", "jti": jti, "holder_b64url": encode_key(&self.holder.verifying_key()), "components": [{
            "component_id": "code", "component_type": "code", "profile": "build", "authority": "lab", "instance": "one",
            "status": status, "appraised_at": at, "fresh_until": at + 300, "reasons": [],
            "evidence_refs": [{ "profile": "build", "media_type": "text/plain", "digest": Digest::of(b"") }],
        }] });
        let token = issue(
            serde_json::from_value(draft)?,
            &Context::from_json(&self.context(agent))?,
            &self.issuer,
            at as i64,
        )?;
        std::fs::create_dir_all(self.bazaar.network().folder().join(format!("tokens_{agent}")))?;
        self.bazaar.write(
            &format!("tokens_{agent}/{}.token", self.bazaar.key(SELLER)),
            BASE64_STANDARD.encode(&token),
        )?;
        Ok(token)
    }

    async fn holder(&self, agent: u32, mandate: Option<Value>) -> Result<Daemon> {
        let key_file = self.bazaar.write(&format!("holder_{agent}.key"), Hash(self.holder.to_bytes()))?;
        let adjust = |settings: &mut Value| {
            settings["buy"]["trace"] =
                json!({ "key_file": key_file, "token_folder": format!("tokens_{agent}") });
            // Every agent here has the outlaw's operator.
            settings["buy"]["max_operator_revocations"] = 1.into();
            if let Some(mandate) = mandate {
                settings["buy"]["mandate"] = mandate;
            }
        };
        self.bazaar.buyer(agent, adjust).await
    }

    async fn denial(&self, buyer: &Daemon, capability: &str) -> Result<String> {
        refusal(buyer.buy("denied", &self.bazaar.order(SELLER, capability, "denied"), 60)).await
    }

    async fn denies_before_any_payment(&self, buyer: &Daemon) -> Result<()> {
        assert_eq!(self.denial(buyer, "translate").await?, "no_token");
        self.issue(BUYER, "old", "affirming", now() - 300)?;
        assert_eq!(self.denial(buyer, "translate").await?, "seller_token_expired_or_future");
        self.issue(BUYER, "bad", "contraindicated", now())?;
        assert_eq!(self.denial(buyer, "translate").await?, "seller_appraisal_not_acceptable");
        self.issue(BUYER, "bad", "affirming", now())?;
        assert_eq!(self.denial(buyer, "translate").await?, "seller_token_id_collision");

        self.issue(BUYER, "good", "affirming", now())?;
        assert_eq!(self.denial(buyer, "repeatable").await?, "seller_policy_denied");
        assert_eq!(self.denial(buyer, "brief").await?, "seller_policy_error");
        for (answers, code) in [(0, "seller_status_not_active"), (UNAVAILABLE, "seller_status_unavailable")] {
            self.active_for.store(answers, Ordering::SeqCst);
            assert_eq!(self.denial(buyer, "translate").await?, code);
        }
        // Two challenges and two decisions pass, and the look before forwarding does not.
        self.active_for.store(4, Ordering::SeqCst);
        let stopped =
            Daemon::expect_ok(buyer.buy("stopped", &self.bazaar.order(SELLER, "translate", "denied"), 60))
                .await?;
        assert_eq!(
            (text(&stopped["state"]), text(&stopped["reason"]["code"])),
            ("refunded", "status_not_active")
        );
        self.active_for.store(i32::MAX, Ordering::SeqCst);
        assert_eq!((self.bazaar.tokens(BUYER).await?, self.bazaar.times_served("denied")), (FUNDS, 0));
        Ok(())
    }

    async fn a_proof_counts_once_at_either_gate(&self, gates: [&str; 2]) -> Result<()> {
        let (bazaar, network) = (self.bazaar, self.bazaar.network());
        let buyer = Person { key: network.cast.agent(BUYER).key(), ..network.cast.person("bare", 0) };
        let (offer, token) = (
            bazaar.offer(&buyer, SELLER, network.rail()).await?,
            self.issue(BUYER, "raw", "affirming", now())?,
        );
        let trial = async || {
            let ask = AskChallenge { offer: offer.clone(), content: Hash::ZERO, token: Bytes(token.clone()) };
            let challenge = serde_json::from_slice(&bazaar.call(gates[0], &ask).await?)?;
            let proof = Bytes(prove(&token, &challenge, &self.holder)?);
            let presentation =
                Presentation { token: ask.token, nonce: challenge.nonce.as_str().into(), proof };
            anyhow::Ok(TryGate { offer: ask.offer, content: ask.content, presentation })
        };
        let code = async |gate: usize, trial: &TryGate| {
            bazaar
                .call(gates[gate], trial)
                .await
                .map_or_else(|error| error.code().to_owned(), |()| "allowed".into())
        };
        const SPENT: &str = "seller_challenge_missing_or_consumed";

        let once = trial().await?;
        assert_eq!([code(0, &once).await, code(1, &once).await], ["allowed", SPENT]);
        let raced = trial().await?;
        let mut codes: [_; 2] = tokio::join!(code(0, &raced), code(1, &raced)).into();
        codes.sort();
        assert_eq!(codes, ["allowed", SPENT]);
        let good = trial().await?;
        let other_content = TryGate { content: Hash([1; 32]), ..good.clone() };
        assert_eq!(
            [code(1, &other_content).await, code(0, &good).await],
            ["seller_holder_proof_binding", SPENT]
        );
        let mut stale = trial().await?;
        stale.presentation.proof = once.presentation.proof;
        assert_eq!(code(1, &stale).await, "seller_holder_proof_binding");

        // Paying is no way round the gate.
        assert_eq!(
            bazaar.submit(SELLER, &bazaar.paid_request(&buyer, SELLER).await?).await?.unwrap_err(),
            "seller_token_missing"
        );
        Ok(())
    }

    async fn jurors_read_the_exhibits(&self, buyer: &Daemon, seller: &Daemon) -> Result<()> {
        let (bazaar, network) = (self.bazaar, self.bazaar.network());
        let buy = async |name: &str| {
            let purchase =
                Daemon::expect_ok(buyer.buy(name, &bazaar.order(SELLER, "translate", name), 60)).await?;
            assert_eq!(purchase["content"], name.to_uppercase());
            anyhow::Ok(format!("/v1/purchases/{}", text(&purchase["id"])))
        };
        let (other, reported) = (buy("unreported").await?, buy("reported").await?);
        let export = async |purchase: &str, kind: &str| buyer.get(&format!("{purchase}/{kind}")).await;
        let (mut bare, mut altered) = (export(&reported, "trace").await?, export(&reported, "kya").await?);
        bare["receipt_b64"] = Value::Null;
        altered["parts"]["chain"]["entries"][0]["result"] = "altered".into();
        // A token that was good at the time that its filer names, and not at the purchase's.
        let mut expired = bare.clone();
        expired["envelope_b64"] =
            BASE64_STANDARD.encode(self.issue(BUYER, "past", "affirming", 1_000)?).into();
        expired["now"] = 1_001.into();
        let exhibits = [
            ("other trace", trace::MEDIA_TYPE, export(&other, "trace").await?),
            ("other pack", kya::MEDIA_TYPE, export(&other, "kya").await?),
            ("bare", "Application/Vnd.Assize.Trace+JSON; charset=utf-8", bare),
            ("expired", trace::MEDIA_TYPE, expired),
            ("altered", kya::MEDIA_TYPE, altered),
            ("junk", trace::MEDIA_TYPE, json!([])),
            ("note", "text/plain", json!("")),
        ]
        .map(|(name, media_type, content)| attachment(name, media_type, content.to_string().as_bytes()));
        let complaint = json!({ "category": "misdelivery", "text": "Capitals are no translation.", "attach": ["trace", "kya"], "exhibits": exhibits });

        let report = || buyer.post(&format!("{reported}/report"), &complaint);
        assert_eq!(refusal(report()).await?, "insufficient_funds");
        network.deposit(bazaar.key(BUYER), network.client.parameters().await?.report_bond).await?;
        let filed = Daemon::expect_ok(report()).await?;
        assert_eq!(Daemon::expect_ok(report()).await?, filed);
        let case = filed["case"].as_u64().context("no case")?;
        Daemon::expect_ok(
            seller.post(&format!("/v1/cases/{case}/answer"), &json!({ "text": "The terms say capitals." })),
        )
        .await?;

        let reading = Reading::by_a_juror(bazaar, case).await?;
        for check in ["token", "appraisal", "proof", "purchase", "issuer", "receipt"] {
            assert_eq!(reading.result("trace.json", &format!("trace_{check}")), "passed", "{check}");
        }
        for (exhibit, check, result) in [
            ("other trace", "trace_purchase", "other_purchase"),
            ("other trace", "trace_receipt", "other_purchase"),
            ("bare", "trace_purchase", "passed"),
            ("bare", "trace_issuer", "unvouched"),
            ("expired", "trace_token", "token_expired_or_future"),
            ("junk", "trace_token", "malformed"),
            ("pack.json", "kya_purchase", "passed"),
            ("pack.json", "kya_decider", "passed"),
            ("pack.json", "kya_chain_integrity", "passed"),
            ("pack.json", "kya_mandate_status", "passed"),
            ("pack.json", "kya_issuer_trust", "indeterminate"),
            ("other pack", "kya_purchase", "other_purchase"),
            ("altered", "kya_verdict", "invalid"),
            ("record", "same_commitment", "passed"),
        ] {
            assert_eq!(reading.result(exhibit, check), result, "{exhibit}: {check}");
        }
        Ok(())
    }
}

/// The reason of each receipt, once the chain has been verified.
async fn receipts(gate: &Daemon) -> Result<Vec<String>> {
    let mut chain =
        ReceiptChain::new(decode_key(text(&gate.get("/v1/status").await?["gateway_key"])).context("no key")?);
    let reason = |row: &Value| {
        let receipt = chain.push(&BASE64_STANDARD.decode(text(&row["receipt"]))?)?;
        assert_eq!(receipt.decision == Decision::Allow, receipt.reason.as_str() == "policy_allowed");
        Ok(receipt.reason.to_string())
    };
    gate.get("/v1/receipts").await?.as_array().context("no list")?.iter().map(reason).collect()
}

pub async fn a_gate_decides_and_jurors_see_it(bazaar: &Bazaar) -> Result<()> {
    let (network, key) = (bazaar.network(), || SigningKey::from_bytes(&random()));
    let gated = Gated { bazaar, issuer: key(), holder: key(), active_for: Arc::new(i32::MAX.into()) };
    let active_for = gated.active_for.clone();
    let status_source = Backend::start(move |_| match active_for.load(Ordering::SeqCst) {
        UNAVAILABLE => (500, br#"{"status":"active"}"#.into()),
        _ if active_for.fetch_sub(1, Ordering::SeqCst) > 0 => (200, br#"{"status":"active"}"#.into()),
        _ => (200, br#"{"status":"revoked"}"#.into()),
    })?;
    let accuser = network.cast.person("accuser", 0);
    network.deposit(accuser.public(), network.client.parameters().await?.report_bond).await?;
    let misdelivery = network.purchase(&accuser, &network.cast.agent(OUTLAW), Some("junk")).await?;
    let outlaws_case = network.file(&accuser, &misdelivery, Category::Misdelivery).await?;

    let mut settings = bazaar.settings(SELLER, None).await?;
    let context = |agent| bazaar.write(&format!("context_{agent}.json"), gated.context(agent));
    settings["sell"] = bazaar.sell_section(SELLER);
    settings["sell"]["gate"] = json!({
        "policy": bazaar.write("policy.cedar", POLICY)?, "contexts": [context(BUYER)?, context(OUTLAW)?], "status_url": status_source.url(),
    });
    let first = bazaar.launch("first_gate", settings.clone()).await?;
    let second_address = free_address()?;
    settings["sell"]["listen"] = json!(second_address);
    let mandate = Principal::new()?.mandate(bazaar, BUYER, json!({ "scope": ["purchase.*"] }))?;
    let (second, buyer, outlaw) = tokio::try_join!(
        bazaar.launch("second_gate", settings),
        gated.holder(BUYER, Some(mandate)),
        gated.holder(OUTLAW, None)
    )?;

    gated.denies_before_any_payment(&buyer).await?;
    gated.a_proof_counts_once_at_either_gate([&bazaar.addresses[SELLER as usize], &second_address]).await?;
    let expected = "token_expired_or_future appraisal_not_acceptable token_id_collision policy_denied policy_error \
        status_not_active status_unavailable policy_allowed policy_allowed status_not_active";
    let reasons = receipts(&second).await?;
    assert_eq!((reasons[..10].join(" ").as_str(), reasons.len()), (expected, 18));
    gated.jurors_read_the_exhibits(&buyer, &first).await?;

    // The token and the issuer's status stay good, and the court's verdict alone shuts the gate.
    gated.issue(OUTLAW, "outlaw", "affirming", now())?;
    assert_eq!(gated.denial(&outlaw, "repeatable").await?, "seller_policy_denied");
    let file = network.reach(outlaws_case, 0, Phase::Review).await?;
    bazaar.scene.vote(outlaws_case, &bazaar.scene.seats(&file), Choice::Harm).await?;
    let is_shut =
        async || Ok((gated.denial(&outlaw, "repeatable").await? == "seller_status_not_active").then_some(()));
    eventually("the gate to shut", is_shut).await
}
