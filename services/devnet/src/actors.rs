//! What the people and agents of a development network do, through public interfaces alone.

use alloy::primitives::U256;
use alloy::sol_types::SolCall;
use anyhow::{Context, Result};
use assize_client::{Accepted, CaseFile, ClientError, ReplayCache, now, random};
use assize_contracts::DevToken;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Decision, Filing, NewMember, Nonce, Proposal};
use assize_court::evidence::{Document, Report, Statement};
use assize_court::records::MemberKind;
use assize_protocol::handshake::{Handshake, Session, respond};
use assize_protocol::keys::{AgentSeed, WalletSeed};
use assize_protocol::payment::EvmAddress;
use assize_protocol::purchase::*;
use assize_protocol::{Amount, CaseId};
use assize_rails::{EvmWallet, Order, Outcome, Payment, Rails, RailsSettings, Wallet};
use assize_wire::{Bytes, Cosigned, Keypair, PublicKey};
use futures::future::try_join_all;

use crate::{Network, Person, TOKEN, eventually};

const PRICE: Amount = Amount::new(25 * TOKEN);

/// A statement without exhibits.
pub fn statement(text: &str) -> Statement {
    Statement { salt: random(), text: text.into(), exhibits: Vec::new() }
}

impl Network {
    /// A wallet that has gas, and `tokens` more than it had.
    pub async fn funded_wallet(&self, seed: &WalletSeed, tokens: Amount) -> Result<EvmWallet> {
        let wallet = EvmWallet::new(self.node()?, &seed.evm())?;
        self.anvil.give_gas(wallet.address()).await?;
        if tokens > Amount::ZERO {
            let mint = DevToken::mintCall::new((wallet.address(), U256::from(tokens.units())));
            wallet.send(self.client.genesis().charter.vault.token.0.into(), 0, mint.abi_encode()).await?;
        }
        Ok(wallet)
    }

    /// Deposits in the vault from a wallet of its own, waits for the credit, and gives the gas that it took.
    pub async fn deposit(&self, account: PublicKey, amount: Amount) -> Result<u64> {
        let before = self.client.account(account).await?.balance;
        let wallet = self
            .funded_wallet(
                &self.cast.person(&format!("depositor-{account}"), 0).seed.funding_wallet(),
                amount,
            )
            .await?;
        let deposited = self.vault()?.deposit(&wallet, account.0, amount.units()).await?;
        let credited =
            async || Ok((self.client.account(account).await?.balance > before).then_some(deposited.gas_used));
        eventually("the deposit to be credited", credited).await
    }

    pub async fn govern(&self, decision: Decision) -> Result<Accepted, ClientError> {
        self.client.act(&self.cast.governors()[0].key, self.approved(decision), None).await
    }

    /// Two of the three governors sign `decision`.
    pub fn approved(&self, decision: Decision) -> Action {
        let governors = self.cast.governors();
        let proposal = Proposal {
            network: self.client.network(),
            nonce: Nonce(random()),
            expires_at: now() + 3_600,
            decision,
        };
        let signed = Cosigned::by(proposal, governors[..2].iter().map(|governor| &governor.key));
        Action::Govern(Box::new(signed))
    }

    /// The decisions that admit `members`, each for an operator of its own, numbered from `first`.
    pub fn admissions(&self, first: usize, members: &[Person]) -> Vec<Decision> {
        let admitted = |(number, member): (usize, &Person)| NewMember {
            key: member.public(),
            operator: format!("operator-{number}").as_str().into(),
            kind: MemberKind::ServerAttestor,
        };
        let admitted: Vec<_> = (first..).zip(members).map(admitted).collect();
        admitted.chunks(256).map(|batch| Decision::AdmitMembers(batch.to_vec())).collect()
    }

    /// Admits `count` members of as many operators, each of which deposits and bonds the minimum stake.
    pub async fn admit_members(&self, count: usize) -> Result<Vec<Person>> {
        let (members, amount) =
            (self.cast.people("member", count), self.client.parameters().await?.minimum_stake);
        let admit = async |decision| anyhow::Ok(self.govern(decision).await?);
        let deposits = try_join_all(members.iter().map(|member| self.deposit(member.public(), amount)));
        tokio::try_join!(try_join_all(self.admissions(0, &members).into_iter().map(admit)), deposits)?;
        try_join_all(
            members.iter().map(|member| self.client.act(&member.key, Action::Stake { amount }, None)),
        )
        .await?;
        Ok(members)
    }

    /// A handshake with all nine checks. Also gives the agent's session key.
    pub async fn shake_hands(
        &self,
        buyer: &Person,
        agent: &AgentSeed,
    ) -> Result<(Handshake, Session, Keypair), ClientError> {
        let challenge = self.client.challenge(&buyer.key, agent.key().public(), "translate").await?;
        let answered = respond(agent, self.client.network(), &challenge.signed, now());
        let (response, session_key) =
            answered.map_err(|error| ClientError::Unreachable(error.to_string()))?;
        let (handshake, session) = self
            .client
            .accept(challenge, response, &ReplayCache::open(&self.folder().join("sessions"))?)
            .await?;
        Ok((handshake, session, session_key))
    }

    /// A handshake and the agent's quote, with the session key that signed it.
    pub async fn offer(&self, buyer: &Person, agent: &AgentSeed) -> Result<(Offer, Keypair)> {
        let (handshake, _, session) = self.shake_hands(buyer, agent).await?;
        let quote = session.sign(Quote {
            network: self.client.network(),
            transcript: handshake.challenge.body().transcript(),
            terms: "Translate the request from English into German.".into(),
            price: PRICE,
            rail: self.rail(),
            recipient: handshake.registration.entry.addresses[0].clone(),
            deliver_within: 1,
        });
        let offer = Offer { handshake, quote };
        offer.check_quote()?;
        Ok((offer, session))
    }

