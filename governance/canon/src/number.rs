//! The number rule: whole, and within ±(2^53 − 1).

use crate::{ErrorKind, MAX_SAFE_INTEGER};

const MAX_SAFE_DIGITS: i64 = MAX_SAFE_INTEGER.ilog10() as i64 + 1;

/// Returns `integer` if it is in the safe range.
pub fn safe_integer(integer: i64) -> Result<i64, ErrorKind> {
    if integer.unsigned_abs() > MAX_SAFE_INTEGER {
        return Err(ErrorKind::UnsafeInteger);
    }
    Ok(integer)
}

/// Returns the safe integer that `float` equals. Negative zero is zero.
pub fn integer_from_f64(float: f64) -> Result<i64, ErrorKind> {
    if !float.is_finite() {
        return Err(ErrorKind::NotFinite);
    }
    if float.fract() != 0.0 {
        return Err(ErrorKind::Fraction);
    }
    // The cast saturates, so a huge float stays out of range.
    safe_integer(float as i64)
}

/// A number as written. Both slices hold only ASCII digits.
pub(crate) struct Decimal<'a> {
    pub negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i64,
}

impl Decimal<'_> {
    /// Converts from the digits, because `f64` would round a fraction such as `1.0000000000000000001` to an integer.
    pub fn to_integer(&self) -> Result<i64, ErrorKind> {
        let digits = || self.whole.iter().chain(self.fraction);
        let Some(leading_zeros) = digits().position(|&digit| digit != b'0') else {
            return Ok(0);
        };
        let trailing_zeros = digits().rev().take_while(|&&digit| digit == b'0').count();
        let significant = self.whole.len() + self.fraction.len() - leading_zeros - trailing_zeros;
        let scale = self.exponent.saturating_add(trailing_zeros as i64 - self.fraction.len() as i64);
        if scale < 0 {
            return Err(ErrorKind::Fraction);
        }
        if scale.saturating_add(significant as i64) > MAX_SAFE_DIGITS {
            return Err(ErrorKind::UnsafeInteger);
        }
        let mantissa = saturating_value(digits().skip(leading_zeros).take(significant));
        let magnitude = mantissa * 10_i64.pow(scale as u32);
        safe_integer(if self.negative { -magnitude } else { magnitude })
    }
}

/// Returns the value of ASCII `digits`, or `i64::MAX` if it is larger.
pub(crate) fn saturating_value<'a>(digits: impl IntoIterator<Item = &'a u8>) -> i64 {
    digits.into_iter().fold(0, |value: i64, digit| value.saturating_mul(10).saturating_add(i64::from(digit - b'0')))
}
