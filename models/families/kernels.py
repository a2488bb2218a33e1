"""Compiled inference. Each works a row at a time in a fixed order, unlike BLAS, whose rounding depends on the batch."""

import numpy as np

from pipeline.kernels import compiled


@compiled
def dense(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    for row in range(len(inputs)):
        sums = outputs[row]
        for unit in range(len(bias)):
            sums[unit] = bias[unit]
        for source in range(len(weights)):
            value, outgoing = inputs[row, source], weights[source]
            if value != 0:
                for unit in range(len(bias)):
                    sums[unit] += value * outgoing[unit]
    return outputs


@compiled
def tree_sums(
    inputs: np.ndarray, roots: np.ndarray, links: np.ndarray, numbers: np.ndarray, depth: int, sums: np.ndarray
) -> None:
    """`roots` is (class, tree). A node's links are its feature and first child; its numbers, threshold and value.

    A leaf is its own first child, with an infinite threshold, so every walk is `depth` steps without a branch.
    """
    nodes = np.empty(roots.shape[1], np.uint32)
    for kind in range(len(roots)):
        for row in range(len(inputs)):
            values = inputs[row]
            for tree in range(len(nodes)):
                nodes[tree] = roots[kind, tree]
            for _ in range(depth):
                for tree in range(len(nodes)):
                    node = nodes[tree]
                    nodes[tree] = links[node, 1] + np.uint32(values[links[node, 0]] > numbers[node, 0])
            total = 0.0
            for tree in range(len(nodes)):
                total += numbers[nodes[tree], 1]
            sums[row, kind] = total


@compiled
def neighbour_votes(inputs: np.ndarray, known: np.ndarray, labels: np.ndarray, count: int, votes: np.ndarray) -> None:
    """`known` is (dimension, example). The `count` nearest vote, each with the weight 1 / rank."""
    squares, best = np.empty(len(labels), np.float32), np.empty(count, np.float32)
    voters = np.empty(count, np.int64)
    for row in range(len(inputs)):
        for example in range(len(labels)):
            squares[example] = 0
        for dimension in range(len(known)):
            value, others = inputs[row, dimension], known[dimension]
            for example in range(len(labels)):
                squares[example] += (value - others[example]) * (value - others[example])
        for rank in range(count):
            best[rank], voters[rank] = np.inf, 0
        worst = best[count - 1]
        for example, square in enumerate(squares):
            if square < worst:
                rank = count - 1
                while rank > 0 and square < best[rank - 1]:
                    best[rank], voters[rank] = best[rank - 1], voters[rank - 1]
                    rank -= 1
                best[rank], voters[rank] = square, example
                worst = best[count - 1]
        for rank in range(count):
            votes[row, labels[voters[rank]]] += 1 / (rank + 1)
