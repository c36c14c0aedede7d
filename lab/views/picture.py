"""The explorer's picture: the circuit's wiring, one subject's activity, or its path through a maze."""

import html

import ipywidgets as widgets
from matplotlib.figure import Figure

from expectancy.analysis.plots import diagram
from expectancy.analysis.plots.mazes import plot_maze
from expectancy.analysis.plots.style import as_svg, panels
from expectancy.analysis.results.result import Result
from expectancy.protocols.schema.design import Design
from expectancy.simulation.run import run
from expectancy.views.diagrams import Snapshot, lesion_marks
from expectancy.views.panel import Panel, offer, put, row
from expectancy.views.sham_study import LESIONED, SHAM, ShamStudy

CIRCUIT, ACTIVITY, MAZE = "circuit", "activity", "maze"
HEIGHT = 595  # in pixels


class Picture(Panel):
    """A menu of views, the moment that is shown, and the image."""

    def __init__(self) -> None:
        super().__init__(flex="1 1 300px", min_width="300px")
        self._shown: tuple[ShamStudy, Design, Result] | None = None
        self._recorded: dict[tuple[str, int], Result] = {}  # runs of subject 1 alone, by the phase and trial recorded
        self._step_chosen = False  # until then, the step on show is that of the choice
        self.view = self._menu("picture", self._choose_view, 160)
        self.phase = self._menu("phase", self._choose_phase, 190)
        counter = {"min": 1, "style": {"description_width": "60px"}, "layout": {"width": "130px"}}
        self.trial = self._control(widgets.BoundedIntText, "trial", self._choose_trial, **counter)
        self.step = self._control(widgets.BoundedIntText, "step", self._draw, **counter)
        look = {"flex": "none", "align_self": "flex-start", "max_width": "none"}
        self.image = widgets.Image(format="svg+xml", layout=look)
        self._frame = widgets.VBox([self.image], layout={"overflow": "auto"})
        self.layout.max_height = f"{HEIGHT + 40}px"
        self.children = [row(self.view, self.phase, self.trial, self.step), self.status, self._frame]

    def show(self, study: ShamStudy, design: Design, result: Result) -> None:
        """Draw a run. The view and the moment stay as they are, unless it is of another group or circuit."""
        before = self._shown
        if before and before[0] is study and before[2] is result:
            return
        self._shown, self._recorded = (study, design, result), {}
        self._respond(self._draw if before and before[0] is study else self._offer_views)

    def forget(self) -> None:
        """There is no run to draw."""
        self._shown, self.status.value = None, ""
        self.blank()

    def blank(self) -> None:
        put(self.image, b"")

    # Each of the next five goes on to the one after it.

    def _offer_views(self) -> None:
        in_a_maze = self._shown and any(phase.maze for phase in self._shown[0].group.phases.values())
        views = [MAZE, CIRCUIT, ACTIVITY] if in_a_maze else [CIRCUIT, ACTIVITY]
        offer(self.view, views, self.view.value if views == list(self.view.options) else None)
        self._choose_view()

    def _choose_view(self) -> None:
        view = self.view.value
        for control, views in ((self.phase, [ACTIVITY, MAZE]), (self.trial, [ACTIVITY, MAZE]), (self.step, [ACTIVITY])):
            control.layout.display = None if view in views else "none"
        if self._shown:
            phases = [name for name, phase in self._shown[0].group.phases.items() if phase.maze or view != MAZE]
            offer(self.phase, phases, phases[-1])
            self._choose_phase()

    def _choose_phase(self) -> None:
        if self._shown:
            self.trial.max = self._shown[0].group.phases[self.phase.value].length
            self.trial.value = self.trial.max if self.view.value == MAZE else 1
            self._choose_trial()

    def _choose_trial(self) -> None:
        self._step_chosen = False
        self._draw()

    def _draw(self) -> None:
        if not self._shown:
            return
        study, design, result = self._shown
        marks, self.status.value = lesion_marks(design, study.circuit, LESIONED), ""
        if self.view.value == CIRCUIT:
            figure = diagram.draw(study.wiring.outline(marks.lesions), marks, small=True)
        elif self.view.value == MAZE:
            figure = self._mazes(result)
        else:
            self._mark_activity(marks, study, design)
            figure = diagram.draw(study.wiring, marks, small=True)
            caption = " ".join([marks.title.replace("\n", ", ") + ".", *marks.notes])
            self.status.value = f"<small>{html.escape(caption)}</small>"
        # At its own size a diagram's text is 10 pixels high. It may shrink by a tenth, and beyond that it scrolls.
        width, height = 96 * figure.get_size_inches()
        self.image.layout.width = f"clamp({0.9 * width:.0f}px, 99%, {width * min(1, HEIGHT / height):.0f}px)"
        put(self.image, as_svg(figure))

    def _mazes(self, result: Result) -> Figure:
        figure, axes = panels(2, 1, (3.7, 2.6))
        for ax, group in zip(axes, (SHAM, LESIONED), strict=True):
            plot_maze(result, group, self.phase.value, trial=self.trial.value, ax=ax)
            ax.title.set_fontsize(9)
        return figure

    def _mark_activity(self, marks: diagram.Marks, study: ShamStudy, design: Design) -> None:
        """Subject 1 runs again, alone, with every step of the trial recorded."""
        moment = self.phase.value, self.trial.value
        if moment not in self._recorded:
            alone = design.only(LESIONED).replace(record=Snapshot(LESIONED, *moment, None, 1).record(study.wiring))
            with self._running():
                self._recorded = {moment: run(alone, subjects=1, circuit=study.circuit, progress=False)}
        choosing = self._recorded[moment].trace("choosing").squeeze(["group", "subject", "trial"]).dropna("step")
        self.step.max = max([1, *choosing["step"].values.tolist()])
        if choosing.size and not self._step_chosen:
            self.step.value, self._step_chosen = int(choosing.to_series().idxmax()), True
        Snapshot(LESIONED, *moment, self.step.value, 1).mark(marks, self._recorded[moment])
