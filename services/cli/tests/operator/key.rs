use assize::key::KeySettings;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_protocol::keys::PrincipalSeed;
use serde_json::json;

use crate::desk::{ASSIZE, Desk, text};

#[test]
fn a_seed_is_encrypted_to_a_passphrase_by_default() {
    let desk = Desk::new();
    desk.assert_fails("key new --out seed", "no terminal");
    let dialogue = |second| [("New passphrase: ", "grüne Wiese"), ("The same again: ", second)];
    assert!(desk.converse("key new --out seed", &dialogue("other")).contains("passphrases differ"));
    let screen = desk.converse("key new --out seed", &dialogue("grüne Wiese"));
    assert!(desk.read("seed").starts_with("-----BEGIN AGE ENCRYPTED FILE-----"));

    desk.write("seed", desk.read("seed").replace('\n', "\r\n"));
    desk.write("right", "grüne Wiese\r\n");
    assert!(screen.contains(text(&desk.json("key inspect --key seed --passphrase-file right")["account"])));
    desk.write("wrong", "grüne Wiesen");
    desk.assert_fails("key inspect --key seed --passphrase-file wrong", "the passphrase is wrong");
    desk.write("empty", "\n");
    desk.assert_fails("key new --out other --passphrase-file empty", "the passphrase is empty");
}

#[test]
fn any_one_recipient_opens_a_seed_and_nobody_else() {
    let desk = Desk::new();
    let [first, second, _] = ["first", "second", "stranger"].map(|name| desk.identity(name));
    desk.write("list", format!("# the spare\r\n{second}\r\n"));
    let made = desk.json(&format!("key new --out seed --recipient {first} --recipients-file list"));
    for identity in ["first", "second"] {
        assert_eq!(
            desk.json(&format!("key inspect --key seed --identity {identity}"))["account"],
            made["account"]
        );
    }
    desk.assert_fails("key inspect --key seed --identity stranger", "not encrypted to any");
    desk.assert_fails("key inspect --key seed", "name an identity file");
    desk.write("cut", &desk.read("seed")[..200]);
    desk.assert_fails("key inspect --key cut --identity first", "damaged");

    let settings: KeySettings = toml::from_str("file = 'seed'\nidentities = ['second']").unwrap();
    let seed = settings.beside(&desk.path("court.toml")).unlock().unwrap();
    assert_eq!(json!(seed.account().public()), made["account"]);
    assert!(toml::from_str::<KeySettings>("file = 'seed'\npassphrase = 'x'").is_err());
}

#[test]
fn a_plugin_holds_the_key_to_a_seed() {
    let desk = Desk::new();
    let made = desk.program("age-plugin-simplepq").output().expect("run .ci/install keys");
    let identity = String::from_utf8(made.stdout).unwrap();
    let recipient = identity.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    desk.write("identity", &identity);

    let made = desk.json(&format!("key new --out seed --recipient {recipient}"));
    let inspect = "key inspect --key seed --identity identity";
    assert_eq!(desk.json(inspect)["account"], made["account"]);
    let without_plugin = desk.program(ASSIZE).env("PATH", desk.path("")).args(inspect.split(' ')).output();
    let message = String::from_utf8(without_plugin.unwrap().stderr).unwrap();
    assert!(message.contains("age-plugin-simplepq"), "{message}");
}

#[test]
fn words_on_paper_restore_the_seed_and_a_slip_is_caught() {
    let desk = Desk::new();
    desk.write("seed", "7f".repeat(32));
    let account = desk.json("key backup --key seed --out paper --words --unencrypted")["account"].clone();
    let words = desk.read("paper");
    desk.write("typed", words.to_uppercase().replace(' ', "\r\n"));
    desk.json(&format!("key restore typed --out restored --unencrypted --account {}", text(&account)));
    assert_eq!(desk.read("restored").trim(), desk.read("seed"));
    assert_eq!(desk.mode("restored"), 0o600);

    let restore = "key restore typed --out again --unencrypted";
    desk.assert_fails(&format!("{restore} --account {}", "11".repeat(32)), "another account");
    desk.write("typed", words.replacen("winner", "winter", 1));
    desk.assert_fails(restore, "checksum");
    desk.write("typed", words.replacen("winner", "winer", 1));
    desk.assert_fails(restore, "word 2 is not");
    assert!(!desk.path("again").exists());
}

#[test]
fn no_file_is_overwritten_and_no_secret_is_echoed() {
    let desk = Desk::new();
    desk.json("key new --out seed --unencrypted");
    let seed = desk.read("seed");
    for command in ["new", "backup --key seed", "restore seed"] {
        desk.assert_fails(&format!("key {command} --out seed --unencrypted"), "already exists");
    }
    assert_eq!(desk.read("seed"), seed);

    assert!(!desk.assert_fails(&format!("key inspect --key {seed}"), "never the seed").contains(seed.trim()));
    desk.identity("identity");
    let secret = desk.read("identity").lines().last().unwrap().to_owned();
    assert!(!desk.assert_fails(&format!("key new --out x --recipient {secret}"), "secret").contains(&secret));
}

#[test]
fn inspect_shows_what_the_servers_derive() {
    let desk = Desk::new();
    desk.write("seed", format!("\u{feff}0x{}\r\n", "AB".repeat(32)));
    let shown = desk.json("key inspect --key seed --agents 2 --role court --role replica");
    let seed = PrincipalSeed([0xab; 32].into());
    assert_eq!(shown["pseudonym"], json!(seed.pseudonym().public()));
    assert_eq!(shown["agents"][1]["key"], json!(seed.agent(1).key().public()));
    assert_eq!(shown["court"]["key"], json!(CourtSecrets::from_seed(&seed.0).key.public()));
    assert_eq!(shown["replica"]["vault_signer"], json!(ReplicaSecrets::from_seed(&seed.0).vault.address()));
}
