"""scorecard.json, the authority."""

from scoring.jsonfile import scorecard_json
from scoring.scorecard import Scorecard


def render(card: Scorecard) -> str:
    return scorecard_json(card).decode()
