"""Loads previews of a loop's iterations, and exports the iteration table."""

from collections.abc import Iterator, Sequence

from explorer.analysis.loops.iteration_previews import SAMPLE_COUNT, build_iteration_previews
from explorer.analysis.loops.iterations import IterationTable
from explorer.common.errors import ExplorerError
from explorer.common.jobs import report_progress
from explorer.domain.iteration_numbers import get_iteration_number, get_parent_loop
from explorer.domain.iteration_previews import IterationPreview
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.iteration_output import format_iterations_as_tsv
from explorer.services.masking import (
    MaskedText,
    create_output_session,
    mask_output_text,
    stream_payload_pairs,
)
from explorer.services.session import Session


def find_loop(tree: Tree, node: Node) -> Node:
    """Returns `node` if it is a loop, else the loop that it iterates, else its only loop."""
    if loop := node if node.type == "loop" else get_parent_loop(tree, node):
        return loop
    loops = [item for item in tree.get_subtree(node) if item.type == "loop"]
    if not loops:
        raise ExplorerError(f"{node.id} is not a loop, and contains none.")
    if len(loops) > 1:
        raise ExplorerError(
            f"{node.id} contains {len(loops):,} loops. Give one loop's ID, such as {loops[0].id}."
        )
    return loops[0]


def load_iteration_previews(
    session: Session, tree: Tree, loop: Node, nodes: Sequence[Node]
) -> Iterator[IterationPreview]:
    """Streams a preview for each of `nodes`, which are iterations of `loop`."""
    sample_nodes = tree.get_iterations(loop)[:SAMPLE_COUNT]
    samples = list(stream_payload_pairs(session, tree, sample_nodes))
    pairs = stream_payload_pairs(session, tree, nodes)
    yield from build_iteration_previews(nodes, pairs, samples)


def export_iteration_table(session: Session, table: IterationTable) -> MaskedText:
    """Returns the rows of `table` as tab-separated text."""
    tree, loop = table.tree, table.loop
    session = create_output_session(session, loop.id)

    def iterate_numbered_previews() -> Iterator[tuple[int | None, IterationPreview]]:
        for index, preview in enumerate(load_iteration_previews(session, tree, loop, table.rows)):
            report_progress("Copying the iterations", index + 1, len(table.rows))
            yield get_iteration_number(tree, loop, preview.node), preview

    return mask_output_text(session, format_iterations_as_tsv(tree, iterate_numbered_previews()))
