"""The Verilog that this package is a model of, as a digest of each module. `sources.py` says what a digest covers.

A proof says nothing of other hardware. After a change to `templates/fpga`, bring the model into line, and only then
these. `tests/test_fpga.py` shows the new values. Users keep their cores, so released digests have to stay accepted,
each with its own model.
"""

_COMMON = {
    "program": "97c636e442d6b34e87cedfd7d3e92f93",
    "swapper": "773b8f73c68e5988b71bacafff6fa18d",
    "multiplier": "76a6004bdd3a61c11b6d56f3b015eb75",
    "canonical": "30093f3cc2ce4ec957533069a4eae099",
    "sender": "f54bbe8b276ebece4f9946d0804242ba",
}
_PLAIN = {"sequencer": "2f56915700f973654c7eb2d93e2961cd", "datapath": "babd025a17dbf53955a951b120fba082"}
_PROTECTED = {
    "sequencer": "a5ab1186281137e45fa1dfdddd6a2cc3",
    "datapath": "78ff22033c1350a5dd87459c126ee6d6",
    "blinder": "34ce38b67970768387a2ebab99d058c9",
    "scrambler": "83efbb645d10d70100a50faa80de3927",
}
_ALONE = {"receiver": "16eb7d213f0b069fc22c27770a8a2877"}
_SHARING = {
    "receiver": "bd30a283c2da8bd4fa05d4ea026c077b",
    "dispatcher": "64d4a37218fc43ee5bf1ef4839561d1a",
    "divider": "48f0b9dd3d5e0bfe580c8f906fd4e6c3",
}

DIGESTS = {
    (False, False): {
        **_COMMON,
        **_PLAIN,
        **_ALONE,
        "core": "cf103730b17fcfe0efbae9250f859862",
        "engine": "fde418f298402b8dc08dcef4080238e8",
    },
    (False, True): {
        **_COMMON,
        **_PLAIN,
        **_SHARING,
        "core": "0cb37b8a91b7607e447437846e3e962d",
        "engine": "c5f0890cdf6b72e12ccfade24b434c8f",
    },
    (True, False): {
        **_COMMON,
        **_PROTECTED,
        **_ALONE,
        "core": "86dc4426d182b463b2c5a049565e8f08",
        "engine": "895844572f95a557a3ae83539469e881",
    },
    (True, True): {
        **_COMMON,
        **_PROTECTED,
        **_SHARING,
        "core": "19380ad2da69e4439d6a3cea3207406f",
        "engine": "3cb13a811dd632b059ef55b26b7bb97f",
    },
}
"""By whether the core is protected, and whether several share a divider."""
