"""Ordinary Brian2 models, which know nothing of `expectancy`. Each gives its objects, and what to compare."""

import numpy as np
from brian2 import (
    Hz,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    Synapses,
    TimedArray,
    linked_var,
    ms,
    mV,
    nA,
    nS,
    pF,
    siemens,
)


def pacemakers(name, periods):
    """Neurons that fire every so many milliseconds."""
    cells = NeuronGroup(
        len(periods),
        "dx/dt = 1 / period : 1\nperiod : second",
        threshold="x > 1",
        reset="x -= 1",
        method="euler",
        name=name,
    )
    cells.period = np.array(periods) * 1.0137 * ms  # so that no crossing falls on a tick, where rounding would decide
    return cells


def refractory_lif():
    cells = NeuronGroup(
        6,
        """dv/dt = (drive - v) / (8*ms) : volt (unless refractory)
           drive : volt
           pause : second""",
        threshold="v > 15*mV",
        reset="v = 0*mV",
        refractory="pause",
        method="exact",
        name="lif",
    )
    cells.drive, cells.pause = "(14 + 3 * i) * mV", "(1 + 4.0 * i / N) * ms"
    beat = pacemakers("lif_input", [3, 7])
    kicks = Synapses(beat, cells, on_pre="v += 2*mV", name="lif_kicks")  # lost on a refractory neuron
    kicks.connect()
    return [cells, beat, kicks], ["lif.v"]


def hodgkin_huxley():
    cells = NeuronGroup(
        3,
        """dv/dt = (g_leak * (-54.4*mV - v) + g_na * m**3 * h * (50*mV - v) + g_k * n**4 * (-77*mV - v) + I) / C : volt
           dm/dt = (1 - m) / exprel(-(v + 40*mV) / (10*mV)) / ms - 4 * exp(-(v + 65*mV) / (18*mV)) * m / ms : 1
           dh/dt = 0.07 * exp(-(v + 65*mV) / (20*mV)) * (1 - h) / ms - h / (1 + exp(-(v + 35*mV) / (10*mV))) / ms : 1
           dn/dt = 0.1 * (1 - n) / exprel(-(v + 55*mV) / (10*mV)) / ms - exp(-(v + 65*mV) / (80*mV)) * n / (8*ms) : 1
           I : amp (constant)""",
        threshold="v > -20*mV",
        refractory="v > -20*mV",
        method="exponential_euler",
        namespace={"g_leak": 30 * nS, "g_na": 12e-6 * siemens, "g_k": 3.6e-6 * siemens, "C": 100 * pF},
        name="squid",
    )
    cells.v, cells.h, cells.n, cells.I = -65 * mV, 0.6, 0.32, [0.1, 1, 2] * nA
    counter = NeuronGroup(3, "count : integer", name="squid_counter")
    counting = Synapses(cells, counter, on_pre="count += 1", name="squid_axons")
    counting.connect(j="i")
    return [cells, counter, counting], ["squid.v", "squid.h", "squid_counter.count"]


def adaptive_exponential():
    current = TimedArray([[0.2, 0.9], [1.2, 0.1], [0.6, 1.5]] * nA, dt=30 * ms, name="adex_current")
    cells = NeuronGroup(
        2,
        """dv/dt = (30*nS * (-70*mV - v + 2*mV * exp((v + 50*mV) / (2*mV))) + injected(t, i) - u) / (280*pF) : volt
           du/dt = (4*nS * (v + 70*mV) - u) / (140*ms) : amp""",
        threshold="v > -44*mV",
        reset="v = -60*mV; u += 0.08*nA",
        method="rk2",
        namespace={"injected": current},
        name="adex",
    )
    cells.v = -70 * mV
    return [cells, current], ["adex.v", "adex.u"]


