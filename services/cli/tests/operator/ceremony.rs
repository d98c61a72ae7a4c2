use assize::key::KeySettings;
use assize_credential::MintSecret;

use crate::desk::{Desk, text};

#[test]
fn a_witness_signs_the_record_of_an_encrypted_key() {
    let desk = Desk::new();
    let hold = format!(
        "mint ceremony --out key --record record --note attic --recipient {}",
        desk.identity("holder")
    );
    let made = desk.json(&hold);
    assert_eq!(made["bits"], 4096);
    assert!(!desk.read("key").contains("PRIVATE KEY"));
    let key =
        KeySettings { file: desk.path("key"), passphrase_file: None, identities: vec![desk.path("holder")] };
    assert_eq!(MintSecret::from_pem(&key.read_secret().unwrap()).unwrap().public().to_string(), made["key"]);
    desk.assert_fails(&hold, "already exists");

    let witness = desk.json("key new --out witness --unencrypted");
    let check = format!("mint check record --witness {}", text(&witness["account"]));
    desk.assert_fails("mint witness record --key witness", text(&made["fingerprint"]));
    desk.assert_fails(&check, "has not signed");
    desk.json("mint witness record --key witness --yes");
    assert_eq!(desk.json(&format!("{check} --key-file key"))["key"], made["key"]);
    desk.assert_fails(&format!("{check} --key-file holder"), "not the file that the ceremony wrote");
    desk.write("record", desk.read("record").replace("attic", "vault"));
    desk.assert_fails(&check, "does not cover this record");

    let settings = format!(
        "network = '{}'\ndatabase_url = ''\nkey = {{ file = 'key', identities = ['holder'] }}\nrails = {{}}\n\
         fees = [{{ rail = 'monero', amount = '1', address = '4xyz' }}]\n",
        "00".repeat(32)
    );
    desk.write("mint.toml", &settings);
    desk.assert_fails("mint serve --config mint.toml", "no node is set for the rail");
    desk.write("mint.toml", settings + "lisen = '127.0.0.1:1'");
    desk.assert_fails("mint serve --config mint.toml", "unknown field `lisen`");
}
