"""A flow diagram worked out to its boxes and arrows, so that a renderer has only to draw it.

x runs from 0 to 1 across the page. y counts lines of text down from the top.
"""

from dataclasses import dataclass

from trialtool.report.content import FlowBox, FlowDiagram

_PADDING, _GAP = 0.4, 1.4  # lines
_MARGIN = 0.012


@dataclass(frozen=True)
class PlacedBox:
    """The first box is at `level` 0, and spans all the branches."""

    box: FlowBox
    level: int
    left: float
    right: float
    top: float
    bottom: float
    text_top: float  # of the heading, with each line one below the last


@dataclass(frozen=True)
class FlowScene:
    boxes: tuple[PlacedBox, ...]
    arrows: tuple[tuple[tuple[float, float], ...], ...]  # the vertices of each; its head is at the last
    height: float


def flow_scene(diagram: FlowDiagram) -> FlowScene:
    count = len(diagram.branches)
    bottom = _height(diagram.first)
    boxes = [PlacedBox(diagram.first, 0, 0.3, 0.7, 0.0, bottom, _PADDING)]
    arrows: list[tuple[tuple[float, float], ...]] = []
    for level, row in enumerate(zip(*diagram.branches, strict=True), 1):
        above, top = bottom, bottom + (1.5 * _GAP if level == 1 else _GAP)
        bottom = top + max(map(_height, row))
        for branch, box in enumerate(row):
            left, right = branch / count + _MARGIN, (branch + 1) / count - _MARGIN
            if count == 1:
                left, right = 0.2, 0.8
            boxes.append(PlacedBox(box, level, left, right, top, bottom, top + _PADDING))
            middle, fork = (left + right) / 2, (above + top) / 2
            start = ((0.5, above), (0.5, fork), (middle, fork)) if level == 1 else ((middle, above),)
            arrows.append((*start, (middle, top)))
    return FlowScene(tuple(boxes), tuple(arrows), bottom)


def _height(box: FlowBox) -> float:
    return 1 + len(box.lines) + 2 * _PADDING
