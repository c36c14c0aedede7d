"""What a design can give to a circuit that senses signs.

A sign is a stimulus (numbered alike), a kind of outcome, a place or a conjunction.
"""

# The sorts of link that a design makes possible, and what each one joins:
WIRING = {
    "c1_link": ("sign", "response", "sign"),  # the last is its releaser's sign or, if it has none, the first again
    "c2_link": ("sign", "sign"),
    "c3_link": ("sign", "response", "sign"),
    "goal_link": ("sign", "sign"),  # the first makes the second a goal
    "condition": ("sign", "sign"),  # the first is part of the second, a conjunction
}
# What a design can give a subject, as (axis, value unless given). `net.given` reads it.
GIVEN = {
    "kind": ("sign", -1),  # the kind of outcome that the sign stands for
    "conjunctive": ("sign", 0),
    "driven": ("sign", 0),  # 1 if the design declares its valence
    "valence": ("sign", 0),
    "cost": ("response", 0),  # 0 for the circuit's default
    "reflex_only": ("response", 0),  # 1 if it is never made at random
    "weight": ("c1_link", 0),
    "plastic": ("c1_link", 0),
    "release": ("c1_link", 0),  # its releaser's weight
    "latency": ("c1_link", 0),  # its delay, in steps
    "c2": ("c2_link", 0),
    "t2": ("c2_link", 0),
    "c3": ("c3_link", 0),
    "t3": ("c3_link", 0),
    "goal": ("goal_link", 0),
    "sense": ("condition", 0),  # 1 if the condition must hold, -1 if it must not
}
