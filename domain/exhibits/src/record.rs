//! The seller's own record of the reported payment: a [`Purchase`] in canonical bytes.
//!
//! A payer can sign two commitments to one transfer, have one served, and report the other.

use assize_court::evidence::Exhibit;
use assize_court::findings::Finding;
use assize_protocol::purchase::Purchase;
use assize_wire::Wire;

pub const MEDIA_TYPE: &str = "application/vnd.assize.purchase";
/// The check that may need a chain node.
pub const PAYER: &str = "record_payer";

/// The purchase whose payer's proof only a chain node can check, if the exhibit holds one.
pub fn needs_chain(exhibit: &Exhibit, reported: &Purchase) -> Option<Purchase> {
    let record = Purchase::decode(&exhibit.content).ok().filter(|_| crate::essence(exhibit) == MEDIA_TYPE)?;
    (check(&record, reported).is_ok() && !is_by_reporter(&record, reported)).then_some(record)
}

fn is_by_reporter(record: &Purchase, reported: &Purchase) -> bool {
    record.request.is_by(&reported.offer.handshake.counterparty())
}

fn check(record: &Purchase, reported: &Purchase) -> Result<(), Finding> {
    let is_the_agents = record.offer.network() == reported.offer.network()
        && record.offer.handshake.response.authorization.is_by(&reported.offer.handshake.agent());
    if !is_the_agents {
        return Err(Finding::failed(
            "record",
            "wrong_agent",
            "it is not a sale by this agent on this network",
        ));
    }
    let steps = [
        record.offer.check_quote(),
        record.check_request(),
        record.check_acknowledgement(),
        record.check_delivery(),
    ];
    steps
        .into_iter()
        .try_for_each(|step| step.map_err(|error| Finding::failed("record", "bad_step", error)))?;
    if record.request.body().payment.identity() != reported.request.body().payment.identity() {
        return Err(Finding::failed("record", "other_payment", "it names another payment than the report"));
    }
    Ok(())
}

pub(crate) fn examine(content: &[u8], reported: &Purchase, on_chain: Option<Finding>) -> Vec<Finding> {
    let record = Purchase::decode(content).map_err(|error| Finding::failed("record", "malformed", error));
    let record = match record.and_then(|record| check(&record, reported).map(|()| record)) {
        Ok(record) => record,
        Err(finding) => return vec![finding],
    };
    let relation = if record.request.digest() == reported.request.digest() {
        Finding::noted("same_commitment", "it holds the very request that was reported")
    } else {
        Finding::noted(
            "other_commitment",
            "it holds another request than the reported one, for the same payment",
        )
    };
    let payer = if is_by_reporter(&record, reported) {
        Finding::noted(PAYER, "the reporter, who proved that it paid, signed this request")
    } else {
        let unchecked = "another key signed this request, and only a chain node can check its payer's proof";
        on_chain.unwrap_or_else(|| Finding::unknown(PAYER, "needs_chain", unchecked))
    };
    let delivery = match record.delivered {
        Some(_) => {
            Finding::noted("record_delivery", "the agent signed a delivery; that does not show it arrived")
        }
        None => Finding::unknown("record_delivery", "no_delivery", "it holds no delivery"),
    };
    vec![Finding::passed("record"), relation, payer, delivery]
}
