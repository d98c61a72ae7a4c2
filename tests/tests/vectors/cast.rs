//! The one network that all the vectors share. Every secret in it is public.

use assize_court::genesis::{Charter, Genesis, RULES_VERSION, Timing, Vault};
use assize_court::parameters::Parameters;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_credential::MintSecret;
use assize_protocol::authorities::{Authorities, Governance};
use assize_protocol::keys::PrincipalSeed;
use assize_protocol::mint::{Fee, MintInfo};
use assize_protocol::payment::{Address, EvmAddress, PaymentCommitment, Rail, TxReference};
use assize_protocol::{Amount, NetworkId, Timestamp};
use assize_wire::{Hash, Keypair};

pub const NOW: Timestamp = 1_800_000_000;
pub const RAIL: Rail = Rail::Usdc { chain_id: 8_453, token: EvmAddress([0x11; 20]) };
pub const PAYEE: Address = Address::Evm(EvmAddress([0x22; 20]));

pub fn key(seed: u8) -> Keypair {
    Keypair::from_secret(&[seed; 32])
}

pub fn payment(recipient: Address) -> PaymentCommitment {
    let reference = TxReference::Evm { tx: Hash([0x33; 32]), log: 1, block: 200 };
    PaymentCommitment { rail: RAIL, reference, amount: Amount::new(5_000_000), recipient }
}

pub struct Cast {
    pub operator: PrincipalSeed,
    pub court: CourtSecrets,
    pub replicas: Vec<ReplicaSecrets>,
    pub governors: Vec<Keypair>,
    pub mint: MintSecret,
    pub genesis: Genesis,
    pub network: NetworkId,
}

impl Cast {
    pub fn new() -> Self {
        let (court, governors) = (CourtSecrets::from_seed(&[10; 32]), vec![key(11), key(12)]);
        let replicas: Vec<_> = (1..=5).map(|seed| ReplicaSecrets::from_seed(&[seed; 32])).collect();
        let mint = MintSecret::from_pem(include_str!("../../../vectors/mint-key.pem")).unwrap();
        let vault = Vault {
            chain_id: 8_453,
            address: EvmAddress([0x44; 20]),
            token: EvmAddress([0x11; 20]),
            decimals: 6,
        };
        let fee =
            Fee { rail: RAIL, amount: Amount::new(5_000_000), address: Address::Evm(EvmAddress([0x55; 20])) };
        let urls = (1..).map(|number| format!("https://replica-{number}.example"));
        let genesis = Genesis {
            rules_version: RULES_VERSION,
            time: NOW - 100,
            charter: Charter {
                timing: Timing::STANDARD,
                vault,
                beacon_chain_id: 1,
                rails: vec![RAIL, Rail::Monero],
            },
            authorities: Authorities {
                court: court.public(),
                replicas: replicas
                    .iter()
                    .zip(urls)
                    .map(|(replica, url)| replica.public(url.as_str().into()))
                    .collect(),
                governance: Governance {
                    keys: governors.iter().map(Keypair::public).collect(),
                    threshold: 2,
                },
                mint: MintInfo {
                    key: mint.public().into(),
                    url: "https://mint.example".into(),
                    fees: vec![fee],
                },
            },
            parameters: Parameters::standard(Amount::new(1_000_000)).unwrap(),
            arbiters: (20..26).map(|seed| key(seed).public()).collect(),
        };
        Self {
            operator: PrincipalSeed([7; 32].into()),
            court,
            replicas,
            governors,
            mint,
            network: genesis.network(),
            genesis,
        }
    }

    pub fn replica_keys(&self, count: usize) -> Vec<Keypair> {
        self.replicas[..count].iter().map(|replica| replica.key.clone()).collect()
    }
}
