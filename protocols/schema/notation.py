"""The one-line form of a phase, such as `200 red:left>rich / 200 green:right>lean`."""

import re
from typing import Any

RESERVED = ":>+/,#!"
FORM = "COUNT STIMULUS>OUTCOME or COUNT STIMULUS:RESPONSE>OUTCOME, as in '200 red:left>rich'"


def split(phase: str) -> list[str]:
    """The trial types of a phase, which slashes or line breaks separate."""
    return [item.strip() for item in re.split(r"[/\r\n]", phase) if item.strip()]


def parse(text: str) -> dict[str, Any]:
    """The fields of a `Trial` that `text` stands for."""

    def malformed(cause: str) -> ValueError:
        return ValueError(f"cannot read {text!r}: {cause}. Write {FORM}")

    def name(word: str, what: str) -> str:
        if not word.strip():
            raise malformed(f"{what} is missing")
        if stray := [mark for mark in RESERVED if mark in word]:
            raise malformed(f"a stray {stray[0]!r} in {what}")
        return word.strip()

    # A letter may follow the count at once, as in 10A>US.
    match = re.fullmatch(r"\s*([0-9]{1,12})(\s*#|\s|(?=[:>]|[^\W\d_]))(.*>.*)", text, re.DOTALL)
    if not match:
        raise malformed("it has no '>'" if ">" not in text else "it does not start with a whole count")
    count, probe, body = match.groups()
    stimuli, mark, rest = body.partition(":") if ":" in body else body.rpartition(">")
    if not probe and len(re.split("[+>]", stimuli)[0].split()) > 1:  # as in '1e3 tone' or '10x tone'
        raise malformed("it is unclear where the count ends")
    turns = [[name(word, "a stimulus") for word in turn.split("+")] for turn in stimuli.split(">") if stimuli.strip()]
    shown = [stimulus for turn in turns for stimulus in turn]
    fields: dict[str, Any] = {
        "count": int(count),
        "probe": "#" in probe,
        "stimuli": list(dict.fromkeys(shown)) if len(turns) > 1 else shown,
    }
    if len(turns) > 1:
        fields["sequence"] = turns
    if mark == ">":
        return fields | {"outcome": name(rest, "the outcome")}
    fields["rewards"] = {}
    for pair in rest.split(","):
        response, arrow, outcome = (word.strip() for word in pair.partition(">"))
        if not arrow:
            raise malformed(f"the response {response!r} has no '>' and outcome")
        forced, response = response.endswith("!"), name(response.removesuffix("!"), "a response")
        if response in fields["rewards"] or (forced and "forced" in fields):
            raise malformed("a response is named twice, or two are forced")
        fields["rewards"][response] = name(outcome, "an outcome")
        if forced:
            fields["forced"] = response
    return fields


def write(turns: list[list[str]], rewards: dict[str, str], outcome: str | None, forced: str | None) -> str:
    """The notation for a trial type, without its count."""
    pairs = ", ".join(f"{response}{'!' if response == forced else ''}>{earned}" for response, earned in rewards.items())
    return ">".join(map("+".join, turns)) + (f":{pairs}" if rewards else f">{outcome}")
