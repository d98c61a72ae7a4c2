//! Buying under a KYA mandate.

use anyhow::Result;
use assize_client::random;
use assize_devnet::Daemon;
use assize_kya::{Algorithm, SecretKey, StatusList, Timestamp, issue_mandate};
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, FUNDS, PROGRAM, refusal, text};

const STATUS_URI: &str = "https://issuer.example/status";

pub struct Principal(SecretKey);

impl Principal {
    pub fn new() -> Result<Self> {
        Ok(Self(SecretKey::from_seed(Algorithm::Es256, &random())?))
    }

    /// Writes a mandate for `agent` with these further claims, and gives the settings that name it.
    pub fn mandate(&self, bazaar: &Bazaar, agent: u32, mut claims: Value) -> Result<Value> {
        claims["iss"] = "https://issuer.example".into();
        claims["vct"] = "https://issuer.example/mandate".into();
        claims["jti"] = "m1".into();
        claims["sub"] = json!(bazaar.key(agent));
        claims["principal"] = "firm".into();
        claims["status"] = json!({ "status_list": { "idx": 3, "uri": STATUS_URI } });
        self.publish(bazaar, 0)?;
        Ok(json!({
            "file": bazaar.write("mandate.jwt", issue_mandate(&claims, &["/principal".into()], &self.0, &random())?)?,
            "trust": bazaar.write("issuer.jwks", json!({ "keys": [self.0.public_jwk()] }))?,
            "status_lists": ["status.jwt"],
        }))
    }

    fn publish(&self, bazaar: &Bazaar, status: u8) -> Result<()> {
        let mut list = StatusList::new(2, 16)?;
        list.set(3, status)?;
        bazaar.write("status.jwt", list.sign(STATUS_URI, Timestamp::now(), None, &self.0)?).map(drop)
    }
}

/// The report of `assize kya verify` on the purchase's pack.
async fn verified_pack(bazaar: &Bazaar, buyer: &Daemon, id: &Value) -> Result<Value> {
    let pack = bazaar.write("pack.json", buyer.get(&format!("/v1/purchases/{}/kya", text(id))).await?)?;
    bazaar.write("gate.jwks", &buyer.get("/v1/status").await?["decision_keys"])?;
    let mut verify = tokio::process::Command::new(PROGRAM);
    verify.current_dir(bazaar.network().folder()).args([
        "kya",
        "verify",
        "--json",
        "--trust=issuer.jwks",
        "--trust=gate.jwks",
    ]);
    let output = verify.arg(pack).output().await?;
    assert!(output.status.success(), "{output:?}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub async fn a_mandate_bounds_purchases(bazaar: &Bazaar) -> Result<()> {
    let (principal, mut settings) = (Principal::new()?, bazaar.settings(4, None).await?);
    let claims = json!({
        "scope": ["purchase.translate"], "max_amount": "25", "currency": "USDC", "counterparties": [bazaar.key(0)],
        "limits": { "amount_per_period": "60" },
    });
    let order = bazaar.order(0, "translate", "mandated");
    for (claim, value, check) in [("max_amount", "24.99", "amount"), ("currency", "XMR", "currency")] {
        let mut claims = claims.clone();
        claims[claim] = value.into();
        settings["buy"]["mandate"] = principal.mandate(bazaar, 4, claims)?;
        let buyer = bazaar.launch("agent_4", settings.clone()).await?;
        assert_eq!(refusal(buyer.buy("denied", &order, 60)).await?, format!("mandate_denies_action_{check}"));
    }
    settings["buy"]["mandate"] = principal.mandate(bazaar, 4, claims)?;
    settings["buy"]["mandate"]["period_seconds"] = 3_600.into();
    let (mut buyer, twin) =
        tokio::try_join!(bazaar.launch("agent_4", settings.clone()), bazaar.launch("twin", settings))?;
    assert_eq!(
        refusal(buyer.buy("denied", &bazaar.order(0, "brief", "x"), 60)).await?,
        "mandate_denies_action_scope"
    );
    let _other_seller = bazaar.seller(5, |_| {}).await?;
    assert_eq!(
        refusal(buyer.buy("denied", &bazaar.order(5, "translate", "x"), 60)).await?,
        "mandate_denies_action_counterparty"
    );

    // Six race through two daemons for a limit that holds two.
    let racers = [&buyer, &twin].into_iter().cycle().zip(0..6);
    let answers = try_join_all(
        racers.map(|(daemon, number)| Daemon::send(daemon.buy(&format!("race {number}"), &order, 60))),
    )
    .await?;
    let (allowed, denied): (Vec<_>, Vec<_>) =
        answers.iter().map(|(_, answer)| answer).partition(|answer| answer["state"] == "delivered");
    assert!(
        denied.iter().all(|answer| answer["error"]["code"] == "mandate_denies_period_limit"),
        "{denied:?}"
    );
    assert_eq!((allowed.len(), bazaar.tokens(4).await?), (2, FUNDS - 50));

    buyer.restart().await?;
    assert_eq!(refusal(buyer.buy("later", &order, 60)).await?, "mandate_denies_period_limit");
    for id in [&allowed[0]["id"], &allowed[1]["id"], &denied[0]["error"]["purchase"]] {
        let report = verified_pack(bazaar, &buyer, id).await?;
        assert_eq!((text(&report["verdict"]), text(&report["assurance"])), ("VALID", "KYA-A3"));
    }
    principal.publish(bazaar, 1)?;
    assert_eq!(refusal(buyer.buy("revoked", &order, 60)).await?, "mandate_denies_mandate_status");
    Ok(())
}
