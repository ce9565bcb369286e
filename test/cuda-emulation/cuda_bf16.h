// The upper half of a float.
#pragma once

#include "device_functions.h"

struct __nv_bfloat16 {
  __nv_bfloat16() = default;

  // Rounds to nearest, ties to even. A NaN is set apart because the carry could turn it into a number.
  __nv_bfloat16(float value) {
    const unsigned bits = __float_as_uint(value);
    bits_ = static_cast<uint16_t>(isnan(value) ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }

  operator float() const { return __uint_as_float(static_cast<unsigned>(bits_) << 16); }

 private:
  uint16_t bits_;
};

struct alignas(4) __nv_bfloat162 {
  __nv_bfloat16 x, y;
};

inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
