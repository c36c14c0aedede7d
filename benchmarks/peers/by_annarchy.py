"""ANNarchy, with all subjects in one network that is stepped through each trial.

One neuron a subject holds the classifier and the actors, as every projection would add a step's delay. The S-E links
come in three forms: plastic projections from rate-coded trace units; plastic projections from a spiking stimulus,
through delays; and, with no projections at all, further variables of that neuron.
"""

import ANNarchy as ann
import numpy as np

from .task import BETA_M, BETA_O, GAMMA, INSTRUMENTAL, NU, RESPONSE_STEP, REWARD_STEP, RHO2, STEPS, ZETA

SUBJECTS = 2000  # at a time
LAGS = STEPS - 1  # the last trace unit never learns
INPUTS = ["green", "pays", "explores", "choice_0", "choice_1", "reward_0", "reward_1"]
SUBJECT = f"""
moment = modulo(int(t), {STEPS}) + 1 : population, int
delta_m = ite(moment == 1, 0.0, paid + {GAMMA} * INPUT_M - Vm)
delta_o = ite(moment == 1, 0.0, {GAMMA} * INPUT_O - Vo - delta_m)
Vm = INPUT_M
Vo = INPUT_O
other = ite(moment == {RESPONSE_STEP}, ite(green > 0.5, red_8, green_8), ite(green > 0.5, red_9, green_9))
red_8 = ite((moment == {RESPONSE_STEP}) and (green < 0.5), Vm, red_8)
red_9 = ite((moment == {REWARD_STEP}) and (green < 0.5), Vm, red_9)
green_8 = ite((moment == {RESPONSE_STEP}) and (green > 0.5), Vm, green_8)
green_9 = ite((moment == {REWARD_STEP}) and (green > 0.5), Vm, green_9)
E_pes = pos(other - Vm) + Vo : max = 1.0
E_opt = pos(Vm - E_pes)
C_opt = pos(fabs(E_pes - E_opt) - E_pes)
C_pes = pos(fabs(E_pes - E_opt) - E_opt)
lead = {ZETA} * (C_opt * (opt_1 - opt_0) + C_pes * (pes_1 - pes_0))
sr_0 = pos((1 - green) * psi_0 - fabs(lead)) + ite(moment == {RESPONSE_STEP}, choice_0, reward_0)
sr_1 = pos(green * psi_1 - fabs(lead)) + ite(moment == {RESPONSE_STEP}, choice_1, reward_1)
right = ite(moment == {RESPONSE_STEP}, ite(lead + sr_1 > sr_0, 1 - explores, explores), right)
paid = ite(moment == {REWARD_STEP}, pays * (1 - plastic * fabs(right - green)), 0.0)
psi_0 += plastic * ({(1 - NU) ** (REWARD_STEP - 1)} * sr_0 * paid * (1 - green) - {RHO2} * psi_0) : max = 1.0
psi_1 += plastic * ({(1 - NU) ** (REWARD_STEP - 1)} * sr_1 * paid * green - {RHO2} * psi_1) : max = 1.0
opt_0 += plastic * (C_opt * paid * (1 - green) - {RHO2} * opt_0) : max = 1.0
opt_1 += plastic * (C_opt * paid * green - {RHO2} * opt_1) : max = 1.0
pes_0 += plastic * (C_pes * paid * (1 - green) - {RHO2} * pes_0) : max = 1.0
pes_1 += plastic * (C_pes * paid * green - {RHO2} * pes_1) : max = 1.0
"""
CHANGES = {"m": f"{BETA_M} * pos(DELTA)", "o": f"{BETA_O} * DELTA"}
FORMS = ["rate", "event-driven", "one neuron"]


