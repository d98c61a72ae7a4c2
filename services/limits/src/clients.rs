//! Telling clients apart, by their own address or by the one that a proxy passes on.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use actix_web::http::header::{HeaderMap, X_FORWARDED_FOR};
use ipnet::IpNet;
use serde::Deserialize;

use crate::Allowance;

/// The addresses whose `X-Forwarded-For` is believed.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Proxies(Vec<IpNet>);

impl Default for Proxies {
    /// Loopback and the private ranges. An unlisted proxy would make one client of everybody behind it.
    fn default() -> Self {
        let ranges = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"];
        Self(ranges.map(|range| range.parse().expect("these are ranges")).to_vec())
    }
}

impl TryFrom<Vec<String>> for Proxies {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let parse = |text: &String| {
            let range = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
            range.map_err(|_| format!("{text:?} is neither an address nor a range such as 10.0.0.0/8"))
        };
        texts.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl Proxies {
    pub(crate) fn include(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }

    /// Each proxy appends its peer, so whatever stands before the last stranger is that stranger's own word.
    pub(crate) fn client_named_in(&self, headers: &HeaderMap) -> Option<IpAddr> {
        let lines = headers.get_all(X_FORWARDED_FOR).rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map_while(|hop| {
            let hop = str::from_utf8(hop).ok()?.trim();
            hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|socket| socket.ip())).ok()
        });
        hops.reduce(|nearer, farther| if self.include(nearer) { farther } else { nearer })
    }
}

#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<IpAddr, Arc<Allowance>>>);

impl Clients {
    pub(crate) fn at(&self, address: IpAddr) -> Arc<Allowance> {
        // One subscriber commonly holds a whole /64.
        let key = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut known = self.0.lock().expect("no holder panics");
        if known.len() == known.capacity() {
            // A client that holds nothing and owes nothing is no different from a new one.
            known.retain(|_, allowance| Arc::strong_count(allowance) > 1 || !allowance.charge(0).is_zero());
            let kept = known.len();
            known.reserve(kept);
        }
        known.entry(key).or_default().clone()
    }
}
