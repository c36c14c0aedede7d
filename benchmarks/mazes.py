"""The five-factor circuit beside tabular Q-learning and Dyna-Q: python benchmarks/mazes.py

The peers are plain Python. They get the best of three learning rates in each test; the circuit keeps its defaults.
"""

import random

import numpy as np

import expectancy as ex

SUBJECTS, EPSILON, GAMMA, RATES = 100, 0.05, 0.95, (0.1, 0.5, 1.0)
PLANNING = {"Q-learning": 0, "Dyna-Q": 10}  # simulated updates per step
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
SUTTON, SHORTEST = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."], 14


def barrier(wall):
    return ["........G", ".........", ".........", wall, ".........", "...S....."]


# The grid before, the grid after, the step of the change, and the steps in all.
CHANGING = {
    "blocking": (barrier("########."), barrier(".########"), 1000, 3000),
    "shortcut": (barrier(".########"), barrier(".#######."), 3000, 6000),
}


def peer(grids, change, trials, most, rate, planning, seed):
    """The steps of each trial of one agent, which stops once it has made `most`."""
    generator, values, model, seen, lengths, moves = random.Random(seed), {}, {}, [], [], 0
    start = next((r, row.index("S")) for r, row in enumerate(grids[0]) if "S" in row)

    def update(state, action, reward, after):
        target = reward or GAMMA * max(values.setdefault(after, [0.0] * 4))
        values[state][action] += rate * (target - values[state][action])

    while len(lengths) < trials and moves < most:
        state, reward, began = start, 0, moves
        while not reward and moves < most:
            grid, own = grids[moves >= change], values.setdefault(state, [0.0] * 4)
            best = [k for k in range(4) if own[k] == max(own)]
            action = generator.randrange(4) if generator.random() < EPSILON else generator.choice(best)
            r, c = state[0] + MOVES[action][0], state[1] + MOVES[action][1]
            after = (r, c) if 0 <= r < len(grid) and 0 <= c < len(grid[0]) and grid[r][c] != "#" else state
            reward = float(grid[after[0]][after[1]] == "G")
            seen += [(state, action)] * ((state, action) not in model)
            model[state, action] = reward, after
            for known in [(state, action), *generator.choices(seen, k=planning)]:
                update(*known, *model[known])
            state, moves = after, moves + 1
        lengths.append(moves - began + (not reward))  # an unfinished trial ends past the last step
    return lengths


def circuit(grids, trials, subjects=SUBJECTS, **phase):
    mazes = {str(number): grid for number, grid in enumerate(grids)}
    groups = {"g": {"phases": {"p": {"maze": "0", "trials": trials, "outcome": "food"} | phase}}}
    design = {"circuit": "five-factor", "outcomes": {"food": {}}, "mazes": mazes, "groups": groups}
    return ex.run(design, subjects=subjects).values("steps", "g", "p")


def settling(steps):
    """The trial from which the mean stays within 20% of the shortest path; and each subject's first run of five such."""
    above = np.flatnonzero(steps.mean(axis=0) > 1.2 * SHORTEST)
    good = np.lib.stride_tricks.sliding_window_view(steps, 5, axis=1).mean(axis=2) <= 1.2 * SHORTEST
    each = np.where(good.any(axis=1), good.argmax(axis=1) + 1, np.inf)
    return above[-1] + 2 if above[-1] + 1 < steps.shape[1] else np.inf, np.median(each), np.isfinite(each).mean()


def goals(lengths, change, most):
    """The mean number of goals reached before the change, and after it."""
    ends = [np.cumsum(own) for own in lengths]
    return [
        np.mean([((own > low) & (own <= high)).sum() for own in ends]) for low, high in ((0, change), (change, most))
    ]


def compare():
    print("Sutton's maze, 200 trials | mean settles at trial | median subject at | share that settles | last 20 trials")
    learners = {"five-factor": [circuit([SUTTON], 200)]}
    for name, planning in PLANNING.items():
        learners[name] = [
            np.array([peer([SUTTON] * 2, 0, 200, np.inf, rate, planning, seed) for seed in range(SUBJECTS)])
            for rate in RATES
        ]
    for name, runs in learners.items():
        steps = min(runs, key=lambda steps: settling(steps)[:2])
        print("{} | {:g} | {:g} | {:.2f} | {:.1f}".format(name, *settling(steps), steps[:, -20:].mean()))
    for maze, (*grids, change, most) in CHANGING.items():
        print(f"\n{maze} maze | goals in steps 1-{change} | in the next {most - change}")
        runs = circuit(grids, most // 10, changes={"step": change, "maze": "1"})
        print("five-factor | {:.0f} | {:.0f}".format(*goals(runs, change, most)))
        for name, planning in PLANNING.items():
            runs = (
                [peer(grids, change, np.inf, most, rate, planning, seed) for seed in range(SUBJECTS)] for rate in RATES
            )
            print("{} | {:.0f} | {:.0f}".format(name, *max((goals(own, change, most) for own in runs), key=sum)))


if __name__ == "__main__":
    compare()
