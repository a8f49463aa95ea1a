"""Recipes for If, Loop and Scan, whose subgraphs read the values around them."""

from collections.abc import Callable, Sequence
from typing import Any

import elementwise
import idioms
import layers
import movement
from draft import Draft, Value, declare, require
from onnx import helper

INNER = [*movement.COMMON, *layers.COMMON, *idioms.RECIPES, elementwise.activation, elementwise.arithmetic]


def apart(g: Draft, start: Value, recipe: Callable[[Draft], object]) -> tuple[list[Any], Value]:
    """The nodes that a recipe makes of `start`, taken out of the graph, and their last result."""
    outer = g.nodes, g.results
    g.nodes, g.results = [], [start]
    try:
        recipe(g)
        require(g.nodes and g.results[-1].name in g.nodes[-1].output)
        for node in g.nodes:
            # Only the subgraph has these names now.
            g.hide(node.output)
        return g.nodes, g.results[-1]
    finally:
        g.nodes, g.results = outer


def port(value: Value) -> Any:
    return declare(value.name, value.dtype, None)


def branch(g: Draft) -> None:
    x = g.pick()
    (yes, a), (no, b) = (apart(g, x, g.choice(INNER)) for _ in range(2))
    require(a.rank == b.rank)
    if x.rank and g.chance(0.4):
        size = g.op("Gather", g.op("Shape", x), g.constant(g.axis(x)))
        condition = g.op("Greater", size, g.constant(3))
    else:
        condition = g.tensor(g.choice([[], [1]]), "bool", fed=0.7)
    then_branch, else_branch = helper.make_graph(yes, "yes", [], [port(a)]), helper.make_graph(no, "no", [], [port(b)])
    g.add(helper.make_node("If", [condition.name], [], then_branch=then_branch, else_branch=else_branch))


def body_of(nodes: Sequence[Any], inputs: Sequence[Any], outputs: Sequence[Value]) -> Any:
    copies = [helper.make_node("Identity", [each.name], [f"{each.name}_{at}"]) for at, each in enumerate(outputs)]
    ports = [declare(copy.output[0], each.dtype, None) for copy, each in zip(copies, outputs, strict=True)]
    return helper.make_graph([*nodes, *copies], "body", inputs, ports)


def loop(g: Draft) -> None:
    x = g.pick(1, 3)
    counter_sizes = g.choice([[], [], [1]])
    trips = g.tensor(counter_sizes, "int64", (1, 3), fed=0.5)
    go = g.constant(True)
    counter, proceeds, carried = g.stand_in(trips), g.stand_in(go), g.stand_in(x)
    grows = g.chance(0.3)

    def trip(g: Draft) -> None:
        y = g.op(
            "Tanh", g.op("Add", carried, g.op("Cast", counter, to=helper.np_dtype_to_tensor_dtype(x.arrays[0].dtype)))
        )
        g.op("Concat", y, x, axis=g.axis(x)) if grows else g.op("Mul", y, g.partner(x))

    nodes, y = apart(g, carried, trip)
    require(y.rank == x.rank)
    g.hide([counter.name, proceeds.name, carried.name])
    stacked = [counter] if grows or y.sizes != x.sizes else [counter, y][g.randint(0, 1) :]
    inputs = [declare(counter.name, "int64", counter_sizes), declare(proceeds.name, "bool", []), port(carried)]
    body = body_of(nodes, inputs, [proceeds, y, *stacked])
    g.add(
        helper.make_node("Loop", [trips.name, g.choice([go.name, ""]), x.name], [], body=body), count=1 + len(stacked)
    )


def scan(g: Draft) -> None:
    x = g.pick(1, 4)
    axis = g.randrange(x.rank)
    require(g.opset >= 9 and x.least(axis))
    first = g.tensor(x.sizes[:axis] + x.sizes[axis + 1 :], x.dtype)
    state, item = g.stand_in(first), g.stand_in(first)
    nodes, y = apart(g, state, lambda g: g.op("Tanh", g.op("Sub", item, state)))
    g.hide([state.name, item.name])
    settings = {"scan_input_axes": [g.signed(axis, x.rank)], "scan_output_axes": [g.axis(x)]}
    settings |= {"scan_input_directions": g.ints(0, 1, 1), "scan_output_directions": g.ints(0, 1, 1)}
    body = body_of(nodes, [declare(each.name, x.dtype, [None] * first.rank) for each in (state, item)], [y, y])
    g.add(helper.make_node("Scan", [first.name, x.name], [], body=body, num_scan_inputs=1, **settings), count=2)


RECIPES = [branch, branch, loop, scan]
