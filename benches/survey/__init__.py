"""Every public call's time and memory, beside its peer: `python -m benches SHARED survey`.

`calls` lists what is timed, on `inputs`. `measuring` runs each in a process of its own, and
`tables` prints the results.
"""
