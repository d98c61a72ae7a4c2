//! Files as editors, shells and mail programs really leave them.

use crate::desk::Desk;

/// As `>` writes it in Windows PowerShell.
fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_seed_file_opens_however_its_lines_were_saved() {
    let desk = Desk::new();
    let recipient = desk.identity("identity");
    let account = desk.json("key new --out hex --unencrypted")["account"].clone();
    desk.json("key backup --key hex --out words --words --unencrypted");
    desk.json(&format!("key backup --key hex --out sealed --recipient {recipient}"));
    for name in ["hex", "words", "sealed"] {
        let text = desk.read(name);
        let ends = ["  \r\n", "\r", "\n    ", "\n\n"].map(|end| text.replace('\n', end).into_bytes());
        for saved in ends.into_iter().chain([utf_16(&text)]) {
            std::fs::write(desk.path("saved"), saved).unwrap();
            assert_eq!(
                desk.json("key inspect --key saved --identity identity")["account"],
                account,
                "{name}"
            );
        }
    }
}

#[test]
fn a_passphrase_file_may_have_blank_lines_and_a_stray_space_is_pointed_out() {
    let desk = Desk::new();
    desk.write("passphrase", "green meadow");
    let account = desk.json("key new --out seed --new-passphrase-file passphrase")["account"].clone();
    let inspect = "key inspect --key seed --passphrase-file passphrase";
    desk.write("passphrase", "\ngreen meadow\r\n  \r\n");
    assert_eq!(desk.json(inspect)["account"], account);
    desk.write("passphrase", "green meadow \n");
    desk.assert_fails(inspect, "ends with a space");
}

#[test]
fn what_was_pasted_into_toml_is_named() {
    let desk = Desk::new();
    desk.json("key new --out seed --unencrypted");
    for (rails, cause) in [
        ("[[evm]]\nchain_id =\u{a0}1", "no-break space"),
        ("[[evm]]\nfinality = \u{201c}safe\u{201d}", "curly quotes"),
        ("```toml\n[[evm]]\n```", "Markdown fences"),
    ] {
        desk.write("rails", rails);
        desk.assert_fails("wallet show --key seed --rails rails", cause);
    }
}
