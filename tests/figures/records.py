"""docs/figures.json: the figures of each row of the benchmark, by its title."""

import json

from support import ROOT

PATH = ROOT / "docs" / "figures.json"
FORMAT = 1


def read():
    stored = json.loads(PATH.read_text())
    assert stored["format"] == FORMAT, f"{PATH} has format {stored['format']}, and this benchmark reads {FORMAT}"
    return stored["rows"]


def write(records):
    """A line for each row, so that runs of different rows merge."""
    lines = ",\n".join(f"{json.dumps(title)}: {json.dumps(records[title])}" for title in sorted(records))
    PATH.write_text(f'{{"format": {FORMAT}, "rows": {{\n{lines}\n}}}}\n')


def updated(old, new):
    """The new figures of a row. Seconds vary from run to run, so the old ones stay unless they are far off."""
    if "seconds" in old and "seconds" in new:
        fewer, more = sorted(each["seconds"] for each in (old, new))
        if more <= 1.5 * fewer + 3:
            return new | {"seconds": old["seconds"]}
    return new


def image_with(record, function):
    """The figures of the image in which a library's function was measured."""
    return next(each for each in record["images"] if function in each["cycles"])


def worse(recorded, cycles):
    """What has got slower or is gone, by limbsmith's own count. A row with no count is not held to be well."""
    if not (own := recorded.get("own")):
        return ["no own count is recorded. Run make bench on the row"]
    return [
        f"{name} takes {cycles[name]:,} cycles, and took {before:,}" if name in cycles else f"{name} is gone"
        for name, before in own.items()
        if name not in cycles or cycles[name] > before
    ]


def own_cycles(functions):
    """Of a manifest's public functions. The self-test grows with its cases, which is no loss."""
    listed = (each for each in functions if each["public"] and each["op"] != "selftest")
    return {each["symbol"].removeprefix("ls_"): each["cycles"] for each in listed}
