//! Who may read a case's evidence, and getting it back when the court has lost it.

use assize_client::now;
use assize_court::Refusal;
use assize_court::ballot::Salt;
use assize_court::case::{Case, Round, Vote};
use assize_court::command::ReadToken;
use assize_court::evidence::Document;
use assize_court::state::{Halt, View};
use assize_court::tables::{CASES, MEMBERS, ROUNDS};
use assize_court::tally::Side;
use assize_protocol::CaseId;
use assize_store::StoreError;
use assize_wire::{Hash, PublicKey, Signed, Tag, Wire};

use crate::{Court, CourtError, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Court,
    Party(Side),
    /// A juror or an arbiter.
    Seat(PublicKey),
}

/// A document that a case names.
#[derive(Debug, Clone)]
pub struct Held {
    pub digest: Hash,
    pub author: Author,
    pub round: u8,
    /// For a juror's reasons, the salt of the opened ballot.
    pub salt: Option<Salt>,
    /// `None` if it was never uploaded, or is lost.
    pub document: Option<Document>,
}

fn case_with_rounds(view: &(impl View + ?Sized), id: CaseId) -> Result<(Case, Vec<Round>), Halt> {
    let case = CASES.get(view, id)?.ok_or(Refusal::UnknownCase)?;
    let rounds = (0..=case.round).map(|round| ROUNDS.load(view, (id, round))).collect::<Result<_, _>>()?;
    Ok((case, rounds))
}

fn named_documents(case: &Case, rounds: &[Round]) -> Vec<Held> {
    let named = |digest, author, round, salt| Held { digest, author, round, salt, document: None };
    let mut documents = vec![named(case.findings, Author::Court, 0, None)];
    documents.extend(
        case.documents.iter().map(|filed| named(filed.digest, Author::Party(filed.side), filed.round, None)),
    );
    for (number, round) in (0..).zip(rounds) {
        documents.extend(round.seats.iter().filter_map(|seat| {
            let salt = if let Some(Vote::Opened { salt, .. }) = seat.vote { Some(salt) } else { None };
            Some(named(seat.reasons?, Author::Seat(seat.key), number, salt))
        }));
    }
    documents
}

impl Court {
    /// The key that a read token speaks for.
    pub fn authenticate(&self, token: &[u8]) -> Result<PublicKey> {
        let token = Signed::<ReadToken>::decode(token).map_err(|_| CourtError::Unauthenticated)?;
        let ReadToken { network, expires_at } = *token.body();
        let is_live = (1..=ReadToken::MAX_LIFETIME).contains(&expires_at.saturating_sub(now()));
        if network == self.store.network() && is_live && token.is_valid() {
            Ok(token.signer())
        } else {
            Err(CourtError::Unauthenticated)
        }
    }

    /// The documents of a case, for a party, a seat, or a juror's current voting key.
    pub async fn evidence(&self, reader: PublicKey, id: CaseId) -> Result<Vec<Held>> {
        let read = |view: &_| {
            let (case, rounds) = case_with_rounds(view, id)?;
            let seats = || rounds.iter().flat_map(|round| &round.seats).map(|seat| seat.key);
            MEMBERS.preload(view, seats())?;
            let mut may_read = case.side_of(&reader).is_some();
            for seat in seats() {
                may_read |= seat == reader
                    || MEMBERS.get(view, seat)?.is_some_and(|member| member.voting_key == Some(reader));
            }
            Ok((case, rounds, may_read))
        };
        let (case, rounds, may_read) = self.store.read(read).await?;
        if !may_read {
            return Err(CourtError::Forbidden);
        }
        if case.is_erased() {
            return Err(CourtError::Erased);
        }
        // A panel gets the sealed bundle and nothing more: no seat's reasons while it may still vote.
        let is_deciding = rounds.iter().any(|round| round.verdict.is_none() && !round.seats.is_empty());
        let shows_reasons = |round: u8| {
            rounds[usize::from(round)].verdict.is_some() && (!is_deciding || case.side_of(&reader).is_some())
        };
        let mut documents = named_documents(&case, &rounds);
        documents.retain(|held| !matches!(held.author, Author::Seat(_)) || shows_reasons(held.round));
        for held in &mut documents {
            held.document = self.document(id, held.digest).await?;
        }
        Ok(documents)
    }

    pub(crate) async fn document(&self, case: CaseId, digest: Hash) -> Result<Option<Document>> {
        let Some(sealed) = self.store.document(case, digest).await? else { return Ok(None) };
        let wrong_secret = || {
            StoreError::Damaged(format!("a document of case {case} does not open under this node's secret"))
        };
        Ok(Some(Document::parse(&self.sealer.open(digest, &sealed).ok_or_else(wrong_secret)?)?))
    }

    /// Stores a document whose digest the case names. Anyone may send one: the digest vouches for it.
    pub async fn upload(&self, id: CaseId, bytes: &[u8]) -> Result<Hash> {
        Document::parse(bytes)?;
        let digest = Tag::Document.hash(bytes);
        let (case, rounds) = self.store.read(|view| case_with_rounds(view, id)).await?;
        if named_documents(&case, &rounds).iter().all(|named| named.digest != digest) {
            return Err(CourtError::WrongDocument);
        }
        if case.is_erased() {
            return Err(CourtError::Erased);
        }
        if self.store.document(id, digest).await?.is_some() {
            return Ok(digest);
        }
        // Under the head's lock, so that it cannot slip in behind the erasure; and in a task of its
        // own, so that a caller who hangs up cannot leave that lock held.
        let (sealed, mut appender) = (self.sealer.seal(digest, bytes), self.store.appender());
        let storing = tokio::spawn(async move {
            let mut batch = appender.begin().await?;
            if batch.read(|view| CASES.load(view, id)).await?.is_erased() {
                return Err(CourtError::Erased);
            }
            batch.put_document(id, digest, &sealed.bytes).await?;
            batch.commit().await?;
            Ok(digest)
        });
        storing.await.map_err(|_| CourtError::Unconfirmed)?
    }
}
