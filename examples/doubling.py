"""Point doubling on NIST P-256, from a Python function to proved Cortex-M4 assembly.

python examples/doubling.py out
"""

import argparse

from limbsmith.generator import FieldElement, Options, RequestError, formula


def double(x: FieldElement, y: FieldElement, z: FieldElement) -> tuple[FieldElement, ...]:
    """Jacobian coordinates on a curve with a = -3: Bernstein's dbl-2001-b."""
    delta = (z**2).named("delta")
    gamma = (y**2).named("gamma")
    z3 = ((y + z) ** 2 - gamma - delta).named("z3")
    alpha = (3 * ((x - delta) * (x + delta))).named("alpha")
    beta4 = (4 * (x * gamma)).named("beta4")
    x3 = (alpha**2 - beta4 - beta4).named("x3")
    y3 = (alpha * (beta4 - x3) - 8 * gamma**2).named("y3")
    return x3, y3, z3


def slope(x: FieldElement, y: FieldElement) -> FieldElement:
    """The affine tangent's slope, with a mistake: a formula cannot divide."""
    return (3 * x**2 - 3) / (2 * y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a proved P-256 point doubling for Cortex-M4.")
    parser.add_argument("folder")
    parser.add_argument("--optimize", default="balanced", help="balanced or speed")
    parser.add_argument("--effort", type=float, default=0.2, help="how long to search")
    arguments = parser.parse_args()
    try:
        output = formula("cortex-m4", "p256", double, Options(optimize=arguments.optimize, effort=arguments.effort))
        (verdict,) = output.write(arguments.folder)
    except RequestError as error:
        parser.exit(2, f"error: {error}\n")
    (function,) = output.manifest.functions
    print(f"{function.symbol}: {verdict.status}, {function.cycles:,} cycles (modelled), {function.bytes:,} bytes")

    print("\nThis is what a mistake looks like:")
    try:
        formula("cortex-m4", "p256", slope)
    except RequestError as error:
        print(error)