def stdp():
    before, after = pacemakers("stdp_before", [7, 11, 13]), pacemakers("stdp_after", [9, 12])
    synapses = Synapses(
        before,
        after,
        """w : 1
           dpre_trace/dt = -pre_trace / (20*ms) : 1 (event-driven)
           dpost_trace/dt = -post_trace / (20*ms) : 1 (event-driven)""",
        on_pre="x_post += 0.05 * w; pre_trace += 0.1; w = clip(w + post_trace, 0, 1)",
        on_post="post_trace -= 0.12; w = clip(w + pre_trace, 0, 1)",
        name="stdp",
    )
    synapses.connect()
    synapses.w, synapses.pre.delay = 0.5, "(i + 2 * j) * 0.7*ms"
    return [before, after, synapses], ["stdp.w", "stdp.pre_trace", "stdp_after.x"]


def dopamine_stdp():
    cells, source = pacemakers("tagged_cells", [8, 8.5, 15]), pacemakers("dopamine_cells", [23])
    level = NeuronGroup(1, "dd/dt = -d / (20*ms) : 1", method="exact", name="dopamine")
    release = Synapses(source, level, on_pre="d += 0.5", delay=2 * ms, name="release")
    release.connect()
    synapses = Synapses(
        cells,
        cells,
        """dtag/dt = -tag / (100*ms) : 1 (clock-driven)
           dw/dt = tag * d / (10*ms) : 1 (clock-driven)
           dbefore/dt = -before / (20*ms) : 1 (event-driven)
           dafter/dt = -after / (20*ms) : 1 (event-driven)
           d : 1 (linked)""",
        on_pre="before += 0.1; tag += after",
        on_post="after -= 0.1; tag += before",
        method="euler",
        name="tagged",
    )
    synapses.connect("i != j")
    synapses.d = linked_var(level, "d")
    return [cells, source, level, release, synapses], ["tagged.w", "tagged.tag", "dopamine.d"]


def short_term_plasticity():
    source = pacemakers("stp_source", [4, 9])
    cells = NeuronGroup(2, "dg/dt = -g / (5*ms) : siemens", method="rk4", name="stp_cells")
    synapses = Synapses(
        source,
        cells,
        """dready/dt = (1 - ready) / (60*ms) : 1 (event-driven)
           dused/dt = -used / (30*ms) : 1 (event-driven)""",
        on_pre={
            "early": "used += 0.3 * (1 - used); g += used * ready * (1 + k) * nS; ready *= 1 - used",
            "late": "g *= 0.9",
        },
        delay={"late": 3 * ms},
        multisynaptic_index="k",
        name="stp",
    )
    synapses.connect(j="i", n=2)
    synapses.ready = 1
    return [source, cells, synapses], ["stp_cells.g", "stp.ready"]


def gap_junctions():
    cells = NeuronGroup(
        8,
        "dv/dt = (rest - v + gap + across) / (10*ms) : 1\ngap : 1\nacross : 1\nrest : 1",
        method="rk4",
        name="coupled",
    )
    cells.rest = "sin(i)"
    junctions = Synapses(cells, cells, "gap_post = (v_pre - v_post) / N_incoming : 1 (summed)", name="junctions")
    junctions.connect(j="k for k in range(i - 2, i + 3) if k != i", skip_if_invalid=True)
    halves = Synapses(cells[:3], cells[5:], "across_post = v_pre * (i + 1) / N_pre + j / N : 1 (summed)", name="halves")
    halves.connect("i <= j")
    cells[2:4].run_regularly("rest += 0.01 * (i + 1)", dt=5 * ms)
    return [cells, junctions, halves], ["coupled.v", "coupled.across"]


def rate_network():
    cells = NeuronGroup(
        4,
        """dr/dt = (tanh(gain * heard + bias) - r) / (6*ms) : 1
           heard : 1
           gain : 1 (shared)
           bias = cos(2 * pi * 30*Hz * t + i) : 1 (constant over dt)
           bursts : integer""",
        events={"burst": "r > 0.4 and timestep(t, dt) % 7 == 0"},
        method="heun",
        name="rates",
    )
    cells.run_regularly("gain = 1 + t / (50*ms)", dt=10 * ms, when="start")
    cells.run_on_event("burst", "bursts += 1")
    hebb = Synapses(
        cells,
        cells,
        "dw/dt = (r_pre * r_post - w) / (40*ms) : 1 (clock-driven)\nheard_post = w * r_pre : 1 (summed)",
        method="euler",
        name="hebb",
    )
    hebb.connect()
    slow = NeuronGroup(4, "dy/dt = (r - y) / (20*ms) : 1\nr : 1 (linked)", dt=2 * ms, method="euler", name="slow")
    slow.r = linked_var(cells, "r", index=np.array([3, 2, 1, 1]))
    return [cells, hebb, slow], ["rates.r", "rates.bursts", "hebb.w", "slow.y"]


