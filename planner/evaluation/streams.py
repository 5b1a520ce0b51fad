"""The independent streams of draws. A figure is reported on draws that had no part in choosing."""

REPORTING = 0
CHOOSING = 1
"""Races between finished plans."""
SEARCHING = 2
"""Trials that steer a search."""
MEASURING = 7
"""Visit rates that have no closed form."""
LEARNING = 8
"""The check that a victim learns unaided."""
CERTIFYING = 9
"""The draws of a certificate."""
