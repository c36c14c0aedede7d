"""`Likelihood`: data and parameters in, each trial's log probability out."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from expectancy.analysis.io.choices import WHO, Codes, Columns, read_choices
from expectancy.analysis.io.lab_files import Table, one_file, typed
from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.errors import InputError
from expectancy.core.text import Text
from expectancy.engine.runner import Engine
from expectancy.fitting.objective import Objective
from expectancy.fitting.parameters import STRENGTH, Fixed, Free, check_values, choose_parameters
from expectancy.fitting.replay import Floats, Replay, Values
from expectancy.fitting.units import Units
from expectancy.protocols.schema.files import naming
from expectancy.simulation.finding import AnyCircuit, find_circuit


class Likelihood:
    """How likely a circuit makes each choice in some data, for a sampler or a surface of your own.

    Call it with parameters for the log probability of each row of `trials`: 0 where it is not scored, and minus
    infinity where the circuit diverged. A parameter is a number, one for each of `subjects`, or an array of
    (candidates, subjects) or (candidates, 1), which gives (candidates, trials).

    Parameters
    ----------
    data : DataFrame, str, path or list
        A table with a row per trial, a CSV, TSV or xlsx file, several files, or a pattern such as `rat*.csv`.
    circuit : str or Circuit class
        The model to fit.
    columns : dict or str, optional
        Your own headers, as in `{"subject": "Rat", "reward": "pay"}`.
    missing : str, number or list, optional
        Responses that stand for a missed trial.
    offered : str or list of str, optional
        The responses that were on offer in every trial.
    no_go : str or number, optional
        The response that stands for withholding.
    reward_scale : float, optional
        The reward that the circuit senses as 1; by default the largest.
    one_scale : bool
        Whether that is the largest reward of all subjects, and not each subject's own.
    seed : int
        The seed of the circuit's own noise.
    jobs : int, optional
        How many cores to use; by default all.
    target : {"auto", "cpp", "numpy"}
        How the network runs. "auto" compiles it if there is a C++ compiler.

    Examples
    --------
    >>> import pandas as pd
    >>> trials = pd.DataFrame({"subject": 1, "response": ["left", "right", "left"], "reward": [1, 0, 1]})
    >>> ex.Likelihood(trials)(learning_rate=0.5, inverse_temperature=2).round(2).tolist()
    [-0.69, -1.31, -0.31]
    """

    def __init__(
        self,
        data: Table,
        circuit: AnyCircuit = "rescorla-wagner",
        *,
        columns: Columns = None,
        missing: Codes = None,
        offered: str | Sequence[str] | None = None,
        no_go: str | float | None = None,
        reward_scale: float | None = None,
        one_scale: bool = False,
        seed: int = 1,
        jobs: int | None = None,
        target: str = "auto",
    ) -> None:
        self.engine, self.circuit = Engine(target, jobs, progress=False), find_circuit(circuit)
        if not self.circuit.free and not self.circuit.user_class:
            able = ", ".join(name for name, candidate in CIRCUITS.items() if candidate.free)
            raise InputError(f"circuit: {self.circuit.name} has no likelihood. These have: {able}.")
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed: should be a whole number of at least 0, but is {seed!r}.")
        if isinstance(data, list | tuple) and len(data) == 1:
            (data,) = data
        with naming(one_file(data) or {}):
            self.choices = read_choices(data, columns, missing, offered, no_go, reward_scale, one_scale)
            self.units = Units(self.choices, self.circuit)
        types, order = self.units.as_made()
        trials = self.units.trials[["person", "block", "scored"]].reset_index(drop=True).assign(type=order)
        self.replay = Replay(self.circuit, self.units.shape, types, trials, int(seed))
        self.network = self.replay.assembly.network
        needed = {"choice", "activation"} if type(self.circuit).likelihood is Circuit.likelihood else {"choice"}
        if unset := needed - set(self.network.outputs):
            raise InputError(f"circuit {self.circuit.name}: it never sets `{max(unset)}`, so it cannot be fitted.")

    @property
    def subjects(self) -> pd.DataFrame:
        """A row per subject: who it is, and its number of scored trials."""
        scored = np.bincount(self.choices.trials["person"], self.choices.trials["scored"]).astype(int)
        return self.choices.subjects[[key for key in WHO if key in self.choices.subjects]].assign(n_trials=scored)

    @property
    def trials(self) -> pd.DataFrame:
        """The data's rows that are replayed, subject by subject. The index is each one's place in the data, from 0."""
        return typed(self.choices.own).reset_index(drop=True).iloc[self.choices.trials["row"]]

    @property
    def reading(self) -> Text:
        """How the data were read."""
        return Text("\n".join(self.choices.reading))

    def __call__(self, **parameters: ArrayLike) -> Floats:
        values, several = self._checked(parameters)
        log_p = self.replay.log_p(self.engine, np.arange(len(self.choices.subjects)), values)
        return log_p if several else log_p[0]

    def total(self, **parameters: ArrayLike) -> Floats:
        """Sum the log probabilities over each subject's trials.

        Parameters
        ----------
        **parameters : float or array
            As in a call. Give a lesion as `**{"SITE.strength": 0.5}`.

        Returns
        -------
        numpy.ndarray
            Of shape (subjects,), or (candidates, subjects).

        Examples
        --------
        >>> import pandas as pd
        >>> trials = pd.DataFrame({"subject": 1, "response": ["left", "right", "left"], "reward": [1, 0, 1]})
        >>> ex.Likelihood(trials).total(learning_rate=[[0.1], [0.5], [0.9]]).shape
        (3, 1)
        """
        values, several = self._checked(parameters)
        totals = self.replay.totals(self.engine, np.arange(len(self.choices.subjects)), values)
        return totals if several else totals[0]

    def __repr__(self) -> str:
        return f"The likelihood of {self.circuit.name}\n{self.reading}"

    def _checked(self, parameters: Mapping[str, ArrayLike]) -> tuple[Values, bool]:
        """The values as the circuit is given them, and whether they have an axis of candidates."""
        shape: tuple[int, ...] = (len(self.choices.subjects),)
        arrays = {}
        for name, given in parameters.items():
            try:
                arrays[name] = np.asarray(given, float)
                wider = np.broadcast_shapes(shape, arrays[name].shape)
            except TypeError, ValueError:
                wider = ()
            if len(wider) not in (1, 2) or wider[-1] != shape[-1] or not wider[0]:
                raise InputError(
                    f"likelihood: {name} should be a number, one for each of the {shape[-1]} subjects, or an array of "
                    f"(candidates, {shape[-1]}) or (candidates, 1), with as many candidates as the others."
                )
            check_values("likelihood", name, arrays[name].min(), arrays[name].max(), self.circuit, self.network)
            shape = wider
        full = {name: np.atleast_2d(np.broadcast_to(given, shape)) for name, given in arrays.items()}
        return {name: given * self.unit_factor(name) for name, given in full.items()}, len(shape) == 2

    def unit_factor(self, name: str) -> Floats:
        """For each subject, what turns a parameter from the file's unit of reward into the circuit's."""
        scales: Floats = self.choices.subjects["reward_scale"].to_numpy(float)
        return scales if name in self.circuit.per_reward else np.ones_like(scales)

    def objective(self, free: Free, fixed: Fixed) -> Objective:
        """The likelihood as a function of what `fit` is to vary."""
        bounds, given, held = choose_parameters(free, fixed, self.circuit, self.network)
        ones = np.ones(len(self.choices.subjects))
        factors = np.column_stack([self.unit_factor(name) if name in given else ones for name in bounds])
        low, high = (factors * ends for ends in np.transpose(list(bounds.values())))
        defaults = [np.nan if name.endswith(STRENGTH) else getattr(self.circuit.parameters(), name) for name in bounds]
        usual = (defaults - low) / (high - low)
        usual = np.where((usual >= 0) & (usual <= 1), usual, 0.5)
        constants = {name: value * self.unit_factor(name) for name, value in held.items()}
        return Objective(self.replay, list(bounds), low, high, usual, constants, self.engine)

    @cached_property
    def fingerprint(self) -> str:
        """Of the scored choices, so that fits can tell whether they are of the same ones."""
        rows = self.choices.trials[self.choices.trials["scored"]]
        made = np.column_stack([rows["person"], pd.factorize(rows["response"].to_numpy())[0]])
        return hashlib.sha256(made.astype(np.int64).tobytes()).hexdigest()[:16]

    def identity(self, objective: Objective) -> list[Any]:
        """All that a job's checkpoints depend on."""
        arrays = [objective.low, objective.high, objective.usual, *objective.fixed.values()]
        arrays += [self.replay.trials.to_numpy(np.int64), self.units.trials["held_out"].to_numpy()]
        texts = [self.replay.assembly.spec.text, repr([self.replay.types, self.replay.assembly.defaults]).encode()]
        digest = hashlib.sha256(b"".join([*texts, *(array.tobytes() for array in arrays)])).hexdigest()
        return [digest, objective.names, list(objective.fixed), self.replay.seed, self.subjects.to_csv()]
