//! Reads and writes the files that commands and settings name. An error always names its file.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::NamedTempFile;

const MAX_FILE_BYTES: u64 = 128 << 20;
/// What comes along with text from a web page or a chat, and that the parser's message does not name.
const PASTED: [(&str, &str); 3] = [
    ("\u{a0}", ". The line has a no-break space: retype its spaces"),
    ("\u{201c}", ". The line has curly quotes: use straight ones"),
    ("```", ". Remove the Markdown fences"),
];

/// The bytes of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let failure = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).with_context(failure)?) };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).with_context(failure)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is larger than 128 MiB", path.display());
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    decode_text(&zeroize::Zeroizing::new(read(path)?), path)
}

/// Reads a compact token or base64. White space is no part of one, however a program has wrapped it.
pub fn read_token(path: impl AsRef<Path>) -> Result<String> {
    Ok(read_text(path.as_ref())?.split_whitespace().collect())
}

pub fn decode_text(bytes: &[u8], path: &Path) -> Result<String> {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!had_errors, "{} is not UTF-8 text", path.display());
    Ok(text.into_owned())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let name = || path.display().to_string();
    let value = assize_json::parse(read_text(path)?.as_bytes()).with_context(name)?;
    serde_json::from_value(value).with_context(name)
}

/// An error gives the line without quoting it, since a URL in it may hold a password.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = before.split(|byte| *byte == b'\n').count();
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let hint = PASTED.iter().find(|(mark, _)| written.contains(mark)).map_or("", |(_, hint)| hint);
        anyhow!("{}, line {line}: {}{hint}", path.display(), error.message())
    })
}

/// Lets a command fail before it asks for a passphrase or does slow work.
pub fn ensure_absent(path: &Path) -> Result<()> {
    ensure!(path.symlink_metadata().is_err(), "{} already exists, and is never overwritten", path.display());
    Ok(())
}

/// Creates a file that only its owner can read. It never overwrites, since that would lose a key.
pub fn create_secret(path: &Path, secret: &str) -> Result<()> {
    let create = || -> io::Result<()> {
        staged(path, secret)?.persist_noclobber(path)?;
        File::open(path.with_file_name("."))?.sync_all()
    };
    create().with_context(|| format!("cannot create {}", path.display()))
}

/// Rewrites a JSON file, which `change` receives unless it is new. Concurrent updates take turns, and
/// a crash leaves the old file or the new.
pub fn update_json(path: &Path, change: impl FnOnce(Option<Value>) -> Result<Value>) -> Result<()> {
    let failure = || format!("cannot update {}", path.display());
    // The rename replaces the file, so the lock is on its folder.
    let folder = File::open(path.with_file_name(".")).with_context(failure)?;
    folder.lock().with_context(failure)?;
    let exists = path.try_exists().with_context(failure)?;
    let changed = change(exists.then(|| read_json(path)).transpose()?).with_context(failure)?;
    let replace = || -> io::Result<()> {
        let file = staged(path, &format!("{changed:#}"))?;
        if exists {
            file.as_file().set_permissions(path.metadata()?.permissions())?;
        }
        file.persist(path)?;
        folder.sync_all()
    };
    replace().with_context(failure)
}

/// The text and a newline, on disk beside `path` with mode 0600, so that a rename shows it whole.
fn staged(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Reads 32 bytes of hex as people type it: in either case, with or without `0x`.
pub fn hex_32(text: &str) -> Result<[u8; 32]> {
    // The parser's message would quote a character, and the text may be a secret.
    let bytes = assize_wire::parse_hex(text).ok().map(zeroize::Zeroizing::new);
    bytes.and_then(|bytes| bytes.as_slice().try_into().ok()).context("expected 64 hex digits")
}
