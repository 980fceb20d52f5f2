#!/usr/bin/env python3
"""Prints the constants of src/math/exp-constants.h, with each polynomial's error. Needs mpmath."""

import mpmath as mp

mp.mp.prec = 200

# (significand bits, log2 of the table's size, degree)
POLYNOMIALS = [(24, 0, 6), (24, 3, 3), (24, 4, 3), (53, 0, 11), (53, 3, 7)]
# The largest |x| that reaches the f32 range reduction and matters, and the largest table.
F32_RANGE = 300
F32_TABLE_SIZE = 16


def rounded(x: mp.mpf, bits: int) -> mp.mpf:
    with mp.workprec(bits):
        return +x


def fit(limit: mp.mpf, degree: int) -> tuple[list[mp.mpf], mp.mpf]:
    """Fits exp(r) = 1 + c1 r + ... on [-limit, limit] for least relative error, by reweighted least squares."""
    points = [limit * mp.cospi((i + mp.mpf(0.5)) / 64) for i in range(64)]
    rows = [[r**k / mp.exp(r) for k in range(1, degree + 1)] for r in points]
    targets = [mp.expm1(r) / mp.exp(r) for r in points]
    weights = [mp.mpf(1)] * len(points)
    for _ in range(30):
        scaled = mp.diag([mp.sqrt(w) for w in weights])
        coefficients = mp.lu_solve(scaled * mp.matrix(rows), scaled * mp.matrix(targets))
        errors = [abs(e) for e in mp.matrix(rows) * coefficients - mp.matrix(targets)]
        weights = [w * e / max(errors) for w, e in zip(weights, errors, strict=True)]
    return list(coefficients), max(errors)


def scaled_reduction() -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    """Finds floats a and b with b / a closest to ln 2, and b so short that b n is exact for every n in range."""
    largest = int(2**24 / (F32_RANGE / mp.ln2 * F32_TABLE_SIZE))
    pairs = [(rounded(k / mp.ln2, 24) / 2048, mp.mpf(k) / 2048) for k in range(largest // 2, largest)]
    return min((abs(b / a / mp.ln2 - 1), a, b) for a, b in pairs)


def main() -> None:
    for bits, table_bits, degree in POLYNOMIALS:
        coefficients, error = fit(mp.ln2 / 2 ** (table_bits + 1) * 1.001, degree)
        print(f"{bits} bits, table of {2**table_bits}: error {float(error * 2**bits):.3f} / 2^{bits}")
        print("  " + ", ".join(float(c).hex() for c in coefficients))
    error, a, b = scaled_reduction()
    print(f"a = {float(a).hex()}, b = {float(b).hex()}: relative error {float(error):.1e}")
    for bits, high_bits in (24, 12), (53, 36):
        high = rounded(mp.ln2, high_bits)
        print(f"ln 2 = {float(high).hex()} + {float(rounded(mp.ln2 - high, bits)).hex()}")
    print("2^(j/16): " + ", ".join(float(2 ** (mp.mpf(j) / 16)).hex() for j in range(16)))


if __name__ == "__main__":
    main()
