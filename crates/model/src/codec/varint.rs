//! LEB128. Signed numbers are zigzagged, so that small negative ones are short too.

use super::Damaged;

#[inline]
pub fn each_byte(mut number: u64, mut put: impl FnMut(u8)) {
    while number >= 0x80 {
        put(number as u8 | 0x80);
        number >>= 7;
    }
    put(number as u8);
}

#[inline]
pub fn put(stream: &mut Vec<u8>, number: u64) {
    each_byte(number, |byte| stream.push(byte));
}

#[inline]
pub fn take(stream: &mut &[u8]) -> Result<u64, Damaged> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *stream.split_off_first().ok_or(Damaged)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Damaged)
}

#[inline]
pub fn put_signed(stream: &mut Vec<u8>, number: i64) {
    put(stream, zigzag(number));
}

#[inline]
pub fn take_signed(stream: &mut &[u8]) -> Result<i64, Damaged> {
    take(stream).map(unzigzag)
}

#[inline]
pub fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)).cast_unsigned()
}

#[inline]
pub fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}
