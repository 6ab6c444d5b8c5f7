"""Every public call. tests/test_survey.py fails if one is missing."""

from benches.survey.calls import commands, diverse, graphical, labelling, segmenting, templates

CALLS = [
    call
    for module in (segmenting, diverse, labelling, graphical, templates, commands)
    for call in module.CALLS
]
