"""A schedule of your own: limbsmith kernel ... --schedule examples/zigzag.py:zigzag:w=4"""


def zigzag(site, w=4):
    """Hold w words of a while b streams past, and cross each strip back and forth."""
    strip = site.i // w
    across = site.i if site.j % 2 == 0 else -site.i
    return strip, site.j, across
