//! What a seated juror reads about a case's exhibits.

use anyhow::{Context, Result};
use assize_court::case::{Forum, Phase};
use assize_court::evidence::Document;
use assize_court::findings::Finding;
use assize_exhibits::{examine, record};
use assize_protocol::CaseId;
use assize_wire::{Bytes, Wire};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, text};

pub fn attachment(name: &str, media_type: &str, content: &[u8]) -> Value {
    json!({ "name": name, "media_type": media_type, "content_base64": BASE64_STANDARD.encode(content) })
}

/// The court's findings, with each exhibit's name.
pub struct Reading(Vec<(String, Vec<Finding>)>);

impl Reading {
    /// Also checks that the juror's own client finds the same, wherever no chain node is needed.
    pub async fn by_a_juror(bazaar: &Bazaar, case: CaseId) -> Result<Self> {
        let (file, client) =
            (bazaar.network().reach(case, 0, Phase::Review).await?, &bazaar.network().client);
        assert_eq!(file.current_round().forum(), Forum::Jury);
        let juror = &bazaar.scene.seats(&file)[0];
        let query =
            "query($case: Long!) { evidence(case: $case) { exhibits { name findings { canonical } } } }";
        let data =
            client.graphql().request(query, json!({ "case": case }), Some(&client.read_token(juror))).await?;
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut reading: Vec<(String, Vec<Finding>)> = Vec::new();
        for exhibit in list(&data["evidence"]).iter().flat_map(|document| list(&document["exhibits"])) {
            let decode =
                |finding: &Value| Ok(Finding::decode(&text(&finding["canonical"]).parse::<Bytes>()?)?);
            let findings = list(&exhibit["findings"]).iter().map(decode).collect::<Result<_>>()?;
            reading.push((text(&exhibit["name"]).to_owned(), findings));
        }

        let evidence = client.evidence(juror, case).await?;
        let documents: Vec<_> =
            file.case.documents.iter().filter_map(|filed| evidence.get(&filed.digest)).collect();
        let Document::Report(report) = documents.first().context("no report")? else {
            panic!("the report comes first")
        };
        let exhibits: Vec<_> = documents
            .iter()
            .filter_map(|document| document.statement())
            .flat_map(|said| &said.exhibits)
            .collect();
        assert_eq!(exhibits.len(), reading.len());
        for (exhibit, (_, courts)) in exhibits.into_iter().zip(&reading) {
            let needs_chain = record::needs_chain(exhibit, &report.purchase);
            let on_chain =
                needs_chain.and(courts.iter().find(|finding| &*finding.check == record::PAYER).cloned());
            assert_eq!(&examine(exhibit, &report.purchase, on_chain), courts);
        }
        Ok(Self(reading))
    }

    /// `passed`, or the finding's code.
    pub fn result(&self, exhibit: &str, check: &str) -> &str {
        let findings = self.0.iter().filter(|(name, _)| name == exhibit).flat_map(|(_, findings)| findings);
        let found = findings.clone().find(|finding| &*finding.check == check);
        let found =
            found.unwrap_or_else(|| panic!("{exhibit} has no {check}: {:?}", findings.collect::<Vec<_>>()));
        found.code.as_deref().unwrap_or("passed")
    }
}
