"""Derives the constants and minimax polynomials in coefficients.rs.

    python3 src/math/coefficients.py > src/math/coefficients.rs

Each polynomial has the fewest terms that keep its weighted error within a tolerance. Needs mpmath.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, groupby

import mpmath as mp  # type: ignore[import-untyped]
from mpmath import mpf

mp.mp.prec = 200
Curve = Callable[[mpf], mpf]
# A point, the value that the polynomial should have there, and the weight of an error there.
Sample = tuple[mpf, mpf, mpf]
GRID = 400
# The leading terms are rounded one at a time, so that the later ones make up for it.
ROUNDED_IN_TURN = 4


@dataclass
class Fit:
    name: str
    low: float
    high: float
    target: Curve
    weight: Curve
    # In units of the format's largest relative rounding error.
    tolerance: float = 0.2


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def horner(terms: list[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for term in reversed(terms):
        total = total * x + term
    return total


def errors_at(terms: list[mpf], samples: list[Sample]) -> list[mpf]:
    return [(horner(terms, x) - y) * weight for x, y, weight in samples]


def remez(samples: list[Sample], size: int) -> list[mpf]:
    """The polynomial of `size` terms whose largest weighted error on the samples is least."""
    nodes = [(2 * i + 1) * len(samples) // (2 * size + 2) for i in range(size + 1)]
    for _ in range(30):
        chosen = [samples[node] for node in nodes]
        rows = [
            [x**power for power in range(size)] + [(-1) ** i / weight]
            for i, (x, _, weight) in enumerate(chosen)
        ]
        *terms, level = mp.lu_solve(rows, [y for _, y, _ in chosen])
        errors = errors_at(terms, samples)
        sizes = [abs(error) for error in errors]
        if max(sizes) < abs(level) * 1.01:
            break
        high = [i for i in range(len(samples)) if sizes[i] > abs(level) * 0.999]
        runs = groupby(high, [error > 0 for error in errors].__getitem__)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > size + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)
    return list(terms)


def representable(samples: list[Sample], terms: list[mpf], bits: int) -> list[mpf]:
    """Rounds the terms to the format, and refits the others after each leading one."""
    fixed: list[mpf] = []
    while len(fixed) < ROUNDED_IN_TURN and len(terms) > 1:
        fixed.append(rounded(terms[0], bits))
        samples = [(x, (y - fixed[-1]) / x, weight * abs(x)) for x, y, weight in samples]
        terms = remez(samples, len(terms) - 1)
    return fixed + [rounded(term, bits) for term in terms]


def polynomial(fit: Fit, bits: int) -> tuple[list[mpf], mpf]:
    angles = [mp.pi * (i + 0.5) / GRID for i in range(GRID)]
    points = [fit.low + (fit.high - fit.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    samples = [(x, fit.target(x), abs(fit.weight(x)) * 2**bits) for x in points]
    candidates = (remez(samples, size) for size in count(2))
    terms = next(t for t in candidates if max(map(abs, errors_at(t, samples))) < fit.tolerance)
    terms = representable(samples, terms, bits)
    return terms, max(map(abs, errors_at(terms, samples)))


def odd(name: str, function: Curve, limit: float, tolerance: float = 0.2) -> Fit:
    """function(x) = x + x^3 P(x^2), for the least relative error."""
    return Fit(
        name,
        0,
        limit**2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z**1.5 / function(mp.sqrt(z)),
        tolerance,
    )


def near_identity(name: str, function: Curve, low: float, high: float) -> Fit:
    """function(x) = x + x^2 P(x), for the least relative error."""
    return Fit(name, low, high, lambda x: (function(x) - x) / x**2, lambda x: x**2 / function(x))


def fits(bits: int) -> list[Fit]:
    single = bits == 24
    # pow multiplies the logarithm's relative error by up to the logarithm of the largest float.
    magnified = 89 if single else 710
    return [
        near_identity("exp", mp.expm1, -0.347, 0.347),
        near_identity("log", mp.log1p, -0.293, 0.4143),
        Fit(
            "extended_log",
            0,
            0.1716**2,
            lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
            lambda z: z**2 / 2 * magnified,
        ),
        Fit(
            "inverse_cbrt",
            -0.293,
            0.4143,
            lambda f: 1 / mp.cbrt(1 + f),
            lambda f: mp.cbrt(1 + f),
            2.0 ** (bits - 16),
        ),
        odd("sin", mp.sin, 0.79),
        Fit(
            "cos",
            0,
            0.79**2,
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
        ),
        odd("asin", mp.asin, 0.5),
        odd("atan", mp.atan, 1),
        odd("sinh", mp.sinh, 1),
        odd("tanh", mp.tanh, 1.0625, 0.3),
        Fit("tanh_tail", 0, 0.1195, lambda e: -2 / (1 + e), lambda e: e),
        Fit(
            "erf",
            0,
            1,
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        ),
        Fit(
            "erf_tail",
            0,
            3 if single else 5,
            lambda t: mp.log(mp.erfc(1 + t), 2),
            lambda t: mp.erfc(1 + t) * mp.ln2 + mpf(2) ** (2 - bits),
        ),
    ]


def parts(value: mpf, number: int, bits: int) -> list[mpf]:
    """Floats of decreasing magnitude whose sum is nearest to the value."""
    found: list[mpf] = []
    for _ in range(number):
        found.append(rounded(value - sum(found), bits))
    return found


def print_rows(items: list[str], indent: int) -> None:
    margin = " " * indent
    text = ", ".join(items) + ","
    print(textwrap.fill(text, 100, initial_indent=margin, subsequent_indent=margin))


def print_table(name: str, bits: int) -> None:
    print(f"\npub(super) const {name}: Format = Format {{")
    print(f"    mantissa_bits: {bits - 1},\n    bias: {127 if bits == 24 else 1023},")
    for field, value, number in [
        ("ln_2", +mp.ln2, 2),
        ("log2_e", 1 / mp.ln2, 2),
        ("two_thirds", mpf(2) / 3, 2),
        ("half_pi", mp.pi / 2, 3),
    ]:
        print(f"    {field}: {[float(part) for part in parts(value, number, bits)]},")
    for fit in fits(bits):
        terms, error = polynomial(fit, bits)
        print(f"    // Off by at most {float(error):.2g} * 2^-{bits}.\n    {fit.name}: &[")
        print_rows([f"{float(term):.8e}" if bits == 24 else repr(float(term)) for term in terms], 8)
        print("    ],")
    print("};")


def main() -> None:
    print("//! Written by `coefficients.py`: change that, and run it again.\n")
    print("#![allow(clippy::approx_constant)]\n\nuse super::format::Format;")
    print_table("SINGLE", 24)
    print_table("DOUBLE", 53)
    words = 20
    with mp.workprec(64 * words + 64):
        digits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    print("\n/// 2/π in base 2^64, starting with its whole part.")
    print(f"pub(super) const TWO_OVER_PI: [u64; {words}] = [")
    print_rows([f"{digits >> 64 * i & (2**64 - 1):#018x}" for i in reversed(range(words))], 4)
    print("];")


if __name__ == "__main__":
    main()
