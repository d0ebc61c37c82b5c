//! Which addresses a centre's admin may have the server fetch.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

/// Whether anyone on the internet could reach the address.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            // These are "this network", carriers' NAT, the IETF's own, benchmarks, and multicast with all above it.
            let is_special = matches!(
                address.octets(),
                [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..]
            );
            !(is_special
                || address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || address.is_documentation())
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 leads to the IPv4 address at its end.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            // Teredo and 6to4 tunnel to any IPv4 address, and the rest of these are reserved.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// Whether the URL means the machine that it is used on.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        _ => address_in(url).is_some_and(|address| address.to_canonical().is_loopback()),
    }
}

/// Returns the URL's IP address, or `None` if its host is a name.
pub fn address_in(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

/// Whether the URL is private, as far as that can be told without looking a name up.
pub(super) fn is_plainly_private(url: &Url) -> bool {
    is_loopback(url) || address_in(url).is_some_and(|address| !is_public(address))
}
