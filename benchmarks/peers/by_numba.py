"""A hand-fused numba kernel, as the limit. It takes the same short cuts as the NumPy peer."""

import numba
import numpy as np

from .task import BETA_M, BETA_O, GAMMA, INSTRUMENTAL, NU, RESPONSE_STEP, REWARD_STEP, RHO2, STEPS, ZETA

SUBJECTS = 250  # at a time
KEPT, ELIGIBLE = 1 - RHO2, (1 - NU) ** (REWARD_STEP - 1)
DECAYS, UNTIL_PAID = (KEPT ** (RESPONSE_STEP - 1), KEPT**RESPONSE_STEP), KEPT**REWARD_STEP


def simulate(draws):
    return _kernel(*draws, INSTRUMENTAL)


@numba.njit(fastmath=True)
def _kernel(stimuli, pays, explores, noise, instrumental):
    trials, n = stimuli.shape
    theta, memory = np.zeros((n, 2, 2, STEPS)), np.zeros((n, 2, 2))
    psi, omega = np.zeros((n, 2, 2)), np.zeros((n, 2, 2))
    responses = np.full((trials, n), -1, np.int8)
    for trial in range(trials):
        for k in range(n):
            s, reward = stimuli[trial, k], 1.0 * pays[trial, k]
            for moment in range(2):
                Vm, Vo = theta[k, s, 0, RESPONSE_STEP - 1 + moment], theta[k, s, 1, RESPONSE_STEP - 1 + moment]
                memory[k, s, moment] = Vm
                if not instrumental[trial]:
                    continue
                E_pes = min(max(memory[k, 1 - s, moment] - Vm, 0) + Vo, 1)
                E_opt = max(Vm - E_pes, 0)
                X = 2 * min(E_pes, E_opt)
                C_opt, C_pes, decay = max(E_opt - X, 0), max(E_pes - X, 0), DECAYS[moment]
                lead = C_opt * (omega[k, 0, 1] - omega[k, 0, 0]) + C_pes * (omega[k, 1, 1] - omega[k, 1, 0])
                lead *= ZETA * decay
                if moment == 0:
                    left = max(decay * psi[k, s, 0] - abs(lead), 0) + noise[trial, 0, 0, k]
                    right = max(decay * psi[k, s, 1] - abs(lead), 0) + noise[trial, 0, 1, k]
                    responses[trial, k] = choice = (lead + right > left) ^ explores[trial, k]
                    reward *= choice == s
                else:
                    sr = max(decay * psi[k, s, s] - abs(lead), 0) + noise[trial, 1, s, k]
                    for a in range(2):
                        for b in range(2):
                            psi[k, a, b] *= UNTIL_PAID * KEPT
                            omega[k, a, b] *= UNTIL_PAID * KEPT
                    psi[k, s, s] = min(psi[k, s, s] + KEPT * ELIGIBLE * sr * reward, KEPT)
                    omega[k, 0, s] = min(omega[k, 0, s] + KEPT * C_opt * reward, KEPT)
                    omega[k, 1, s] = min(omega[k, 1, s] + KEPT * C_pes * reward, KEPT)
            for lag in range(STEPS - 1):
                Vm, Vo = theta[k, s, 0, lag], theta[k, s, 1, lag]
                delta_m = reward * (lag == REWARD_STEP - 1) + GAMMA * theta[k, s, 0, lag + 1] - Vm
                delta_o = -delta_m + GAMMA * theta[k, s, 1, lag + 1] - Vo
                theta[k, s, 0, lag] = min(Vm + BETA_M * max(delta_m, 0), 1)
                theta[k, s, 1, lag] = min(max(Vo + BETA_O * delta_o, 0), 1)
    return responses
