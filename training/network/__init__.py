"""The recipe that makes the cue network's weights; docs/network.md gives the commands."""
