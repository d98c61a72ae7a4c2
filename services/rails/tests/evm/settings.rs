use anyhow::Result;
use assize_protocol::payment::Rail;
use assize_rails::{Preset, Rails, RailsSettings};

const BASE: &str = "[[evm]]\nurl = 'http://127.0.0.1:1'\nchain_id = 8453\n";
const MONERO: &str = "[monero]\ndaemon_url = 'http://127.0.0.1:1'\nwallet_url = 'http://127.0.0.1:1'\n";

fn court(text: &str) -> Result<Rails> {
    Ok(Rails::final_only(&toml::from_str(text)?)?)
}

#[test]
fn a_known_chain_needs_no_token_and_monero_is_optional() -> Result<()> {
    let rails = court(BASE)?;
    let usdc = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913".parse()?;
    assert!(rails.supports(&Rail::Usdc { chain_id: 8453, token: usdc }));
    assert_eq!(Preset::ALL.iter().filter(|preset| rails.supports(&preset.rail())).count(), 1);
    assert!(!rails.supports(&Rail::Monero) && court(MONERO)?.supports(&Rail::Monero));
    Ok(())
}

#[test]
fn settings_survive_being_written_out() -> Result<()> {
    let settings: RailsSettings =
        toml::from_str(&format!("{BASE}finality = {{ confirmations = 3 }}\n{MONERO}"))?;
    assert_eq!(toml::from_str::<RailsSettings>(&toml::to_string(&settings)?)?, settings);
    Ok(())
}

#[test]
fn bad_settings_name_their_fault() {
    for (text, complaint) in [
        (format!("{BASE}finalty = 'safe'"), "unknown field `finalty`"),
        (format!("{BASE}finality = 'safe'"), "needs finality"),
        (format!("{BASE}timeout_seconds = 0"), "nonzero"),
        (format!("{BASE}{BASE}"), "chain 8453 is configured twice"),
        (BASE.replace("8453", "5"), "chain 5 has no preset"),
        (BASE.replace("http", "ws"), "http:// or https://"),
        (format!("{MONERO}confirmations = 9"), "10 or more confirmations"),
    ] {
        let error = court(&text).err().expect("the settings are refused").to_string();
        assert!(error.contains(complaint), "{error}");
    }
}
