//! Opens a secret file, as flags or a settings file describe it.

use std::{
    fmt::Display,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use age::cli_common::{StdinGuard, read_identities};
use age::{DecryptError, armor::ArmoredReader, secrecy::SecretString};
use anyhow::{Context, Result, anyhow, bail, ensure};
use assize_protocol::keys::PrincipalSeed;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::seed;
use crate::{files, terminal};

/// scrypt's log2(N). A file that asks for more would take over 4 GiB to open.
const MAX_WORK_FACTOR: u8 = 22;
const BINARY_HEADER: &[u8] = b"age-encryption.org/";
const ARMOUR_HEADER: &str = "-----BEGIN AGE ENCRYPTED FILE-----";

/// The flags of every command that needs a principal seed.
#[derive(Debug, Clone, clap::Args)]
pub struct KeyArgs {
    /// The seed file
    #[arg(long, env = "ASSIZE_KEY", value_name = "FILE", hide_env_values = true)]
    pub key: PathBuf,
    /// Read the seed file's passphrase from this file, instead of asking for it
    #[arg(long, value_name = "FILE")]
    pub passphrase_file: Option<PathBuf>,
    /// An age identity file that opens the seed file, which may name a plugin's hardware key
    #[arg(long, value_name = "FILE")]
    pub identity: Vec<PathBuf>,
}

/// The same for a settings file: `key = { file = "court.key", passphrase_file = "..." }`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeySettings {
    pub file: PathBuf,
    pub passphrase_file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identities: Vec<PathBuf>,
}

impl KeyArgs {
    pub fn unlock(&self) -> Result<PrincipalSeed> {
        let Self { key: file, passphrase_file, identity: identities } = self.clone();
        KeySettings { file, passphrase_file, identities }.unlock()
    }
}

impl KeySettings {
    /// Takes relative paths from the folder of the settings file that named them.
    pub fn beside(&self, settings_file: &Path) -> Self {
        let resolve = |path: &PathBuf| settings_file.with_file_name("").join(path);
        Self {
            file: resolve(&self.file),
            passphrase_file: self.passphrase_file.as_ref().map(resolve),
            identities: self.identities.iter().map(resolve).collect(),
        }
    }

    pub fn unlock(&self) -> Result<PrincipalSeed> {
        seed::parse(&self.read_secret()?)
            .with_context(|| format!("{} is not a seed file", self.file.display()))
    }

    /// The file's text, decrypted if it is an age file.
    pub fn read_secret(&self) -> Result<Zeroizing<String>> {
        let name = self.file.display();
        let is_a_seed = self.file.to_str().is_some_and(|text| seed::parse(text).is_ok());
        ensure!(!is_a_seed || self.file.exists(), "name the file that holds the seed, never the seed itself");

        let stored = Zeroizing::new(files::read(&self.file)?);
        let open = |sealed: &[u8]| {
            let plain = self.decrypt(sealed).with_context(|| format!("cannot open {name}"))?;
            files::decode_text(&plain, &self.file).map(Zeroizing::new)
        };
        if stored.starts_with(BINARY_HEADER) {
            return open(&stored);
        }
        let text = Zeroizing::new(files::decode_text(&stored, &self.file)?);
        if text.trim_start().starts_with(ARMOUR_HEADER) {
            // Mail and terminals pad and indent lines, and age's armour allows neither.
            let lines: Vec<_> =
                text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
            return open(lines.join("\n").as_bytes());
        }
        if self.file.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o077 != 0) {
            let name = terminal::escape(&name.to_string());
            eprintln!("warning: {name} is not encrypted and others can read it: run chmod 600 on it");
        }
        Ok(Zeroizing::new(text.trim_start().to_owned()))
    }

    fn decrypt(&self, sealed: &[u8]) -> Result<Zeroizing<Vec<u8>>> {
        const DAMAGED: &str = "the file is damaged";
        let decryptor = age::Decryptor::new_buffered(ArmoredReader::new(sealed));
        let decryptor = decryptor.map_err(age_error).context(DAMAGED)?;
        let has_passphrase = decryptor.is_scrypt();
        let identities = if has_passphrase { vec![self.passphrase()?] } else { self.read_identities()? };
        let mut reader = match decryptor.decrypt(identities.iter().map(AsRef::as_ref)) {
            Ok(reader) => reader,
            Err(DecryptError::DecryptionFailed) if has_passphrase => bail!("the passphrase is wrong"),
            Err(DecryptError::NoMatchingKeys) => bail!("it is not encrypted to any of the given identities"),
            Err(error) => return Err(age_error(error)),
        };
        // A buffer that grows leaves copies behind.
        let mut plain = Zeroizing::new(Vec::with_capacity(sealed.len()));
        reader.read_to_end(&mut plain).context(DAMAGED)?;
        Ok(plain)
    }

    fn passphrase(&self) -> Result<Box<dyn age::Identity>> {
        let passphrase = match &self.passphrase_file {
            Some(file) => read_passphrase(file)?,
            None => ask_passphrase(
                &format!("Passphrase for {}: ", self.file.display()),
                "name a passphrase file",
            )?,
        };
        let mut identity = age::scrypt::Identity::new(passphrase);
        identity.set_max_work_factor(MAX_WORK_FACTOR);
        Ok(Box::new(identity))
    }

    fn read_identities(&self) -> Result<Vec<Box<dyn age::Identity>>> {
        ensure!(!self.identities.is_empty(), "it is encrypted to recipients: name an identity file");
        let mut stdin = StdinGuard::new(self.file == Path::new("-"));
        read_identities(file_names(&self.identities)?, Some(MAX_WORK_FACTOR), &mut stdin).map_err(age_error)
    }
}

pub(super) fn read_passphrase(file: &Path) -> Result<SecretString> {
    // The value may be the passphrase itself, given by mistake, so the error leaves it out.
    ensure!(file == "-" || file.exists(), "the passphrase file does not exist");
    let text = Zeroizing::new(files::read_text(file)?);
    let mut lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    let line = lines.next().unwrap_or_default();
    ensure!(lines.next().is_none(), "{} has several lines, and a passphrase is one", file.display());
    if line.trim() != line {
        let name = terminal::escape(&file.display().to_string());
        eprintln!(
            "warning: the passphrase in {name} starts or ends with a space, which counts as part of it"
        );
    }
    passphrase(line)
}

pub(super) fn ask_passphrase(prompt: &str, otherwise: &str) -> Result<SecretString> {
    let typed = rpassword::prompt_password(terminal::escape(prompt));
    let typed = typed.with_context(|| format!("no terminal to ask for a passphrase on, so {otherwise}"))?;
    passphrase(&Zeroizing::new(typed))
}

fn passphrase(text: &str) -> Result<SecretString> {
    ensure!(!text.trim().is_empty(), "the passphrase is empty");
    Ok(text.into())
}

/// age takes file names as strings.
pub(super) fn file_names(paths: &[PathBuf]) -> Result<Vec<String>> {
    let name = |path: &PathBuf| {
        let name = path.to_str().with_context(|| format!("the name {} is not UTF-8", path.display()))?;
        ensure!(
            !name.starts_with("AGE-") || path.exists(),
            "name the identity's file, never the identity itself"
        );
        Ok(name.to_owned())
    };
    paths.iter().map(name).collect()
}

/// age's messages run over several lines, and put directional marks around names.
pub(super) fn age_error(error: impl Display) -> anyhow::Error {
    let message = error.to_string().replace(['\u{2068}', '\u{2069}'], "");
    anyhow!(message.split_whitespace().collect::<Vec<_>>().join(" "))
}
