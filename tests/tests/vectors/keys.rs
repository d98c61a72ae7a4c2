//! The key tree, and the disclosure of a wallet.

use assize::wallet::disclosure::{Disclosure, Statement, Subject, View};
use assize_court::ballot::ShareKey;
use assize_court::payout::VaultKey;
use assize_court::vrf::VrfKey;
use assize_protocol::payment::EvmAddress;
use assize_wire::{Bytes, Hash, Tag, Wire};
use serde_json::json;

use crate::cast::{Cast, NOW, RAIL};
use crate::sheet::Sheet;

pub fn sheet(cast: &Cast) -> Sheet {
    let (mut sheet, principal, agent) = (Sheet::default(), &cast.operator, cast.operator.agent(1));
    assert_eq!(sheet.derivation(&principal.0, "account-key", &[]), *principal.account().secret());
    assert_eq!(sheet.derivation(&principal.0, "pseudonym-key", &[]), *principal.pseudonym().secret());
    assert_eq!(sheet.derivation(&principal.0, "agent-seed", &[0, 0, 0, 1]), *agent.0);
    assert_eq!(sheet.derivation(&agent.0, "agent-key", &[]), *agent.key().secret());
    let session = sheet.derivation(&agent.0, "session-seed", &[9; 32]);
    assert_eq!(sheet.derivation(&session, "session-key", &[]), *agent.session(&[9; 32]).secret());
    for (parent, purpose, wallet) in [
        (&principal.0, "funding-wallet", principal.funding_wallet()),
        (&principal.0, "mint-fee-wallet", principal.mint_fee_wallet()),
        (&agent.0, "service-wallet", agent.service_wallet()),
    ] {
        let seed = sheet.derivation(parent, purpose, &[]);
        assert_eq!(sheet.derivation(&seed, "evm-wallet", &[]), *wallet.evm());
        assert_eq!(sheet.derivation(&seed, "monero-wallet", &[]), *wallet.monero());
    }

    let (court, replica) = (cast.court.public(), &cast.genesis.authorities.replicas[0]);
    assert_eq!(sheet.derivation(&[10; 32], "court-key", &[]), *cast.court.key.secret());
    assert_eq!(VrfKey::from_seed(&sheet.derivation(&[10; 32], "court-vrf-key", &[])).public(), court.vrf_key);
    assert_eq!(sheet.derivation(&[1; 32], "replica-key", &[]), *cast.replicas[0].key.secret());
    assert_eq!(
        ShareKey::from_seed(&sheet.derivation(&[1; 32], "replica-share-key", &[])).public(),
        replica.share_key
    );
    assert_eq!(
        VaultKey::from_seed(&sheet.derivation(&[1; 32], "replica-vault-key", &[])).address(),
        replica.vault_signer
    );
    sheet.add("value", "the public keys of that court and replica", json!({
        "court_key": court.key, "vrf_key": Hash(court.vrf_key),
        "replica_key": replica.key, "share_key": Hash(replica.share_key), "vault_signer": replica.vault_signer,
    }));

    let subject = Subject::Agent(agent.key().public());
    let statement = Statement { network: cast.network, subject, verifier: "age1verifier".into(), time: NOW };
    sheet.hash(Tag::WalletOwnership, &[&statement.encode()], statement.digest());
    let view = View::Evm { rail: RAIL, address: EvmAddress([0x22; 20]), signature: Bytes(vec![0; 65]) };
    sheet.signed("disclosure", &agent.key(), Disclosure { statement, views: vec![view] });
    sheet
}
