"""Hand-vectorised NumPy. It uses what is special to this protocol: a trial's ten steps are taken at once, the actors
run only at the choice and the reward, and the decay between those is one power."""

import numpy as np

from .task import BETA_M, BETA_O, GAMMA, INSTRUMENTAL, NU, RESPONSE_STEP, REWARD_STEP, RHO2, STEPS, ZETA

SUBJECTS = 2000  # at a time
KEPT, ELIGIBLE = 1 - RHO2, (1 - NU) ** (REWARD_STEP - 1)
ENGAGED = slice(RESPONSE_STEP - 1, REWARD_STEP)


def simulate(draws):
    trials, n = draws.stimulus.shape
    theta = np.zeros((2, 2, STEPS, n))  # stimulus, critic, lag
    memory, psi, omega = np.zeros((3, 2, 2, n))  # stimulus, step; stimulus, response; class, response
    responses = np.full((trials, n), -1, np.int8)
    for trial, (stimulus, pays, explores, noise) in enumerate(zip(*draws, strict=True)):
        green = stimulus.view(bool)
        on = np.array([~green, green], float)
        V = on[0] * theta[0]
        V += on[1] * theta[1]
        Vm, Vo = V[:, ENGAGED]
        other = on[1] * memory[0] + on[0] * memory[1]
        memory[0], memory[1] = on[0] * Vm + on[1] * other, on[1] * Vm + on[0] * other
        reward = pays
        if INSTRUMENTAL[trial]:
            E_pes = np.minimum(np.maximum(other - Vm, 0) + Vo, 1)
            E_opt = np.maximum(Vm - E_pes, 0)
            X = 2 * np.minimum(E_pes, E_opt)
            C_opt, C_pes = np.maximum(E_opt - X, 0), np.maximum(E_pes - X, 0)
            decay = KEPT ** np.array([[RESPONSE_STEP - 1], [RESPONSE_STEP]])
            lead = ZETA * decay * (C_opt * (omega[0, 1] - omega[0, 0]) + C_pes * (omega[1, 1] - omega[1, 0]))
            habit = decay[:, None] * (on[0] * psi[0] + on[1] * psi[1])
            sr = np.maximum(habit - abs(lead)[:, None], 0) + noise
            responses[trial] = right = (lead[0] + sr[0, 1] > sr[0, 0]) ^ explores
            reward = pays & (right == green)
            paid = on * reward  # by response, since a paid response has its stimulus's number
            psi *= KEPT**REWARD_STEP
            omega *= KEPT**REWARD_STEP
            psi.reshape(4, n)[::3] += ELIGIBLE * sr[1] * paid
            omega[0] += C_opt[1] * paid
            omega[1] += C_pes[1] * paid
            for weights in (psi, omega):
                np.minimum(weights, 1, out=weights)
                weights *= KEPT
        delta = GAMMA * V[:, 1:]
        delta -= V[:, :-1]
        delta[0, REWARD_STEP - 1] += reward
        delta[1] -= delta[0]
        delta[0].clip(0, None, out=delta[0])
        delta *= np.array([BETA_M, BETA_O])[:, None, None]
        for own, weights in zip(on, theta[:, :, :-1], strict=True):
            weights += own * delta
        theta.clip(0, 1, out=theta)
    return responses
