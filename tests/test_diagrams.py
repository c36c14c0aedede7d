"""A diagram says what the circuit's code, a run and a screen say."""

import numpy as np
import pytest
from designs import TRANSFER, one_group

import expectancy as ex
from expectancy.circuits import CIRCUITS
from expectancy.core.ports import Shape
from expectancy.simulation.assembly import Assembly
from expectancy.views import diagrams
from expectancy.views.wiring import wiring


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize("name", CIRCUITS)
def test_every_site_is_drawn_and_the_stimuli_reach_every_output(name):
    assembly = Assembly(CIRCUITS[name](), Shape())
    assert set(assembly.network.sites) <= set(texts(ex.diagram(name)))
    wires, reached = wiring(assembly), {"port stimuli"}
    while more := {target for source, target in wires.arrows if source in reached} - reached:
        reached |= more
    outputs = set() if name == "rlwm" else {"port conditioned response"}
    outputs |= {"port choice"} if assembly.circuit.senses.responses else set()
    assert outputs == {key for key, box in wires.boxes.items() if box.kind == "output"} <= reached


def test_arrows_follow_the_equations():
    arrows = wiring(Assembly(CIRCUITS["aff-atp"](), Shape())).arrows

    def into(box):
        return {source: trains for (source, target), trains in arrows.items() if target == box}

    assert into("xor_node") == into("port conditioned response") == {"relays": False}  # eq. 12
    assert into("classes") == {"relays": False, "xor_node": False}  # eq. 11
    assert into("e_r_links") == {"classes": False, "reinforcement": True, "action_layer": True}  # eq. 15
    assert into("omission_critic") == {"s_e": False, "magnitude_critic": False}  # eqs. 1, 5


def test_activity_and_weights_are_those_of_the_recorded_run(monkeypatch):
    drawn = []
    monkeypatch.setattr(diagrams, "draw", lambda _, marks, draw=diagrams.draw: drawn.append(marks) or draw(_, marks))
    design = one_group(TRANSFER).with_lesions({"cut": ex.Lesion("omission_critic", strength=0.5)})
    figure = ex.diagram(ex.run(design), phase="pavlovian", trial=7, step=4, subject=3)
    recorded = ex.run(design.replace(record=["omega", "theta_o"]))
    omega = recorded.trace("omega", group="cut", phase="pavlovian").sel(subject=3, trial=7)
    np.testing.assert_array_equal(drawn[0].values["omega"], omega)  # which Pavlovian trials leave as it is
    assert omega.max() > 0.1 and f"{omega.max():.2f}" in texts(figure)
    assert "omission_critic  (silence 0.5)" in texts(figure)

    ex.diagram(design, phase="pavlovian", trial=7, subject=3)  # at the choice
    assert drawn[1].values["E_opt"] == pytest.approx(recorded.values("cr", "cut", "pavlovian")[2, 6], rel=1e-6)
    for wrong, message in (({"trial": 81}, "no trial 81"), ({"step": 11}, "no step 11"), ({"group": "x"}, "group 'x'")):
        with pytest.raises(ex.InputError, match=message):
            ex.diagram(design, **wrong)


def test_a_screens_effects_stand_at_their_sites():
    screen = ex.screen(one_group(), sites=["reinforcer", "xor"])
    effect = screen.table.query("site == 'reinforcer' and second_site == ''")["estimate"].item()
    assert f"reinforcer  {effect:+.2f}*" in texts(ex.diagram("aff-atp", screen=screen))
