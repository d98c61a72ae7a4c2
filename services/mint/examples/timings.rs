//! Times each step of a credential's life, over several keys.

use std::{error::Error, time::Instant};

use assize_credential::{Blinding, MintSecret, Payload};
use assize_wire::{Hash, PublicKey};

const KEYS: usize = 9;

fn main() -> Result<(), Box<dyn Error>> {
    let payload = Payload { agent_vk: PublicKey([1; 32]), epoch: 0, nonce: Hash::ZERO };
    let pems = time("generate", |_| assize_mint::server::generate_key().map(|key| key.to_pem()))?;
    let keys = time("load", |n| MintSecret::from_pem(&pems[n]))?;
    let blindings = time("blind", |n| Blinding::new(keys[n].public(), payload, &[2; 32]))?;
    let signatures = time("sign", |n| keys[n].sign(&blindings[n].blinded_message(), [3; 32]))?;
    let credentials = time("finalize", |n| blindings[n].finalize(&signatures[n]))?;
    time("redeem", |n| credentials[n].verify(keys[n].public()))?;
    Ok(())
}

fn time<T, E>(name: &str, step: impl Fn(usize) -> Result<T, E>) -> Result<Vec<T>, E> {
    let timed = (0..KEYS).map(|n| {
        let started = Instant::now();
        Ok((step(n)?, started.elapsed()))
    });
    let (results, mut times): (Vec<_>, Vec<_>) = timed.collect::<Result<_, E>>()?;
    times.sort();
    println!("{name:8}  median {:.1?}, from {:.1?} to {:.1?}", times[KEYS / 2], times[0], times[KEYS - 1]);
    Ok(results)
}
