//! Versions of the pool, and the list of rounds that still wait to draw from one.

use std::collections::BTreeSet;

use assize_protocol::Amount;
use assize_wire::{Hash, PublicKey, Tag, Text};

use super::{Draft, Step};
use crate::case::DrawInputs;
use crate::draw::Candidate;
use crate::parameters::Parameters;
use crate::records::{Account, Member, MemberKind, MemberStatus, Neighbours};
use crate::state::Halt;
use crate::tables::{MEMBERS, POOL_PAGES, POOLS, UNDRAWN};

/// A change to one member stores one page and the list of pages anew, not the whole pool.
const MEMBERS_PER_PAGE: u32 = 64;

fn is_eligible(candidate: &Candidate, parameters: &Parameters, excluded: &[Text]) -> bool {
    candidate.stake >= parameters.minimum_stake && !excluded.contains(&candidate.operator)
}

impl Draft<'_> {
    pub(super) fn save_pool(&mut self, pages: &Vec<Hash>) {
        self.globals.pool = Tag::Pool.hash_of(pages);
        self.put(POOLS, self.globals.pool, pages);
    }

    /// Makes a version of the pool that shows `member` as it is now.
    pub(super) fn refresh_pool(&mut self, key: PublicKey, member: &Member) -> Step {
        let mut pages = POOLS.load(self, self.globals.pool)?;
        let number = (member.slot / MEMBERS_PER_PAGE) as usize;
        let mut page =
            pages.get(number).map(|digest| POOL_PAGES.load(self, *digest)).transpose()?.unwrap_or_default();
        page.retain(|candidate| candidate.member != key);
        let stake = self.balance(Account::Stake(key))?;
        if member.status == MemberStatus::Active
            && member.kind != MemberKind::MobileAttestor
            && stake > Amount::ZERO
        {
            page.push(Candidate { member: key, operator: member.operator.clone(), stake });
            page.sort_by_key(|candidate| candidate.member);
        }
        let digest = Tag::PoolPage.hash_of(&page);
        match pages.get_mut(number) {
            Some(old) if *old == digest => return Ok(()),
            Some(old) => *old = digest,
            // Slots are given out in order, so a missing page is the next one.
            None => pages.push(digest),
        }
        self.put(POOL_PAGES, digest, &page);
        self.save_pool(&pages);
        Ok(())
    }

    /// The operators of those `keys` that are members.
    pub(super) fn operators_of<'k>(
        &self,
        keys: impl Iterator<Item = &'k PublicKey> + Clone,
    ) -> Result<Vec<Text>, Halt> {
        MEMBERS.preload(self, keys.clone().copied())?;
        keys.filter_map(|key| MEMBERS.get(self, *key).transpose())
            .map(|member| Ok(member?.operator))
            .collect()
    }

    /// Whether today's pool has `operators` distinct operators who could sit.
    pub(super) fn pool_has(
        &self,
        operators: usize,
        parameters: &Parameters,
        excluded: &[Text],
    ) -> Result<bool, Halt> {
        let mut found = BTreeSet::new();
        for digest in POOLS.load(self, self.globals.pool)? {
            let eligible = POOL_PAGES
                .load(self, digest)?
                .into_iter()
                .filter(|candidate| is_eligible(candidate, parameters, excluded));
            found.extend(eligible.map(|candidate| candidate.operator));
            if found.len() >= operators {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn candidates(
        &self,
        draw: &DrawInputs,
        parameters: &Parameters,
    ) -> Result<Vec<Candidate>, Halt> {
        let pages = POOLS.load(self, draw.pool)?;
        POOL_PAGES.preload(self, pages.iter().copied())?;
        let mut candidates = Vec::new();
        for digest in pages {
            candidates.extend(POOL_PAGES.load(self, digest)?);
        }
        candidates.retain(|candidate| is_eligible(candidate, parameters, &draw.excluded_operators));
        Ok(candidates)
    }

    pub(super) fn take_ticket(&mut self) -> Result<u64, Halt> {
        let ticket = self.globals.next_ticket;
        self.globals.next_ticket += 1;
        let older = self.globals.newest_undrawn;
        self.put(UNDRAWN, ticket, &Neighbours { older, newer: None });
        self.link(older, Some(ticket))?;
        self.globals.newest_undrawn = Some(ticket);
        Ok(ticket)
    }

    pub(super) fn return_ticket(&mut self, ticket: u64) -> Step {
        let Neighbours { older, newer } = UNDRAWN.load(self, ticket)?;
        self.delete(UNDRAWN, ticket);
        self.link(older, newer)
    }

    fn link(&mut self, older: Option<u64>, newer: Option<u64>) -> Step {
        match older {
            Some(ticket) => self.put(UNDRAWN, ticket, &Neighbours { newer, ..UNDRAWN.load(self, ticket)? }),
            None => self.globals.oldest_undrawn = newer,
        }
        match newer {
            Some(ticket) => self.put(UNDRAWN, ticket, &Neighbours { older, ..UNDRAWN.load(self, ticket)? }),
            None => self.globals.newest_undrawn = older,
        }
        Ok(())
    }
}
