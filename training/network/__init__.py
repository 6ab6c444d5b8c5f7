"""The recipe that makes the cue network's weights; see docs/methods/network.md."""
