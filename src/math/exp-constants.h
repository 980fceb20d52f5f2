// The constants of exp, as scripts/fit-exp.py prints them.
#pragma once

#include "src/simd/vector.h"

namespace smx {
namespace {

constexpr double kLn2 = 0x1.62e42fefa39efp-1;
constexpr double kLog2E = 0x1.71547652b82fep+0;

template <class T>
struct Format;
template <>
struct Format<float> {
  static constexpr int kFractionBits = 23, kBias = 127;
  // ln 2 in two parts, the first so short that its multiples are exact.
  static constexpr float kLn2High = 0x1.62ep-1F, kLn2Low = 0x1.0bfbe8p-15F;
};
template <>
struct Format<double> {
  static constexpr int kFractionBits = 52, kBias = 1023;
  static constexpr double kLn2High = 0x1.62e42fefap-1, kLn2Low = 0x1.cf79abc9e3b3ap-40;
};

// A float, and ln 2 times it to 35 bits, which happens to have only ten. Reducing x * kStretch takes one step less.
constexpr float kStretch = 0x1.f9aa24p-1F;
constexpr float kStretchedLn2 = 0x1.5e8p-1F;

// 2^(j/16).
constexpr double kPowersOfTwo[16] = {
    0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};

// exp(r) = 1 + r (c[0] + c[1] r + ...) for |r| <= ln 2 / 2^(kTableBits + 1). Each is within 0.05 ULP, but for the
// table of 8 floats, which is within 0.43.
template <class T, int kTableBits>
struct ExpPolynomial;
template <>
struct ExpPolynomial<float, 0> {
  static constexpr double c[] = {0x1.0000008b0ae83p+0, 0x1.fffffc1a23819p-2, 0x1.555418149baaep-3,
                                 0x1.55582280eecd0p-5, 0x1.126832a080618p-7, 0x1.6ae88af1f19c0p-10};
};
template <>
struct ExpPolynomial<float, 3> {
  static constexpr double c[] = {0x1.000000d1afa42p+0, 0x1.000881fb044b1p-1, 0x1.5548e3b3f2b64p-3};
};
template <>
struct ExpPolynomial<float, 4> {
  static constexpr double c[] = {0x1.0000000d1ba71p+0, 0x1.00022085033c8p-1, 0x1.555238bdfd71bp-3};
};
template <>
struct ExpPolynomial<double, 0> {
  static constexpr double c[] = {0x1.0000000000000p+0,  0x1.000000000000bp-1,  0x1.55555555554b0p-3,
                                 0x1.55555555500b1p-5,  0x1.111111112ff70p-7,  0x1.6c16c1858c479p-10,
                                 0x1.a01a0110225c0p-13, 0x1.a01996d681ec7p-16, 0x1.71df4b46d5eb9p-19,
                                 0x1.28b012a56c83cp-22, 0x1.ad573073bfbd9p-26};
};
template <>
struct ExpPolynomial<double, 3> {
  static constexpr double c[] = {0x1.0000000000000p+0, 0x1.0000000000111p-1, 0x1.5555555554d52p-3,
                                 0x1.55555547e9c83p-5, 0x1.111111304a702p-7, 0x1.6c1cc466bcc03p-10,
                                 0x1.a013fc0272ba7p-13};
};

}  // namespace
}  // namespace smx
