"""Designs that several test modules use. Most share one shape, and so one build."""

import expectancy as ex

OUTCOMES = {"rich": {}, "lean": {"omission": 0.8}, "small": {"magnitude": 0.2}}
TRAINING = "60 red:left>rich / 60 green:right>lean"
TRANSFER = {
    "acquisition": TRAINING,
    "pavlovian": "20 red>small / 20 green>rich",
    "transfer": "40 red:right>small / 40 green:left>rich",
}
TOML = """
subjects = 6
[outcomes]
rich = { magnitude = 1.0 }
lean = { magnitude = 1.0, omission = 0.8 }
[groups.intact.phases]
acquisition = "20 red:left>rich / 20 green:right>lean"
pavlovian = "10 red>lean / 10 green>rich"
[groups.lesioned]
like = "intact"
lesions = [{ site = "xor", from = "pavlovian", strength = 1.0 }]
"""


def design(groups, **fields):
    return ex.Design(**{"subjects": 12, "outcomes": OUTCOMES, "groups": groups} | fields)


def one_group(phases=TRAINING, group=None, **fields):
    phases = phases if isinstance(phases, dict) else {"training": phases}
    return design({"g": {"phases": phases} | (group or {})}, **fields)


def paired(variants, phases=TRANSFER, **fields):
    """A group "sham", and groups that differ from it only as `variants` say."""
    twins = {name: {"like": "sham", "stream": "sham"} | own for name, own in variants.items()}
    return design({"sham": {"phases": phases}} | twins, **fields)


def behaviour(result, group=None):
    """A group's trials, as plain values that compare across designs."""
    trials = result.trials if group is None else result.trials[result.trials["group"] == group]
    columns = ["subject", "phase", "trial", "stimulus", "response", "outcome", "reward", "cr", "route"]
    return trials[columns].astype(object).reset_index(drop=True)
