//! The exported log: a line that names the format, the cosigned overlay, and then every entry that
//! it covers. Each of those has its length before it, as four bytes, big-endian.

use std::fs::File;
use std::io::{BufRead, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use assize_client::Client;
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::{Bytes, Cosigned, Wire};
use tempfile::NamedTempFile;

use super::{each_page, fault, newer_overlay};

const FORMAT: &[u8] = b"assize-log/1\n";
/// Far above any entry, so a longer one is a spoilt length.
const MAX_FRAME_BYTES: u32 = 16 << 20;
const PAGE_BYTES: usize = 128 << 10;

fn write_frame(out: &mut impl Write, bytes: &[u8]) -> Result<()> {
    out.write_all(&u32::try_from(bytes.len())?.to_be_bytes())?;
    Ok(out.write_all(bytes)?)
}

/// An older export may be replaced. Anything else could be a seed.
pub fn ensure_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    match File::open(path).and_then(|file| file.take(FORMAT.len() as u64).read_to_end(&mut start)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.with_context(|| format!("cannot write {}", path.display()))?,
    };
    ensure!(
        FORMAT.starts_with(&start),
        "{} is not an exported log, so it is never overwritten",
        path.display()
    );
    Ok(())
}

/// Gives how many entries it wrote. The file appears whole or not at all.
pub async fn save_log(client: &Client, path: &Path) -> Result<u64> {
    ensure_replaceable(path)?;
    let failure = || format!("cannot write {}", path.display());
    let mut out = BufWriter::new(NamedTempFile::new_in(path.with_file_name(".")).with_context(failure)?);
    let cosigned = newer_overlay(client, 0).await?;
    let size = cosigned.body().checkpoint.size;
    out.write_all(FORMAT)?;
    write_frame(&mut out, &cosigned.encode())?;
    each_page(client, 0..size, |page| page.iter().try_for_each(|entry| write_frame(&mut out, entry))).await?;
    let file = out.into_inner().with_context(failure)?;
    file.as_file().sync_all()?;
    file.persist(path).with_context(failure)?;
    Ok(size)
}

pub struct LogReader<R> {
    file: R,
    next: u64,
    size: u64,
    /// Kept back until the entries before it have had their turn to fail.
    broken: Option<anyhow::Error>,
}

fn read_frame(file: &mut impl Read, name: impl Fn() -> String) -> Result<Bytes> {
    let mut fill = |bytes: &mut [u8]| match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(fault(format!("{} fails: the file ends inside it", name())))
        }
        read => Ok(read?),
    };
    let mut length = [0; 4];
    fill(&mut length)?;
    let length @ ..=MAX_FRAME_BYTES = u32::from_be_bytes(length) else {
        return Err(fault(format!("{} fails: its length is spoilt", name())));
    };
    let mut bytes = vec![0; length as usize];
    fill(&mut bytes).map(|()| Bytes(bytes))
}

impl<R: BufRead> LogReader<R> {
    pub fn open(mut file: R) -> Result<(Self, Cosigned<EmergencyOverlay>)> {
        let mut format = Vec::new();
        (&mut file).take(FORMAT.len() as u64).read_to_end(&mut format)?;
        if format != FORMAT {
            return Err(fault(
                "this is not an exported log: it does not start with assize-log/1 and a line feed",
            ));
        }
        let header = read_frame(&mut file, || "the cosigned checkpoint".into())?;
        let cosigned = Cosigned::<EmergencyOverlay>::decode(&header)
            .map_err(|error| fault(format!("the cosigned checkpoint fails: {error}")))?;
        Ok((Self { file, next: 0, size: cosigned.body().checkpoint.size, broken: None }, cosigned))
    }

    pub fn entry(&mut self) -> Result<Bytes> {
        self.next += 1;
        read_frame(&mut self.file, || format!("entry {}", self.next - 1))
    }

    /// The next entries; none at the end.
    pub fn page(&mut self) -> Result<Vec<Bytes>> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while self.broken.is_none() && self.next < self.size && bytes < PAGE_BYTES {
            match self.entry() {
                Ok(entry) => {
                    // An empty frame counts too, so that a run of zeros cannot make a page without end.
                    bytes += entry.len().max(256);
                    page.push(entry);
                }
                Err(error) => self.broken = Some(error),
            }
        }
        if page.is_empty() {
            self.broken.take().map_or(Ok(()), Err)?;
            if !self.file.fill_buf()?.is_empty() {
                return Err(fault(format!(
                    "bytes follow the {} entries that the checkpoint covers",
                    self.size
                )));
            }
        }
        Ok(page)
    }
}