def awkward_names():
    """Names that our own code uses too, and synapses that have no connection."""
    model = "dreward/dt = (1 + total) / second : 1\ntotal : 1\nmaximum : 1\npower : 1\nsettings : 1"
    cells = NeuronGroup(2, model, method="euler", name="born")
    cells.run_regularly("settings += 1; maximum = settings + i; power = maximum**1.5")
    cells.total = 5
    none = Synapses(cells, cells, "total_post = 1 : 1 (summed)", name="t")
    none.connect("i > 5")
    return [cells, none], ["born.reward", "born.power"]


DETERMINISTIC = [refractory_lif, hodgkin_huxley, adaptive_exponential, stdp, dopamine_stdp, short_term_plasticity]
DETERMINISTIC += [gap_junctions, rate_network, awkward_names]


def sparse_network():
    cells = NeuronGroup(
        60,
        """dv/dt = (ge + gi - v - 48*mV) / (20*ms) : volt (unless refractory)
           dge/dt = -ge / (5*ms) : volt
           dgi/dt = -gi / (10*ms) : volt
           fired : 1
           inputs : 1""",
        threshold="v > -50*mV",
        reset="v = -60*mV; fired += 1",
        refractory=5 * ms,
        method="exact",
        name="cortex",
    )
    cells.v = "-60*mV + rand() * 10*mV"
    excite = Synapses(cells[:48], cells, "inputs_post = 1 : 1 (summed)", on_pre="ge += 3*mV", name="excite")
    excite.connect(p=0.2)
    inhibit = Synapses(cells[48:], cells, "w : volt", on_pre="gi -= w", name="inhibit")
    inhibit.connect(j="k for k in sample(N_post, size=15)")
    inhibit.w = "(9 + randn()) * mV"
    return [cells, excite, inhibit], ["cortex.fired", "cortex.inputs", "cortex.gi"]


def noise():
    cells = NeuronGroup(40, "dv/dt = -v / (10*ms) + sqrt(2 / (10*ms)) * xi : 1", method="euler", name="noisy")
    growth = NeuronGroup(40, "dy/dt = 0.2 * y * xi / sqrt(10*ms) : 1", method="milstein", name="growth")
    growth.y = 1
    return [cells, growth], ["noisy.v", "growth.y"]


def poisson_drive():
    source = PoissonGroup(40, "(50 + 40 * sin(2 * pi * 5*Hz * t)) * Hz", name="poisson")
    cells = NeuronGroup(40, "heard : 1\nfew : 1\nmany : 1", name="listeners")
    failing = Synapses(source, cells, on_pre="heard += int(rand() < 0.5)", name="failing")
    failing.connect(j="i")
    few, many = PoissonInput(cells, "few", 10, 20 * Hz, 1), PoissonInput(cells, "many", 2000, 50 * Hz, "0.5")
    return [source, cells, failing, few, many], ["listeners.heard", "listeners.few", "listeners.many"]


def wired_by_distance():
    cells = NeuronGroup(30, "x : 1 (constant)\nnear : 1\nmean_x : 1", name="sheet")
    cells.x = "rand()"
    model = "near_post = w : 1 (summed)\nmean_x_post = x_pre / N_incoming : 1 (summed)\nw : 1"
    synapses = Synapses(cells, cells, model, name="neighbours")
    synapses.connect("i != j and abs(x_pre - x_post) < 0.6", p="exp(-abs(x_pre - x_post))")
    synapses.w = "1 - abs(x_pre - x_post)"
    return [cells, synapses], ["sheet.near", "sheet.mean_x"]


RANDOM = [sparse_network, noise, poisson_drive, wired_by_distance]