class Network:
    """A compiled network for `SUBJECTS` subjects, in one of the `FORMS`."""

    def __init__(self, form, folder):
        self.net = ann.Network(dt=1.0)
        self.cues, self.subjects = getattr(self, "_" + form.replace("-", "_").replace(" ", "_"))()
        self.net.compile(directory=str(folder), silent=True)

    def _subjects(self, m, o, before="", after="", **options):
        parameters = "\n".join([*(f"{name} = 0.0" for name in INPUTS), "plastic = 0.0 : population"])
        clock, rest = SUBJECT.strip().split("\n", 1)
        equations = "\n".join([clock, before, rest.replace("INPUT_M", m).replace("INPUT_O", o), after])
        return self.net.create(SUBJECTS, ann.Neuron(parameters, equations, **options))

    def _connect(self, source, target, critic, synapse, inputs, delay):
        def pattern(pre, post, dt):
            links = ann.LILConnectivity(dt=dt)
            for k in range(SUBJECTS):
                links.add(k, list(range(inputs * k, inputs * (k + 1))), [0.0] * inputs, [float(delay)] * inputs)
            return links

        self.net.connect(source, target, critic, synapse).from_function(pattern)

    def _rate(self):
        # A trace unit fires a step early, since its rate takes one to arrive. `before` is what it was two steps ago.
        trace = f"before = sent\nsent = r\nr = ite(modulo(int(t) + 1, {STEPS}) == lag, on, 0.0)"
        cues = self.net.create(2 * LAGS * SUBJECTS, ann.Neuron("on = 0.0\nlag = 0 : int", trace))
        cues.lag = np.tile(np.arange(LAGS), 2 * SUBJECTS)
        subjects = self._subjects("sum(m)", "sum(o)", after="r = right")
        for critic, change in CHANGES.items():
            rule = f"w += {change.replace('DELTA', f'post.delta_{critic}')} * pre.before : min = 0.0, max = 1.0"
            self._connect(cues, subjects, critic, ann.Synapse(equations=rule), 2 * LAGS, 0)
        return cues, subjects

    def _event_driven(self):
        # A stimulus spikes twice. At each synapse the first spike predicts, and the second, two steps later, learns.
        now = f"modulo(int(t) + 1, {STEPS})"
        cues = self.net.create(
            2 * SUBJECTS, ann.Neuron("on = 0.0", f"v = ite(({now} == 0) or ({now} == 2), on, 0.0)", spike="v > 0.5")
        )
        subjects = self._subjects("g_m", "g_o", spike="Vm > 2.0")
        for critic, change in CHANGES.items():
            code = f"""
            g_target += (1.0 - second) * w
            w = clip(w + second * {change.replace("DELTA", f"post.delta_{critic}")}, 0.0, 1.0)
            second = 1.0 - second
            """
            for lag in range(LAGS):
                self._connect(cues, subjects, critic, ann.Synapse("second = 0.0", pre_spike=code), 2, lag + 1)
        return cues, subjects

    def _one_neuron(self):
        shown = {"red": "(1 - green)", "green": "green"}
        values, rules = [], []
        for critic, change in CHANGES.items():
            terms = [
                f"ite(moment == {k + 1}, (1 - green) * {critic}_red_{k} + green * {critic}_green_{k}, 0.0)"
                for k in range(LAGS)
            ]
            values.append(f"input_{critic} = {' + '.join(terms)}")
            rules.append(f"change_{critic} = {change.replace('DELTA', f'delta_{critic}')}")
            rules += [
                f"{critic}_{name}_{k} += ite(moment == {k + 2}, {on} * change_{critic}, 0.0) : min = 0.0, max = 1.0"
                for name, on in shown.items()
                for k in range(LAGS)
            ]
        return None, self._subjects("input_m", "input_o", "\n".join(values), "\n".join([*rules, "r = right"]))

    def simulate(self, draws):
        net, subjects, responses = self.net, self.subjects, np.full(draws.stimulus.shape, -1, np.int8)
        net.reset(populations=True, projections=True, synapses=True)
        on = (draws.stimulus[..., None] == np.arange(2)).astype(float)
        subjects.plastic = 0.0
        net.simulate(STEPS - 1)  # an empty trial, so that the first trace unit can fire early
        for trial, (stimulus, pays, explores, noise) in enumerate(zip(*draws, strict=True)):
            if self.cues is not None:
                self.cues.on = np.repeat(on[trial].ravel(), self.cues.size // on[trial].size)
            net.step()  # the last of the trial before
            for name, values in zip(INPUTS, (stimulus, pays, explores, *noise.reshape(4, -1)), strict=True):
                setattr(subjects, name, values.astype(float))
            subjects.plastic = float(INSTRUMENTAL[trial])
            net.simulate(STEPS - 1)
            if INSTRUMENTAL[trial]:
                responses[trial] = subjects.right
        return responses
