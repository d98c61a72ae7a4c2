//! `kill -9` at each step. A trigger holds the daemon's write, so the kill lands exactly there, and the
//! write is then either lost or kept.

use anyhow::Result;
use assize_devnet::{Daemon, eventually};
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, FUNDS, text};

const TRAP: &str = "
    CREATE TABLE trap (step text);
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        WHILE EXISTS (SELECT FROM trap WHERE step = coalesce(TG_ARGV[0], to_jsonb(NEW)->>'step')) LOOP
            PERFORM pg_sleep(0.05);
        END LOOP;
        RETURN NEW;
    END $$;
    CREATE TRIGGER hold BEFORE INSERT ON agent_steps FOR EACH ROW EXECUTE FUNCTION hold();
    CREATE TRIGGER hold_new BEFORE INSERT ON agent_transfers FOR EACH ROW EXECUTE FUNCTION hold('prepared');
    CREATE TRIGGER hold_sent BEFORE UPDATE ON agent_transfers FOR EACH ROW EXECUTE FUNCTION hold('sent');";
const HELD: &str = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Write {
    Lost,
    Kept,
}
use Write::{Kept, Lost};

pub struct Trap<'a> {
    bazaar: &'a Bazaar,
    database: String,
}

impl<'a> Trap<'a> {
    pub async fn set(bazaar: &'a Bazaar, agent: u32) -> Result<Self> {
        let trap = Self { bazaar, database: format!("agent_{agent}") };
        trap.sql(TRAP).await.map(|_| trap)
    }

    async fn sql(&self, sql: &str) -> Result<String> {
        self.bazaar.network().postgres.query(&self.database, sql).await
    }

    /// Runs `start`, and kills the daemon once it is writing `step`.
    pub async fn kill(
        &self,
        daemon: &mut Daemon,
        step: &str,
        write: Write,
        start: reqwest::RequestBuilder,
    ) -> Result<()> {
        self.sql(&format!("INSERT INTO trap VALUES ('{step}')")).await?;
        let call = tokio::spawn(start.send());
        let is_held =
            async || Ok(Some(self.sql(&format!("SELECT pid {HELD}")).await?).filter(|pid| !pid.is_empty()));
        let pid = eventually(&format!("the step {step}"), is_held).await?;
        daemon.process.kill()?;
        call.abort();
        if write == Lost {
            self.sql(&format!("SELECT pg_terminate_backend({pid}, 10000)")).await?;
        }
        self.sql("DELETE FROM trap").await?;
        let gone = format!("SELECT count(*) FROM pg_stat_activity WHERE pid = {pid}");
        eventually("the write to end", async || Ok((self.sql(&gone).await? == "0").then_some(()))).await
    }
}

/// The court finds every step of the purchase in order.
async fn assert_evidence_is_whole(buyer: &Daemon, purchase: &Value) -> Result<()> {
    let path = format!("/v1/purchases/{}/dry-run", text(&purchase["id"]));
    let dry_run =
        Daemon::expect_ok(buyer.post(&path, &json!({ "category": "misdelivery", "text": "" }))).await?;
    assert!(dry_run["admissible"] == true && purchase["acknowledged"] == true, "{dry_run} {purchase}");
    Ok(())
}

pub async fn of_the_buyer(bazaar: &Bazaar) -> Result<()> {
    let (_seller, mut buyer) = tokio::try_join!(bazaar.seller(0, |_| {}), bazaar.buyer(1, |_| {}))?;
    let (trap, mut left) = (Trap::set(bazaar, 1).await?, FUNDS);
    let steps = ["ordered", "prepared", "sent", "requested", "acknowledged", "ended"];
    let crashes = steps.into_iter().flat_map(|step| [(step, Lost, false), (step, Kept, false)]);
    for (step, write, is_superseded) in crashes.chain([("prepared", Kept, true)]) {
        let name = format!("buyer {step} {write:?} {is_superseded}");
        let order = bazaar.order(0, "translate", &name);
        let start = buyer.buy(&name, &order, 60);
        trap.kill(&mut buyer, step, write, start).await?;
        if is_superseded {
            // Another transaction takes the stored transfer's nonce while the daemon is down.
            let wallet = bazaar.wallet(1)?;
            wallet.send(wallet.address(), 0, Vec::new()).await?;
        }
        buyer.restart().await?;
        if step != "ordered" {
            let is_done =
                async || Ok((trap.sql("SELECT count(*) FROM agent_jobs").await? == "0").then_some(()));
            eventually("the purchase to end with nobody asking", is_done).await?;
        }
        let purchase = Daemon::expect_ok(buyer.buy(&name, &order, 60)).await?;
        left -= 25;
        assert_eq!(purchase["content"], name.to_uppercase());
        assert_eq!((bazaar.tokens(1).await?, bazaar.times_served(&name)), (left, 1), "{name}");
        assert_evidence_is_whole(&buyer, &purchase).await?;
    }
    assert_eq!(trap.sql("SELECT count(*) FROM agent_transfers WHERE failed").await?, "1");
    Ok(())
}

pub async fn of_the_seller(bazaar: &Bazaar) -> Result<()> {
    let (mut seller, buyer) = tokio::try_join!(bazaar.seller(2, |_| {}), bazaar.buyer(3, |_| {}))?;
    let (trap, mut left) = (Trap::set(bazaar, 2).await?, FUNDS);
    let crashes = [
        ("sold", Lost, "translate", "delivered", 1),
        ("forwarded", Lost, "translate", "delivered", 1),
        ("concluded", Kept, "translate", "delivered", 1),
        // Nobody can tell these two apart, so the agent's code is not called again, and the buyer is refunded.
        ("forwarded", Kept, "brief", "refunded", 0),
        ("concluded", Lost, "brief", "refunded", 1),
        // Unless that code has promised to do its work once for each key.
        ("forwarded", Kept, "repeatable", "delivered", 1),
        ("concluded", Lost, "repeatable", "delivered", 2),
    ];
    for (step, write, capability, state, calls) in crashes {
        let name = format!("seller {step} {write:?} {capability}");
        let order = bazaar.order(2, capability, &name);
        trap.kill(&mut seller, step, write, buyer.buy(&name, &order, 0)).await?;
        seller.restart().await?;
        let purchase = Daemon::expect_ok(buyer.buy(&name, &order, 60)).await?;
        if state == "delivered" {
            left -= 25;
            assert_evidence_is_whole(&buyer, &purchase).await?;
        }
        assert_eq!(
            (text(&purchase["state"]), bazaar.tokens(3).await?, bazaar.times_served(&name)),
            (state, left, calls),
            "{name}"
        );
    }
    Ok(())
}

pub async fn of_a_refund(bazaar: &Bazaar) -> Result<()> {
    let (mut seller, buyer) = tokio::try_join!(bazaar.seller(4, |_| {}), bazaar.buyer(5, |_| {}))?;
    let trap = Trap::set(bazaar, 4).await?;
    for (step, write) in
        ["prepared", "sent", "refunded"].into_iter().flat_map(|step| [(step, Lost), (step, Kept)])
    {
        let name = format!("fail {step} {write:?}");
        let order = bazaar.order(4, "translate", &name);
        trap.kill(&mut seller, step, write, buyer.buy(&name, &order, 0)).await?;
        seller.restart().await?;
        assert_eq!(Daemon::expect_ok(buyer.buy(&name, &order, 60)).await?["state"], "refunded");
        assert_eq!(
            (bazaar.tokens(4).await?, bazaar.tokens(5).await?, bazaar.times_served(&name)),
            (FUNDS, FUNDS, 1),
            "{name}"
        );
    }
    Ok(())
}
