"""The parts of `campaign.py`. Each yields a `Trial` for every attempt to get something wrong past the verifier."""
