//! Calls to a seller. Its endpoint is a stranger's URL, and must not lead into the buyer's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use assize_client::Failure;
use assize_wire::Wire;
use reqwest::StatusCode;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::peer::{Call, MAX_REPLY_BYTES, direct_client, read_body};
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_FAILURE_BYTES: usize = 4_096;

#[derive(Debug, thiserror::Error)]
#[error(
    "the seller's endpoint is not a public address; only a development network should set buy.allow_private_endpoints"
)]
struct NotPublic;

impl From<NotPublic> for Error {
    fn from(refusal: NotPublic) -> Self {
        Self::refused("private_endpoint", refusal)
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier NAT, protocol assignments, benchmarking, and multicast and above.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(is_special
        || address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 carries an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32)),
        // Teredo and other protocol assignments, documentation, and 6to4.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}

/// The addresses that are checked are the ones that are connected to, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

pub struct Endpoints {
    http: reqwest::Client,
    allows_private: bool,
}

impl Endpoints {
    pub fn new(allows_private: bool) -> Result<Self> {
        let builder = direct_client().timeout(TIMEOUT);
        let builder = if allows_private { builder } else { builder.dns_resolver(PublicOnly) };
        Ok(Self { http: builder.build().map_err(Error::settings)?, allows_private })
    }

    fn url(&self, endpoint: &str, path: &str) -> Result<Url> {
        let is_plain =
            |url: &Url| ["http", "https"].contains(&url.scheme()) && url.query().or(url.fragment()).is_none();
        let url = Url::parse(&format!("{}{path}", endpoint.trim_end_matches('/'))).ok().filter(is_plain);
        let url = url.ok_or_else(|| {
            Error::refused("bad_endpoint", "the seller's endpoint is not a plain http or https URL")
        })?;
        // An address in the URL never reaches the resolver.
        let is_allowed = match url.host() {
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            _ => true,
        };
        if is_allowed || self.allows_private { Ok(url) } else { Err(NotPublic.into()) }
    }

    /// A seller's own code comes back after `seller_`, so that it cannot pass for this daemon's.
    pub async fn call<C: Call>(&self, endpoint: &str, call: &C) -> Result<C::Reply> {
        let response = self.http.post(self.url(endpoint, C::PATH)?).body(call.encode()).send().await;
        let response = response.map_err(|error| {
            let mut causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            if causes.any(|cause| cause.is::<NotPublic>()) {
                NotPublic.into()
            } else {
                Error::unreachable("the seller", &error)
            }
        })?;
        let status = response.status();
        let junk = || {
            Error::later(
                "bad_reply",
                format_args!("the endpoint does not answer as a daemon does (HTTP {status})"),
            )
        };
        if status == StatusCode::OK {
            return C::Reply::decode(&read_body(response, "the seller", MAX_REPLY_BYTES).await?)
                .map_err(|_| junk());
        }
        let body = read_body(response, "the seller", MAX_FAILURE_BYTES).await.map_err(|_| junk())?;
        let Failure { code, message } = Failure::decode(&body).map_err(|_| junk())?;
        let code = format!("seller_{code}");
        Err(if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            Error::later(&code, message)
        } else {
            Error::refused(&code, message)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only URLs are judged here. Nothing is resolved or connected to.
    #[test]
    fn an_address_in_a_url_must_be_public_however_it_is_spelt() {
        let guard = Endpoints::new(false).unwrap();
        let code =
            |host| guard.url(&format!("http://{host}"), "/v1").err().map(|error| error.code().to_owned());
        let private = "127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
            224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [fe80::1] [fd00::1] [64:ff9b::a00:1] [2002:a00:1::] \
            name@127.0.0.1";
        for host in private.split_whitespace() {
            assert_eq!(code(host).as_deref(), Some("private_endpoint"), "{host}");
        }
        for host in ["11.0.0.1", "172.32.0.1:8080/agent/", "[2a00::1]", "[64:ff9b::b00:1]", "seller.example"]
        {
            assert_eq!(code(host), None, "{host}");
        }
        assert_eq!(code("seller.example/?path=").as_deref(), Some("bad_endpoint"));
        assert_eq!(guard.url("file:///tmp", "/v1").unwrap_err().code(), "bad_endpoint");
    }
}
