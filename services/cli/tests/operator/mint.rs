use std::collections::BTreeSet;

use anyhow::{Result, bail};
use assize_credential::Residue;
use assize_credential::submission::{Application, MAX_BODY_BYTES, Reply, SUBMISSIONS_PATH, Submission};
use assize_devnet::AnvilOptions;
use assize_protocol::{Amount, payment::Address};
use assize_rails::{Order, Wallet};
use assize_wire::{Hash, Signed, Wire};
use futures::{StreamExt, stream::FuturesUnordered};

use crate::usdc::{NETWORK, seed};
use crate::works::{FEE, TILL, Works};

fn application(works: &Works, number: u8) -> Application {
    Application {
        network: NETWORK,
        mint: works.info.key.fingerprint(),
        pseudonym: seed().pseudonym().public(),
        token: Hash([number; 32]),
        blinded_message: Residue([number; 512]),
    }
}

fn fee(works: &Works, application: &Application) -> Order {
    let (rail, purchase) = (works.info.fees[0].rail, application.purchase());
    Order { rail, recipient: Address::Evm(TILL), amount: Amount::new(FEE), purchase }
}

async fn paid(wallet: &Wallet, order: Order, application: Application) -> Result<Submission> {
    let payment = wallet.pay(&order).await?;
    Ok(Submission { application, payment: payment.commitment, proof: payment.proof })
}

/// The same transfer, which its payer can prove afresh for any application.
fn claimed_again(wallet: &Wallet, first: &Submission, application: Application) -> Result<Submission> {
    let Wallet::Evm(wallet) = wallet else { bail!("not an EVM wallet") };
    let digest = alloy_primitives::eip191_hash_message(first.payment.payer_digest(&application.purchase()).0);
    let signature = assize_wire::Bytes(wallet.sign_hash(&digest)?.as_bytes().into());
    let proof = assize_protocol::payment::PayerProof::EvmSignature(signature);
    Ok(Submission { application, payment: first.payment.clone(), proof })
}

fn signed(submission: &Submission) -> Signed<Submission> {
    seed().pseudonym().sign(submission.clone())
}

fn code(reply: Reply) -> String {
    match reply {
        Reply::Signed(_) => "signed".into(),
        Reply::Retry { code, .. } => format!("retry {code}"),
        Reply::Refused { code, .. } => code.to_string(),
    }
}

#[tokio::test]
async fn only_the_payer_of_a_final_and_exact_fee_gets_a_signature() -> Result<()> {
    let (mut chain, mut works, wallet) = Works::on_usdc(AnvilOptions::default()).await?;
    let client = works.client.clone();
    let answer = async |submission: &Submission| anyhow::Ok(code(client.submit(&signed(submission)).await?));
    let (first, order) = (application(&works, 1), fee(&works, &application(&works, 1)));
    let short = paid(&wallet, Order { amount: Amount::new(FEE - 1), ..order.clone() }, first.clone()).await?;
    let elsewhere = Order { recipient: wallet.address(), ..order.clone() };
    let elsewhere = paid(&wallet, elsewhere, first.clone()).await?;
    let second_fee = paid(&wallet, order.clone(), first.clone()).await?;
    let good = paid(&wallet, order, first.clone()).await?;
    assert_eq!(answer(&good).await?, "retry shallow");
    chain.anvil.finalize().await?;

    assert_eq!(answer(&short).await?, "wrong_fee");
    assert_eq!(answer(&elsewhere).await?, "wrong_fee");
    for (application, refusal) in [
        (application(&works, 2), "wrong_payer"),
        (application(&works, 0xff), "out_of_range"),
        (Application { network: Hash::ZERO, ..first.clone() }, "wrong_network"),
        (Application { mint: Hash::ZERO, ..first.clone() }, "wrong_key"),
        (Application { pseudonym: seed().account().public(), ..first.clone() }, "bad_signature"),
    ] {
        assert_eq!(answer(&Submission { application, ..good.clone() }).await?, refusal);
    }
    for (length, refusal) in [(10, "malformed"), (MAX_BODY_BYTES + 1, "too_large")] {
        let request = reqwest::Client::new().post(format!("{}{SUBMISSIONS_PATH}", works.info.url));
        assert_eq!(
            code(Reply::decode(&request.body(vec![0; length]).send().await?.bytes().await?)?),
            refusal
        );
    }
    assert_eq!(works.signatures().await?, 0);

    let reply = client.submit(&signed(&good)).await?;
    assert_eq!(code(reply.clone()), "signed");
    assert_eq!(answer(&second_fee).await?, "token_reused");
    let unused_fee = claimed_again(&wallet, &second_fee, application(&works, 3))?;
    chain.anvil.process().kill()?;
    works.postgres.restart().await?;
    works.restart().await?;
    assert_eq!(client.submit(&signed(&good)).await?, reply);
    assert_eq!(answer(&unused_fee).await?, "retry node_unavailable");
    assert!(works.postgres.query("mint", "DELETE FROM mint_submissions").await.is_err());
    Ok(())
}

#[tokio::test]
async fn one_fee_buys_one_signature_through_races_and_kills() -> Result<()> {
    const RIVALS: u8 = 8;
    let (chain, mut works, wallet) = Works::on_usdc(AnvilOptions::default()).await?;
    let (_twin_process, twin) = works.twin(&chain.desk).await?;
    let clients = [works.client.clone(), twin];

    for round in 0..RIVALS {
        let first = application(&works, 0);
        let payment = paid(&wallet, fee(&works, &first), first).await?;
        chain.anvil.finalize().await?;
        let rival = |n| claimed_again(&wallet, &payment, application(&works, 2 + round * RIVALS + n));
        let rivals: Vec<_> = (0..RIVALS).map(|n| Ok(signed(&rival(n)?))).collect::<Result<_>>()?;

        let race = rivals.iter().zip(clients.iter().cycle()).map(|(rival, client)| client.submit(rival));
        let mut race: FuturesUnordered<_> = race.collect();
        let mut replies: Vec<_> = race.by_ref().take(usize::from(round) + 1).collect().await;
        works.restart().await?;
        replies.extend(race.collect::<Vec<_>>().await);

        let mut codes = Vec::new();
        for rival in &rivals {
            let reply = works.client.submit(rival).await?;
            codes.push(code(reply.clone()));
            replies.push(Ok(reply));
        }
        let seen = replies.iter().flatten().filter(|reply| matches!(reply, Reply::Signed(_)));
        assert_eq!(seen.map(Wire::encode).collect::<BTreeSet<_>>().len(), 1, "round {round}");
        assert_eq!(codes.iter().filter(|code| *code == "fee_spent").count(), usize::from(RIVALS) - 1);
    }
    assert_eq!(works.signatures().await?, u32::from(RIVALS));
    Ok(())
}
