"""Aff-ATP in Brian2 as it is usually written: a network per subject, with the protocol in a `network_operation`.

It runs on Brian2's default target, Cython.
"""

import brian2 as b2
import numpy as np

from .task import BETA_M, BETA_O, GAMMA, INSTRUMENTAL, RESPONSE_STEP, REWARD_STEP, RHO2, STEPS, ZETA

SUBJECTS = 1  # at a time
PARAMETERS = {"discount": GAMMA, "beta_m": BETA_M, "beta_o": BETA_O, "gain": ZETA, "rho1": 1, "rho2": RHO2}


def simulate(draws):
    stimuli, rewards, explores = (values[:, 0] for values in draws[:3])
    correct, noise = np.where(INSTRUMENTAL, stimuli, -1), np.zeros((len(stimuli), STEPS, 2))
    noise[:, RESPONSE_STEP - 1 : REWARD_STEP] = draws.noise[..., 0]
    b2.start_scope()
    b2.defaultclock.dt = 1 * b2.ms
    traces = b2.NeuronGroup(2 * STEPS, "phi : 1\nphi_before : 1", name="traces")
    cues = b2.NeuronGroup(2, "S : 1\neligibility : 1", name="cues")
    critic_variables = "sum_m sum_o Vm Vo delta_m delta_o reward_before best_other C_opt C_pes"
    critic = b2.NeuronGroup(1, "\n".join(f"{name} : 1" for name in critic_variables.split()), name="critic")
    actor_variables = "er rival habit jitter sr a u reward plastic"
    actor = b2.NeuronGroup(2, "\n".join(f"{name} : 1" for name in actor_variables.split()), name="actor")

    s_e = b2.Synapses(
        traces,
        critic,
        """theta_m : 1
        theta_o : 1
        sum_m_post = theta_m * phi_pre : 1 (summed)
        sum_o_post = theta_o * phi_pre : 1 (summed)""",
        name="s_e",
    )
    e_r = b2.Synapses(
        critic,
        actor,
        """omega_opt : 1
        omega_pes : 1
        er_post = omega_opt * C_opt_pre + omega_pes * C_pes_pre : 1 (summed)""",
        name="e_r",
    )
    s_r = b2.Synapses(cues, actor, "psi : 1\nhabit_post = psi * S_pre : 1 (summed)", name="s_r")
    lateral = b2.Synapses(actor, actor, "rival_post = er_pre : 1 (summed)", name="lateral")
    for synapses in (s_e, e_r, s_r):
        synapses.connect()
    lateral.connect("i != j")
    e_r.summed_updaters["er_post"].order, lateral.summed_updaters["rival_post"].order = 2, 3

    critic.run_regularly(
        """delta_m = reward_before + discount * clip(sum_m, 0, 1) - Vm
        delta_o = -delta_m + discount * clip(sum_o, 0, 1) - Vo
        Vm = clip(sum_m, 0, 1)
        Vo = clip(sum_o, 0, 1)
        E_pes = clip(clip(best_other - Vm, 0, inf) + Vo, 0, 1)
        E_opt = clip(Vm - E_pes, 0, 1)
        X = E_pes + E_opt - abs(E_pes - E_opt)
        C_opt = clip(E_opt - X, 0, 1)
        C_pes = clip(E_pes - X, 0, 1)""",
        when="groups",
        order=1,
    )
    actor.run_regularly(
        """sr = clip(habit - gain * abs(er - rival), 0, inf) + jitter
        a = gain * clip(er - rival, 0, inf) + sr""",
        when="groups",
        order=4,
    )
    s_e.run_regularly(
        """theta_m = clip(theta_m + beta_m * clip(delta_m, 0, inf) * phi_before_pre, 0, 1)
        theta_o = clip(theta_o + beta_o * delta_o * phi_before_pre, 0, 1)""",
        when="synapses",
    )
    e_r.run_regularly(
        """omega_opt = clip(omega_opt + plastic * (rho1 * C_opt_pre * reward * u - rho2 * omega_opt), 0, 1)
        omega_pes = clip(omega_pes + plastic * (rho1 * C_pes_pre * reward * u - rho2 * omega_pes), 0, 1)""",
        when="synapses",
    )
    s_r.run_regularly(
        "psi = clip(psi + plastic * (rho1 * sr * u * reward * eligibility_pre - rho2 * psi), 0, 1)", when="synapses"
    )

    responses, memory, units = np.full(len(stimuli), -1), np.zeros((2, STEPS)), np.eye(2 * STEPS)
    count = iter(range(STEPS * len(stimuli)))

    @b2.network_operation(when="start")
    def protocol():
        now = next(count)
        trial, step = divmod(now, STEPS)
        stimulus = stimuli[trial]
        if now:
            memory[stimuli[(now - 1) // STEPS], step - 1] = critic.Vm[0]
        if step == 0:
            cues.S = np.eye(2)[stimulus]
            critic.Vm = critic.Vo = critic.reward_before = actor.u = 0
            actor.plastic = correct[trial] >= 0
        elif step == RESPONSE_STEP:  # the step after the choice, when the reward is due
            if correct[trial] >= 0:
                responses[trial] = np.argmax(actor.a[:]) ^ explores[trial]
                actor.u = np.eye(2)[responses[trial]]
            actor.reward = 1.0 * rewards[trial] * (responses[trial] == correct[trial])
        elif step == REWARD_STEP:
            critic.reward_before = actor.reward[0]
            actor.reward = 0
        traces.phi = units[stimulus * STEPS + step]
        traces.phi_before = units[stimulus * STEPS + step - 1] * (step > 0)
        cues.eligibility = np.eye(2)[stimulus] * 0.9**step
        critic.best_other = memory[1 - stimulus, step]
        actor.jitter = noise[trial, step]

    network = b2.Network(traces, cues, critic, actor, s_e, e_r, s_r, lateral, protocol)
    network.run(STEPS * len(stimuli) * b2.ms, namespace=PARAMETERS)
    return responses[:, None]
