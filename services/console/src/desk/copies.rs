//! Copies of the documents that this user has sent. A court that is restored from a backup may have lost
//! them, and since each is salted, none can be made again.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use assize_court::evidence::Document;
use assize_protocol::CaseId;
use assize_wire::{Hash, Wire};
use tempfile::NamedTempFile;

use super::Desk;

/// A folder with a file for each document, named by its digest and readable by its owner alone.
pub struct Copies(pub PathBuf);

impl Copies {
    pub(super) fn keep(&self, document: &Document) -> Result<()> {
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let mut file = NamedTempFile::new_in(&self.0)?;
            file.write_all(&document.encode())?;
            file.persist(self.0.join(document.digest().to_string()))?.sync_all()?;
            File::open(&self.0)?.sync_all()
        };
        write().with_context(|| {
            format!("cannot keep a copy in {}; name another folder with --copies", self.0.display())
        })
    }

    fn find(&self, digest: Hash) -> Result<Option<Document>> {
        let path = self.0.join(digest.to_string());
        let read = || anyhow::Ok(Document::parse(&fs::read(&path)?)?);
        path.try_exists()?.then(read).transpose().with_context(|| format!("cannot read {}", path.display()))
    }
}

impl Desk {
    /// Sends the court each document of the case that there is a copy of, and gives their digests.
    pub async fn upload_copies(&self, id: CaseId) -> Result<Vec<Hash>> {
        let (file, mut sent) = (self.client.case(id).await?, Vec::new());
        let reasons = file.rounds.iter().flat_map(|round| &round.seats).filter_map(|seat| seat.reasons);
        for digest in file.case.documents.iter().map(|filed| filed.digest).chain(reasons) {
            if let Some(document) = self.copies.find(digest)? {
                self.client.upload(id, &document).await?;
                sent.push(digest);
            }
        }
        ensure!(!sent.is_empty(), "{} has no copy of any document of case {id}", self.copies.0.display());
        Ok(sent)
    }
}
