//! Reading the court's state. These answers are the court's word; the log is what proves them.

use assize_court::Refusal;
use assize_court::case::{Case, Category, Round};
use assize_court::command::ReadToken;
use assize_court::event::Notice;
use assize_court::evidence::Document;
use assize_court::findings::Finding;
use assize_court::log::{Consistency, Entry};
use assize_court::parameters::Parameters;
use assize_court::part::Part;
use assize_court::payout::Claim;
use assize_court::records::{AgentRecord, Member};
use assize_protocol::overlay::EmergencyOverlay;
use assize_protocol::payment::EvmAddress;
use assize_protocol::{Amount, CaseId, Timestamp};
use assize_wire::{Bytes, Cosigned, Hash, Keypair, PublicKey, Signed, Wire};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::graphql::{pick, pick_canonical};
use crate::mutations::enum_value;
use crate::{Client, ClientError, Result, now};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CaseFile {
    pub case: Case,
    pub rounds: Vec<Round>,
    pub parameters: Parameters,
    /// When the phase ends on the replicas' clock, unless an outage comes first.
    pub deadline: Timestamp,
}

impl CaseFile {
    pub fn current_round(&self) -> &Round {
        &self.rounds[usize::from(self.case.round)]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct Account {
    pub balance: Amount,
    pub stake: Amount,
    pub earned: Amount,
    pub slashed: Amount,
}

/// A case's documents by digest. One that is missing was never uploaded, or is lost or erased.
#[derive(Debug, Clone, Default)]
pub struct Evidence(Vec<(Hash, Document)>);

impl Evidence {
    pub fn get(&self, digest: &Hash) -> Option<&Document> {
        self.0.iter().find(|(held, _)| held == digest).map(|(_, document)| document)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InboxItem {
    pub cursor: String,
    pub notice: Notice,
}

impl InboxItem {
    pub(crate) fn pick(mut item: Value) -> Result<Self> {
        Ok(Self { cursor: pick(&mut item, "/cursor")?, notice: pick_canonical(&mut item, "/canonical")? })
    }
}

fn each_canonical<T: Wire>(items: Vec<Value>) -> Result<Vec<T>> {
    items.into_iter().map(|mut item| pick_canonical(&mut item, "/canonical")).collect()
}

impl Client {
    /// Every node of a connection. `query` takes `$after`, and selects `nodes` and `pageInfo` of a field
    /// that it calls `list`.
    pub async fn all_pages(&self, query: &str, variables: Value) -> Result<Vec<Value>> {
        self.all_pages_at("/list", query, variables).await
    }

    async fn all_pages_at(&self, pointer: &str, query: &str, mut variables: Value) -> Result<Vec<Value>> {
        let mut nodes = Vec::new();
        loop {
            let mut page = self.graphql().get(query, variables.clone(), pointer).await?;
            nodes.extend(pick::<Vec<Value>>(&mut page, "/nodes")?);
            if !pick(&mut page, "/pageInfo/hasNextPage")? {
                return Ok(nodes);
            }
            variables["after"] = pick(&mut page, "/pageInfo/endCursor")?;
        }
    }

    /// The parameters that a case filed now would get.
    pub async fn parameters(&self) -> Result<Parameters> {
        self.graphql()
            .canonical("{ network { parameters { canonical } } }", json!({}), "/network/parameters/canonical")
            .await
    }

    pub async fn case(&self, id: CaseId) -> Result<CaseFile> {
        let query = "query($id: Long!) { case(id: $id) { canonical deadline parameters { canonical } rounds { canonical } } }";
        let mut data = self.graphql().request(query, json!({ "id": id }), None).await?;
        let case: Option<Case> = pick_canonical(&mut data, "/case/canonical")?;
        let file = CaseFile {
            case: case.ok_or(Refusal::UnknownCase)?,
            rounds: each_canonical(pick(&mut data, "/case/rounds")?)?,
            parameters: pick_canonical(&mut data, "/case/parameters/canonical")?,
            deadline: pick(&mut data, "/case/deadline")?,
        };
        let is_whole = file.case.id == id && file.rounds.len() == usize::from(file.case.round) + 1;
        if is_whole {
            Ok(file)
        } else {
            Err(ClientError::untrustworthy("the case does not match its rounds"))
        }
    }

    /// The part that `key` has in each case that is not over for it.
    pub async fn open_cases(&self, key: PublicKey) -> Result<Vec<Part>> {
        let query = "query($key: PublicKey!, $after: String) { account(key: $key) {
            openCases(first: 200, after: $after) { nodes { part(key: $key) { canonical } } pageInfo { hasNextPage endCursor } } } }";
        let nodes = self.all_pages_at("/account/openCases", query, json!({ "key": key })).await?;
        // A seat has no part if its case moved on while the page was being read.
        let parts =
            nodes.into_iter().map(|mut node| pick_canonical::<Option<Part>>(&mut node, "/part/canonical"));
        parts.filter_map(Result::transpose).collect()
    }

    pub async fn member(&self, key: PublicKey) -> Result<Option<Member>> {
        let query = "query($key: PublicKey!) { member(key: $key) { canonical } }";
        self.graphql().canonical(query, json!({ "key": key }), "/member/canonical").await
    }

    pub async fn account(&self, key: PublicKey) -> Result<Account> {
        self.graphql()
            .get(
                "query($key: PublicKey!) { account(key: $key) { balance stake earned slashed } }",
                json!({ "key": key }),
                "/account",
            )
            .await
    }

    pub async fn agent_record(&self, key: PublicKey) -> Result<AgentRecord> {
        let query = "query($key: PublicKey!) { agent(key: $key) { canonical } }";
        self.graphql().canonical(query, json!({ "key": key }), "/agent/canonical").await
    }

    /// Every account of the ledger that holds anything.
    pub async fn ledger(&self) -> Result<Vec<(assize_court::records::Account, Amount)>> {
        let query = "query($after: String) { list: ledger(first: 200, after: $after) { nodes { canonical amount } pageInfo { hasNextPage endCursor } } }";
        let rows = self.all_pages(query, json!({})).await?.into_iter();
        rows.map(|mut row| Ok((pick_canonical(&mut row, "/canonical")?, pick(&mut row, "/amount")?)))
            .collect()
    }

    /// All that was ever withdrawn to `payee`.
    pub async fn withdrawn(&self, payee: EvmAddress) -> Result<Amount> {
        let query = "query($payee: EvmAddress!) { withdrawn(payee: $payee) }";
        self.graphql().get(query, json!({ "payee": payee }), "/withdrawn").await
    }

    /// What the vault needs to pay `payee`, once the replicas have signed a root that includes it.
    pub async fn claim(&self, payee: EvmAddress) -> Result<Option<Claim>> {
        let query = "query($payee: EvmAddress!) { claim(payee: $payee) { canonical } }";
        self.graphql().canonical(query, json!({ "payee": payee }), "/claim/canonical").await
    }

    /// The notices for `key` after a cursor, or all of them.
    pub async fn inbox(&self, key: PublicKey, after: Option<&str>) -> Result<Vec<InboxItem>> {
        let query = "query($key: PublicKey!, $after: String) { list: inbox(key: $key, first: 200, after: $after) { nodes { cursor canonical } pageInfo { hasNextPage endCursor } } }";
        self.all_pages(query, json!({ "key": key, "after": after }))
            .await?
            .into_iter()
            .map(InboxItem::pick)
            .collect()
    }

    /// The entries about a case, but for its ballots.
    pub async fn timeline(&self, case: CaseId) -> Result<Vec<Entry>> {
        let query = "query($case: Long!, $after: String) { list: entries(case: $case, first: 200, after: $after) { nodes { canonical } pageInfo { hasNextPage endCursor } } }";
        each_canonical(self.all_pages(query, json!({ "case": case })).await?)
    }

    /// Runs every check of a filing, free of charge and without filing.
    pub async fn dry_run(
        &self,
        reporter: PublicKey,
        agent: PublicKey,
        category: Category,
        report: &Document,
    ) -> Result<Vec<Finding>> {
        let query = "query($reporter: PublicKey!, $agent: PublicKey!, $category: Category!, $report: Bytes!) {
            dryRun(reporter: $reporter, agent: $agent, category: $category, report: $report) { findings { canonical } } }";
        let variables = json!({ "reporter": reporter, "agent": agent, "category": enum_value(category), "report": Bytes::of(report) });
        each_canonical(self.graphql().get(query, variables, "/dryRun/findings").await?)
    }

    pub fn read_token(&self, key: &Keypair) -> Signed<ReadToken> {
        key.sign(ReadToken { network: self.network(), expires_at: now() + ReadToken::MAX_LIFETIME / 2 })
    }

    /// A case's documents, for one of its parties or seats. Look them up by the digests in the case,
    /// which they are checked against here.
    pub async fn evidence(&self, key: &Keypair, case: CaseId) -> Result<Evidence> {
        let query = "query($case: Long!) { evidence(case: $case) { canonical } }";
        let mut data =
            self.graphql().request(query, json!({ "case": case }), Some(&self.read_token(key))).await?;
        let documents: Vec<Option<Document>> = each_canonical(pick(&mut data, "/evidence")?)?;
        Ok(Evidence(documents.into_iter().flatten().map(|document| (document.digest(), document)).collect()))
    }

    /// Gives the court a document whose digest a case already names.
    pub async fn upload(&self, case: CaseId, document: &Document) -> Result<()> {
        let query =
            "mutation($case: Long!, $document: Bytes!) { uploadDocument(case: $case, document: $document) }";
        self.graphql()
            .request(query, json!({ "case": case, "document": Bytes::of(document) }), None)
            .await
            .map(drop)
    }

    /// The court's latest cosigned overlay, verified.
    pub async fn overlay(&self) -> Result<Option<Cosigned<EmergencyOverlay>>> {
        let overlay =
            self.graphql().canonical("{ overlay { canonical } }", json!({}), "/overlay/canonical").await?;
        if let Some(overlay) = &overlay {
            self.check_overlay(overlay).await?;
        }
        Ok(overlay)
    }

    /// Shows the court an overlay that a quorum has signed.
    pub async fn show_cosigned(&self, overlay: &Cosigned<EmergencyOverlay>) -> Result<()> {
        let query = "mutation($overlay: Bytes!) { showCosigned(overlay: $overlay) }";
        self.graphql().request(query, json!({ "overlay": Bytes::of(overlay) }), None).await.map(drop)
    }

    pub async fn consistency(&self, old: u64, new: u64) -> Result<Consistency> {
        let query = "query($old: Long!, $new: Long!) { consistency(old: $old, new: $new) { canonical } }";
        self.graphql().canonical(query, json!({ "old": old, "new": new }), "/consistency/canonical").await
    }
}
