"""Aff-ATP in plain NumPy, for one subject, written from the equations in docs/replication.md.

It shares only the random draws with the product: dense trace vectors, no spikes, and every equation at every step.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from expectancy.core.streams import draw_number, subkey, uniform

PAPER = {
    "gamma": 0.99,
    "zeta": 5,
    "rho1": 1,
    "rho2": 0.0005,
    "nu": 0.1,
    "noise": 0.1,
    "epsilon": 0.05,
    "trace_decay": 0,
}
OURS = {"beta_magnitude": 0.1, "beta_omission": 0.25, "beta_unlearn": 0.02, "forgetting": 0.1}


@dataclass
class Trial:
    cues: dict  # stimulus number -> (onset, offset, intensity)
    pays: dict  # response number, or None -> (magnitude, omission probability)
    offered: tuple = ()
    reward_step: int = 9
    retention: float = 0
    probe: bool = False
    forced: int | None = None
    gains: dict = field(default_factory=dict)  # site -> 1 - strength


def f(x):
    return np.clip(x, 0, 1)


def simulate(key, trials, stimuli, responses, steps=10, **changes):
    """Returns the choices, the rewards, and each variable as an array of (trial, step, ...)."""
    p = PAPER | OURS | changes
    theta_m, theta_o, memory = np.zeros((3, steps, stimuli))
    omega, psi = np.zeros((2, responses)), np.zeros((stimuli, responses))
    choices, rewards, log = [], [], defaultdict(list)
    for position, trial in enumerate(trials):
        trial_key = subkey(key, position)

        def draw(name, step=0, unit=0, trial_key=trial_key):
            return uniform(trial_key, step, draw_number(name) + unit)

        gain = defaultdict(lambda: 1.0, trial.gains)
        offered = np.isin(np.arange(responses), trial.offered)
        retained = draw("retention") < np.exp(-p["forgetting"] * trial.retention)
        choice, paid = None, 0.0
        phi_before, Vm_before, Vo_before, reward_before, u = np.zeros((steps, stimuli)), 0, 0, 0, np.zeros(responses)
        for t in range(1, steps + 1):
            if t == trial.reward_step:
                magnitude, omission = trial.pays.get(choice, (0, 0))
                paid = magnitude * (draw("outcome") < 1 - omission)
            reward = paid * (t == trial.reward_step)
            phi, eligibility = np.zeros((steps, stimuli)), np.zeros(stimuli)
            for s, (onset, offset, intensity) in trial.cues.items():
                if t >= onset:
                    eligibility[s] = (1 - p["nu"]) ** (t - onset)
                    if not (paid and t > trial.reward_step):
                        phi[t - onset, s] = intensity * (1 - p["trace_decay"]) ** max(0, t - offset)
            S = phi.sum(axis=0)

            own = f((theta_m * phi).sum(axis=0))
            Vm = gain["magnitude_critic"] * f((theta_m * phi).sum())
            Vo = gain["omission_critic"] * f((theta_o * phi).sum())
            delta_m = gain["magnitude_error"] * (reward_before + p["gamma"] * Vm - Vm_before)
            delta_o = gain["omission_error"] * (-delta_m + p["gamma"] * Vo - Vo_before)
            if not trial.probe:
                theta_m = f(theta_m + p["beta_magnitude" if delta_m > 0 else "beta_unlearn"] * delta_m * phi_before)
                theta_o = f(theta_o + p["beta_omission"] * delta_o * phi_before)
                memory[t - 1, S > 0] = gain["magnitude_critic"] * own[S > 0]
            d = gain["comparator"] * max(memory[t - 1, S == 0].max(initial=0) - Vm, 0) * S.any()
            E_pes = f(d + Vo)
            E_opt = f(Vm - E_pes)
            X = gain["xor"] * 2 * min(E_pes, E_opt)
            C = f(np.array([E_opt, E_pes]) - X)
            er = C @ omega * offered
            Cr = gain["prospective"] * np.array([max(er[j] - np.delete(er, j).max(), 0) for j in range(responses)])
            habit = gain["retrospective"] * retained * (S @ psi)
            sr = np.maximum(habit - p["zeta"] * Cr.sum(), 0) + p["noise"] * draw("sr noise", t, np.arange(responses))
            a = p["zeta"] * Cr + sr
            if trial.offered and t == trial.reward_step - 1:
                choice = max(trial.offered, key=lambda j, a=a: a[j])
                others = [j for j in trial.offered if j != choice]
                if others and draw("exploration", t) < p["epsilon"]:
                    choice = others[int(draw("lot", t) * len(others))]
                choice = choice if trial.forced is None else trial.forced
                u = np.eye(responses)[choice]
            if trial.offered and not trial.probe:
                psi = f(psi + p["rho1"] * reward * np.outer(retained * eligibility, sr * u) - p["rho2"] * psi)
                omega = f(omega + p["rho1"] * reward * np.outer(C, u) - p["rho2"] * omega)
            for name in VARIABLES:
                log[name].append(locals()[name])
            phi_before, Vm_before, Vo_before, reward_before = phi, Vm, Vo, reward
        choices.append(choice)
        rewards.append(paid)
    arrays = {name: np.reshape(values, (len(trials), steps, *np.shape(values[0]))) for name, values in log.items()}
    return choices, rewards, arrays


VARIABLES = ["Vm", "Vo", "delta_m", "delta_o", "d", "E_pes", "E_opt", "X", "C", "Cr", "sr", "a", "u"]
VARIABLES += ["theta_m", "theta_o", "omega", "psi"]
