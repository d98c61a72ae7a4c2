//! The buyer's side of a TRACE gate: its token for the seller, and the proof that it holds it.

use std::path::PathBuf;

use assize_exhibits::trace::Binding;
use assize_files::{hex_32, read_text, read_token};
use assize_protocol::purchase::Offer;
use assize_trace::{Challenge, SigningKey};
use assize_wire::{Bytes, Hash};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Buyer, endpoint_of};
use crate::peer::{AskChallenge, Presentation};
use crate::settings::{HolderSettings, in_file};
use crate::{Error, Result};

pub struct Holder {
    key: SigningKey,
    token_folder: PathBuf,
}

impl Holder {
    pub fn new(HolderSettings { key_file, token_folder }: HolderSettings) -> Result<Self> {
        let text = read_text(&key_file).map_err(Error::unreadable)?;
        let secret = hex_32(&text).map_err(|error| in_file(&key_file, error))?;
        Ok(Self { key: SigningKey::from_bytes(&secret), token_folder })
    }

    /// Read at each use, since a token lives for minutes.
    fn token_for(&self, offer: &Offer) -> Result<Bytes> {
        let path = self.token_folder.join(format!("{}.token", offer.handshake.agent()));
        let token = read_token(&path)
            .map_err(Error::unreadable)
            .and_then(|text| BASE64_STANDARD.decode(text).map_err(|error| in_file(&path, error)));
        token.map(Bytes).map_err(|error| Error::refused("no_token", error.failure.message))
    }
}

impl Buyer {
    /// Gets a challenge from the seller's gate, and answers it.
    pub(super) async fn present(&self, offer: &Offer, content: Hash) -> Result<Presentation> {
        let unset =
            || Error::refused("no_token", "the seller demands a TRACE token, and buy.trace is not set");
        let holder = self.holder.as_ref().ok_or_else(unset)?;
        let ask = AskChallenge { offer: offer.clone(), content, token: holder.token_for(offer)? };
        let reply = self.endpoints.call(endpoint_of(&offer.handshake.registration.entry)?, &ask).await?;
        // Otherwise a seller could have this key sign a challenge that it got from another gate.
        let is_ours = |challenge: &Challenge| Binding::new(offer, content).is_in(challenge);
        let challenge = serde_json::from_slice(&reply).ok().filter(is_ours);
        let challenge = challenge.ok_or_else(|| {
            Error::refused("bad_challenge", "the gate's challenge is not for this purchase")
        })?;
        let proof = assize_trace::prove(&ask.token, &challenge, &holder.key);
        let proof = proof.map_err(|refusal| Error::refused(refusal.code(), &refusal))?;
        Ok(Presentation { token: ask.token, nonce: challenge.nonce.as_str().into(), proof: Bytes(proof) })
    }
}
