//! The two spellings of a seed: hex, and BIP-39 words, whose checksum catches a slip of the pen.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use assize_protocol::keys::{PrincipalSeed, Secret};
use bip39::Mnemonic;
use zeroize::Zeroizing;

use crate::files;

const WORDS: usize = 24;

pub fn to_hex(seed: &PrincipalSeed) -> Zeroizing<String> {
    Zeroizing::new(hex::encode(seed.0.as_slice()))
}

pub fn to_words(seed: &PrincipalSeed) -> Zeroizing<String> {
    // A string that grows leaves copies behind.
    let mut text = Zeroizing::new(String::with_capacity(WORDS * 9));
    let words = Mnemonic::from_entropy(seed.0.as_slice()).expect("BIP-39 takes 32 bytes");
    write!(text, "{words}").expect("writing to memory cannot fail");
    text
}

/// No error quotes the text.
pub fn parse(text: &str) -> Result<PrincipalSeed> {
    let count = text.split_whitespace().count();
    if count <= 1 {
        return Ok(PrincipalSeed(Secret::new(files::hex_32(text)?)));
    }
    ensure!(count == WORDS, "expected 64 hex digits or {WORDS} words, and found {count} words");
    let words = match Mnemonic::parse_normalized(&Zeroizing::new(text.to_ascii_lowercase())) {
        Ok(words) => words,
        Err(bip39::Error::UnknownWord(index)) => bail!("word {} is not in the BIP-39 list", index + 1),
        Err(_) => bail!("the words fail their checksum: one is wrong or out of place"),
    };
    let entropy = Zeroizing::new(words.to_entropy_array().0);
    Ok(PrincipalSeed(Secret::new(*entropy.first_chunk().context("the words are too few")?)))
}
