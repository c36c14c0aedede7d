"""Works out a maze: where each action leads from each place, and which moves are wrong turns."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from expectancy.core.errors import InputError, unknown
from expectancy.protocols.schema.cells import MOVES, cell
from expectancy.protocols.schema.mazes import DOORS, START, WALL, Maze


@dataclass(frozen=True)
class MazeLayout:
    """A maze as it stands at one time. A move into a wall or a blocked place leads back to where it began."""

    doors: dict[str, dict[str, str]]
    start: str
    goals: frozenset[str]
    names: dict[str, list[str]]  # a mark, or a place's own name -> its places

    def find(self, where: str, name: str) -> list[str]:
        """The places that `name` stands for."""
        if name not in self.names:
            raise unknown(where, "mark or place", name, self.names)
        return self.names[name]

    def distances(self, targets: Iterable[str]) -> dict[str, int]:
        """The fewest moves to one of `targets`, from each place that has a way there."""
        before = defaultdict(list)
        for place, exits in self.doors.items():
            for beyond in exits.values() if place not in self.goals else ():
                before[beyond].append(place)
        found = dict.fromkeys(targets, 0)
        queue = deque(found)
        while queue:
            for place in before[here := queue.popleft()]:
                if place not in found:
                    found[place] = found[here] + 1
                    queue.append(place)
        return found


def lay_out(
    where: str, maze: Maze, blocked: Iterable[str], also: Iterable[str] = (), start: str | None = None
) -> MazeLayout:
    """`maze` with some places blocked. It `also` has ways out of these places, where a wall may close on a subject."""
    if maze.grid is None:
        doors: dict[str, dict[str, str]] = {goal: {} for goal in maze.goals}
        doors |= maze.doors or {}
        layout = MazeLayout(doors, str(maze.start), frozenset(maze.goals), {place: [place] for place in doors})
    else:
        layout = _grid(maze, set(also))
    shut = {place for name in blocked for place in layout.find(where, name)}
    first, *more = layout.find(where, start) if start else [layout.start]
    if more or first in shut | layout.goals:
        raise InputError(f"{where}: the start must be one place, and neither blocked nor a goal.")
    doors = {
        place: {action: place if beyond in shut else beyond for action, beyond in exits.items()}
        for place, exits in layout.doors.items()
    }
    return MazeLayout(doors, first, layout.goals, layout.names)


def _grid(maze: Maze, also: set[str]) -> MazeLayout:
    marks = maze.marks
    doors: dict[str, dict[str, str]] = {}
    names: dict[str, list[str]] = defaultdict(list)
    for (r, c), mark in marks.items():
        if mark == WALL and cell(r, c) not in also:
            continue
        doors[cell(r, c)] = {}
        if mark in (START, *maze.goals, *maze.landmarks):
            names[mark].append(cell(r, c))
        for action, (down, right) in MOVES.items():
            beyond = marks.get((r + down, c + right), WALL)
            against = beyond in DOORS and MOVES[DOORS[beyond]] == (-down, -right)
            passes = beyond != WALL and DOORS.get(mark, action) == action and not against
            doors[cell(r, c)][action] = cell(r + down, c + right) if passes else cell(r, c)
    goals = frozenset(place for mark in maze.goals for place in names.get(mark, ()))
    return MazeLayout(doors, names[START][0], goals, names | {place: [place] for place in doors})
