//! Tells the internet's addresses from those of this machine and its networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether `address` is one that anyone on the internet could reach.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        // "This network", and multicast and reserved addresses.
        [0 | 224.., ..]
        // Carriers' shared addresses, which some clouds and VPNs use inside.
        | [100, 64..=127, ..]
        // Protocol assignments, and benchmarks.
        | [192, 0, 0, _] | [198, 18 | 19, ..]
        // Azure's services for a virtual machine.
        | [168, 63, 129, 16]
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 leads to the IPv4 address in the last bytes.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        // Teredo and 6to4 can wrap any IPv4 address, and the other range is for documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// The addresses of this machine's interfaces, which may be public ones.
pub(super) fn own() -> Vec<IpAddr> {
    let addresses =
        nix::ifaddrs::getifaddrs().into_iter().flatten().filter_map(|interface| interface.address);
    addresses
        .filter_map(|address| {
            let v4 = address.as_sockaddr_in().map(|address| address.ip().into());
            v4.or(address.as_sockaddr_in6().map(|address| address.ip().into()))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internets_addresses_are_public() {
        let private = "0.0.0.0 127.0.0.1 127.8.8.8 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 \
            198.18.0.1 192.0.0.8 224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1 \
            fd00::1 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1";
        let public =
            "1.2.3.4 172.32.0.1 100.128.0.1 223.1.1.1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4 2600::1 2001:4000::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn this_machines_addresses_are_listed() {
        assert!(own().contains(&Ipv4Addr::LOCALHOST.into()));
    }
}
