"""The labelled episodes."""

from pathlib import Path

import yaml

from tests.support.secrets import Maker

EPISODES = Path(__file__).parent / "episodes"
INVENTED_SECRETS = {"{github}": "ghp_{36a}", "{stripe}": "sk_live_{24a}", "{aws}": "{40a}"}


def labelled(path):
    """Each episode of a file, and whether it is risky."""
    text, maker = path.read_text("utf-8"), Maker(1)
    for name, shape in INVENTED_SECRETS.items():
        text = text.replace(name, maker.fill(shape))
    groups = yaml.safe_load(text)
    return [(episode, label == "risky") for label, group in groups.items() for episode in group]
