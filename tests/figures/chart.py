"""docs/figures.svg: our cycles, flash and stack, each divided by a peer's."""

from limbsmith.generator.explore.charts import chart
from limbsmith.generator.explore.style import INK, LOAD, MUTED, SPILL
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .peers import COUNTED, MATCHES, MEASURED, PARTS, PUBLISHED

WIN, LOSS = LOAD, SPILL
OPACITIES = {MEASURED: 1, COUNTED: 0.4, PUBLISHED: 0}
TICKS = {1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4"}


def _look(colour, source):
    return {"facecolor": (colour, OPACITIES[source]), "edgecolor": colour, "linewidth": 0.9}


def _label(match):
    return f"{PARTS[match.target]}, {match.function}, {match.library.split()[1]}: {match.peer}"


def _panel(axes, records, figure):
    ratios = []
    for place, match in enumerate(MATCHES):
        theirs, source = match.theirs(records, figure)
        if theirs:
            ratios.append(ratio := match.ours(records, figure) / theirs)
            axes.barh(place, ratio - 1, 0.62, left=1, **_look(LOSS if ratio > 1 else WIN, source))
            side = {"ha": "left", "xytext": (3, 0)} if ratio > 1 else {"ha": "right", "xytext": (-3, 0)}
            axes.annotate(f"{ratio:.2f}", (ratio, place), textcoords="offset points", va="center", size=8, **side)
    axes.set_xscale("log")
    axes.set_xticks([*TICKS], TICKS.values())
    axes.minorticks_off()
    reach = 2.2 * max(4, *ratios, *(1 / each for each in ratios))
    axes.set(title=figure.title(), xlim=(1 / reach, reach), ylim=(len(MATCHES) - 0.4, -0.6))
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0, labelcolor=INK)


@chart
def against_peers(records):
    picture = Figure(figsize=(10.5, 1.5 + 0.25 * len(MATCHES)))
    panels = picture.subplots(1, 3, sharey=True)
    picture.subplots_adjust(left=0.32, right=0.99, top=0.88, bottom=0.11, wspace=0.06)
    for axes, figure in zip(panels, ("cycles", "flash", "stack")):
        _panel(axes, records, figure)
    panels[0].set_yticks(range(len(MATCHES)), map(_label, MATCHES))
    picture.suptitle("limbsmith divided by the peer. Our cycles are modelled or simulated", size=11)
    keys = [
        Patch(label=label, **_look(colour, MEASURED))
        for label, colour in (("we take less", WIN), ("we take more", LOSS))
    ]
    keys += [Patch(label=f"peer {source}", **_look(MUTED, source)) for source in OPACITIES]
    picture.legend(handles=keys, loc="lower center", ncols=len(keys))
    return picture
