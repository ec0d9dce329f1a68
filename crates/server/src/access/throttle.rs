//! Limits how fast passwords can be guessed, at all nodes together.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_model::Timestamp;
use wakeline_store::Kind;
use xxhash_rust::xxh3::xxh3_64;

pub(super) const THROTTLE: Kind = "sign_in_throttle";
/// Past this, strangers wait, and not the database.
const MAX_TALLIES: usize = 10_000;

/// Names count whether or not they exist. One address is stopped long before it can lock an account for others.
#[derive(Clone, Copy, strum::Display)]
enum Guesser {
    #[strum(to_string = "{0} {1}")]
    NameFrom(u64, IpAddr),
    #[strum(to_string = "{0}")]
    Name(u64),
    #[strum(to_string = "{0}")]
    From(IpAddr),
}

impl Guesser {
    fn all(name: &str, address: IpAddr) -> [Self; 3] {
        // One IPv6 subscriber has a whole /64.
        let address = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        // It may be a password that was typed in the wrong box, so too little is stored to confirm a guess at it.
        let name = xxh3_64(name.as_bytes()) >> 44;
        [Self::NameFrom(name, address), Self::Name(name), Self::From(address)]
    }

    /// How many tries it has at once, and how long each takes to come back.
    fn allowance(&self) -> (u32, Duration) {
        match self {
            Self::NameFrom(..) => (5, Duration::from_secs(60)),
            Self::Name(_) => (30, Duration::from_secs(20)),
            Self::From(_) => (30, Duration::from_secs(5)),
        }
    }
}

/// When each guesser will have all its tries back.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Throttle(BTreeMap<String, Timestamp>);

impl Throttle {
    /// Takes a try, or says how long to wait for one. It is taken first, so that parallel guesses count too.
    pub(super) fn take(&mut self, name: &str, address: IpAddr, now: Timestamp) -> Result<(), Duration> {
        self.0.retain(|_, restored| *restored > now);
        if self.0.len() >= MAX_TALLIES {
            return Err(Duration::from_secs(60));
        }
        let guessers = Guesser::all(name, address);
        let next_tries = guessers.iter().filter_map(|guesser| {
            let (tries, each) = guesser.allowance();
            Some(*self.0.get(&guesser.to_string())? - each * (tries - 1))
        });
        if let Some(next_try) = next_tries.max().filter(|next_try| *next_try > now) {
            return Err(Duration::from_secs((next_try.millis_since(now) / 1000.0).ceil() as u64));
        }
        for guesser in guessers {
            let each = guesser.allowance().1;
            let restored = self.0.entry(guesser.to_string()).or_insert(now);
            *restored = *restored + each;
        }
        Ok(())
    }

    /// The password was right.
    pub(super) fn give_back(&mut self, name: &str, address: IpAddr) {
        for guesser in Guesser::all(name, address) {
            if let Some(restored) = self.0.get_mut(&guesser.to_string()) {
                *restored = *restored - guesser.allowance().1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use wakeline_model::testing::at_ms;

    use super::*;

    fn address(last: u8) -> IpAddr {
        [192, 0, 2, last].into()
    }

    #[test]
    fn five_wrong_tries_stop_one_address_for_a_minute_and_no_other() {
        let mut throttle = Throttle::default();
        (0..5).for_each(|_| throttle.take("admin", address(1), at_ms(0)).unwrap());
        assert_eq!(throttle.take("admin", address(1), at_ms(0)), Err(Duration::from_secs(60)));
        assert_eq!(throttle.take("admin", address(2), at_ms(0)), Ok(()));
        assert_eq!(throttle.take("admin", address(1), at_ms(60_000)), Ok(()));
    }

    #[test]
    fn many_addresses_share_one_names_tries_and_many_names_one_addresss() {
        let (mut one_name, mut one_address) = (Throttle::default(), Throttle::default());
        assert_eq!((0..99).filter(|&n| one_name.take("admin", address(n), at_ms(0)).is_ok()).count(), 30);
        assert_eq!((0..99).filter(|n| one_address.take(&n.to_string(), address(1), at_ms(0)).is_ok()).count(), 30);
    }

    #[test]
    fn right_passwords_use_up_nothing() {
        let mut throttle = Throttle::default();
        for _ in 0..99 {
            assert_eq!(throttle.take("admin", address(1), at_ms(0)), Ok(()));
            throttle.give_back("admin", address(1));
        }
    }
}