    /// Pays `amount` to the quoted address. It is mined, and not yet final.
    pub async fn pay(&self, buyer: &Person, offer: &Offer, amount: Amount) -> Result<Payment> {
        let (wallet, quote) =
            (self.funded_wallet(&buyer.seed.funding_wallet(), amount).await?, offer.quote.body());
        let order = Order {
            rail: quote.rail,
            recipient: quote.recipient.clone(),
            amount,
            purchase: offer.purchase_digest(),
        };
        Ok(Wallet::Evm(wallet).pay(&order).await?)
    }

    /// The buyer's signed request, which the agent has not yet seen.
    pub fn request(&self, buyer: &Person, offer: Offer, payment: Payment) -> Purchase {
        let request = buyer.key.sign(ServiceRequest {
            network: self.client.network(),
            quote: offer.quote.digest(),
            payment: payment.commitment,
            payer_proof: payment.proof,
            refund_address: None,
            content: Bytes(b"The goods remain ours until they are paid for.".to_vec()),
            time: now(),
        });
        Purchase { offer, request, acknowledgement: None, delivered: None }
    }

    /// A whole purchase, whose payment is final. Without `delivery`, the agent never gets the request.
    pub async fn purchase(
        &self,
        buyer: &Person,
        agent: &AgentSeed,
        delivery: Option<&str>,
    ) -> Result<Purchase> {
        let (offer, session) = self.offer(buyer, agent).await?;
        let payment = self.pay(buyer, &offer, PRICE).await?;
        let mut purchase = self.request(buyer, offer, payment);
        purchase.check_request()?;

        let rails = Rails::new(&RailsSettings { evm: vec![self.chain_settings().clone()], monero: None })?;
        let (request, digest) = (purchase.request.body(), purchase.offer.purchase_digest());
        let is_final = async || {
            Ok(matches!(
                rails.verify(&request.payment, &request.payer_proof, &digest).await,
                Outcome::Confirmed(_)
            )
            .then_some(()))
        };
        eventually("the payment to be final", is_final).await?;

        if let Some(content) = delivery {
            let (network, request, time) = (self.client.network(), purchase.request.digest(), now());
            purchase.acknowledgement = Some(session.sign(Acknowledgement { network, request, time }));
            let delivery = session.sign(ServiceDelivery {
                network,
                request,
                content: content_digest(content.as_bytes()),
                time,
            });
            purchase.delivered = Some(Delivered { delivery, content: Bytes(content.into()) });
        }
        Ok(purchase)
    }

    /// The filing of a report on `purchase`, and the report.
    pub fn filing(&self, purchase: &Purchase, category: Category) -> (Action, Document) {
        let statement = statement("I paid for a translation into German and did not get one.");
        let report = Document::Report(Box::new(Report { purchase: purchase.clone(), statement }));
        let (agent, bond) = (purchase.offer.handshake.agent(), self.client.genesis().parameters.report_bond);
        (Action::File(Filing { agent, bond, category, evidence: report.digest() }), report)
    }

    /// Files a report. The buyer's balance must cover the bond.
    pub async fn file(&self, buyer: &Person, purchase: &Purchase, category: Category) -> Result<CaseId> {
        let (filing, report) = self.filing(purchase, category);
        self.client
            .act(&buyer.key, filing, Some(&report))
            .await?
            .filed_case()
            .context("the entry opens no case")
    }

    /// Waits until the case has reached `phase` of `round`, or gone past it.
    pub async fn reach(&self, case: CaseId, round: u8, phase: Phase) -> Result<CaseFile> {
        let reached = |file: &CaseFile| {
            (file.case.round, file.case.phase) >= (round, phase) || file.case.phase == Phase::Final
        };
        eventually(&format!("case {case} to reach {phase:?}"), async || {
            Ok(Some(self.client.case(case).await?).filter(reached))
        })
        .await
    }

    /// Withdraws `amount` to a new address and claims it on chain. Gives the address and the gas used.
    pub async fn withdraw(&self, owner: &Keypair, amount: Amount) -> Result<(EvmAddress, u64)> {
        let payee = self.cast.person(&format!("payee-{}", Bytes(random::<16>().to_vec())), 0);
        let (wallet, vault) =
            (self.funded_wallet(&payee.seed.funding_wallet(), Amount::ZERO).await?, self.vault()?);
        let to = EvmAddress(wallet.address().into());
        self.client.act(owner, Action::Withdraw { to, amount }, None).await?;
        let claim =
            eventually("the replicas to sign a payout root", async || Ok(self.client.claim(to).await?))
                .await?;
        Ok((to, vault.redeem(&wallet, &claim).await?.gas_used))
    }

    /// What the vault holds on chain, and what the ledger says that it owes.
    pub async fn vault_and_ledger(&self) -> Result<(Amount, Amount)> {
        let vault = self.vault()?;
        let booked = Amount::checked_sum(self.client.ledger().await?.into_iter().map(|(_, amount)| amount));
        let claimed = vault.total_claimed().await?.try_into()?;
        let owed = booked
            .and_then(|booked| booked.checked_sub(claimed))
            .context("more was claimed than the ledger ever held")?;
        Ok((vault.balance().await?.try_into()?, owed))
    }
}
