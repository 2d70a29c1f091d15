"""Derives from stored rows why a task was skipped or blocked, or what a node waits for."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property

from explorer.analysis.workflow.conditions import LazyJson, resolve_referenced_values
from explorer.analysis.workflow.graph import build_workflow, find_enclosing_graph, list_graphs
from explorer.analysis.workflow.task_diagnostics import TaskDiagnostics, TaskRowReader
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.status import ACTIVE_STATUSES, UNFINISHED_STATUSES, Status
from explorer.domain.task_explanation import (
    MAX_NAMED_NODES,
    EdgeCondition,
    MissingValuesReason,
    Reason,
    ReasonKind,
    ReferencedValue,
    TaskExplanation,
    TaskReason,
)
from explorer.domain.tree import Tree
from explorer.domain.workflows import Edge

_MAX_CONDITIONS = 6
_SATISFIED_STATUSES = (Status.COMPLETED, Status.SKIPPED)


def build_task_explanation(
    reader: TaskRowReader, tree: Tree, node: Node, now: datetime | None
) -> TaskExplanation:
    """Explains the status of `node`. A node that ran to its end has no reasons and reads no rows.

    Due dates, claims and heartbeats are compared with `now`, unless it is None.
    """
    if node.status not in (*UNFINISHED_STATUSES, Status.SKIPPED, Status.BLOCKED):
        return TaskExplanation()
    diagnostics = TaskDiagnostics(reader, tree, now)
    if node.kind is NodeKind.RUN and node.status is Status.RUNNING:
        return TaskExplanation(list(diagnostics.find_stale_heartbeats([node])))
    if node.kind is NodeKind.TASK and (graph := find_enclosing_graph(tree, node)):
        return _WorkflowExplainer(reader, diagnostics, tree, graph).explain_task(node)
    if node.kind is NodeKind.RUN:
        graphs = list_graphs(tree, node)
    else:
        graphs = [node] if node.kind is NodeKind.GRAPH else []
    unfinished_graphs = [graph for graph in graphs if graph.status in UNFINISHED_STATUSES]
    reasons: list[TaskReason] = []
    for graph in unfinished_graphs[:MAX_NAMED_NODES]:
        reasons += _WorkflowExplainer(reader, diagnostics, tree, graph).explain_workflow()
    return TaskExplanation(reasons)


class _WorkflowExplainer:
    """Finds reasons in one workflow's edges, input and output."""

    def __init__(
        self, reader: TaskRowReader, diagnostics: TaskDiagnostics, tree: Tree, graph: Node
    ) -> None:
        self._reader, self._diagnostics = reader, diagnostics
        self._workflow = build_workflow(tree, graph, reader.load_edges)

    def explain_workflow(self) -> Iterator[TaskReason]:
        """Yields what the workflow, which must be unfinished, waits for."""
        workflow = self._workflow
        yield from self._explain_pause()
        tasks = [task for task in workflow.tasks.values() if task.status in UNFINISHED_STATUSES]
        active_tasks = [task for task in tasks if task.status is not Status.PENDING]
        frontier = (
            active_tasks
            or [task for task in tasks if not self._list_unmet_dependencies(task)]
            or tasks
        )
        # A single waiting task is already named by its assignment.
        if frontier and [task.status for task in frontier] != [Status.WAITING]:
            yield Reason(ReasonKind.WORKFLOW_WAITING, workflow.graph, frontier)
        yield from self._diagnose_other_tasks(active_tasks)

    def explain_task(self, task: Node) -> TaskExplanation:
        if task.status in ACTIVE_STATUSES:
            return TaskExplanation(
                list(self._diagnostics.diagnose_assignment(task, is_explained_node=True))
            )
        reasons = self._list_unstarted_reasons(task)
        edges = self._list_conditional_edges(task)
        return TaskExplanation(
            [reason for index, reason in enumerate(reasons) if reason not in reasons[:index]],
            self._resolve_conditions(edges[:_MAX_CONDITIONS]),
            len(edges[_MAX_CONDITIONS:]),
        )

    def _list_unstarted_reasons(self, task: Node) -> list[TaskReason]:
        explainers = {
            Status.SKIPPED: self._explain_skipped_task,
            Status.BLOCKED: self._explain_blocked_task,
        }
        reasons = list(explainers.get(task.status, self._explain_pending_task)(task))
        if dangling_count := sum(
            edge.target_id == task.id and edge.is_prerequisite
            for edge in self._workflow.dangling_edges
        ):
            reasons.append(Reason(ReasonKind.DANGLING_DEPENDENCIES, count=dangling_count))
        if not self._workflow.are_edges_known:
            reasons.append(Reason(ReasonKind.DEPENDENCIES_UNREADABLE))
        return reasons or [Reason(ReasonKind.UNKNOWN, task)]

    def _explain_skipped_task(self, task: Node) -> Iterator[TaskReason]:
        workflow = self._workflow
        edges = workflow.get_prerequisite_edges(task)
        evaluated_edges = [
            edge for edge in edges if edge.is_conditional and self._has_source_run(edge)
        ]
        yield from map(self._explain_branch, evaluated_edges[:MAX_NAMED_NODES])
        if self._are_all_sources_skipped(task):
            upstream = workflow.iterate_upstream(task, lambda node: node.status is Status.SKIPPED)
            branch_starts = [
                node
                for node in upstream
                if node.status is Status.SKIPPED and not self._are_all_sources_skipped(node)
            ]
            yield Reason(ReasonKind.UPSTREAM_SKIPPED, nodes=branch_starts)
        message = LazyJson(self._graph_row.get("OutputPayload")).get_string("message")
        if self._workflow_input.get_value("earlyFinishedAt"):
            yield Reason(ReasonKind.EARLY_FINISH, message=message)
        elif message is not None:
            yield Reason(ReasonKind.POSSIBLE_EARLY_FINISH, message=message)

    def _explain_branch(self, edge: Edge) -> Reason:
        tasks = self._workflow.tasks
        source = tasks[edge.source_id]
        if taken_edge := self._workflow.get_taken_alternative(edge):
            return Reason(ReasonKind.ALTERNATIVE_TAKEN, source, [tasks[taken_edge.target_id]])
        targets = [
            tasks[alternative.target_id]
            for alternative in self._workflow.get_exclusive_alternatives(edge)
        ]
        if not_skipped := [task for task in targets if task.status is not Status.SKIPPED]:
            return Reason(ReasonKind.ALTERNATIVES_NOT_SKIPPED, source, not_skipped)
        if targets:
            return Reason(ReasonKind.ALL_BRANCHES_SKIPPED, source, count=len(targets) + 1)
        return Reason(ReasonKind.CONDITIONAL_EDGE, source)

    def _explain_blocked_task(self, task: Node) -> Iterator[TaskReason]:
        upstream = self._workflow.iterate_upstream(task, lambda node: node.status is Status.BLOCKED)
        causes = [node for node in upstream if node.status in (Status.FAILED, Status.CANCELLED)]
        for cause in causes[:MAX_NAMED_NODES]:
            yield Reason(ReasonKind.UPSTREAM_FAILURE, cause)
        if len(causes) > MAX_NAMED_NODES:
            yield Reason(ReasonKind.MORE_UPSTREAM_FAILURES, nodes=causes[MAX_NAMED_NODES:])
        if not causes and (unmet_dependencies := self._list_unmet_dependencies(task)):
            yield Reason(ReasonKind.BLOCKED_BY_DEPENDENCIES, nodes=unmet_dependencies)

    def _explain_pending_task(self, task: Node) -> Iterator[TaskReason]:
        workflow = self._workflow
        if workflow.graph.status not in UNFINISHED_STATUSES:
            yield Reason(ReasonKind.WORKFLOW_FINISHED, workflow.graph)
        yield from self._explain_pause()
        if unmet_dependencies := self._list_unmet_dependencies(task):
            yield from self._explain_unmet_dependencies(task, unmet_dependencies)
        elif workflow.are_edges_known and all(
            edge.target_id != task.id for edge in workflow.dangling_edges
        ):
            edges = workflow.get_prerequisite_edges(task)
            if any(edge.condition for edge in (*edges, *self._list_alternatives(edges))):
                yield Reason(ReasonKind.NOT_STARTED_WITH_CONDITION)
            else:
                yield Reason(ReasonKind.NOT_STARTED)
        yield from self._diagnostics.diagnose_assignment(task, is_explained_node=True)

    def _explain_unmet_dependencies(
        self, task: Node, unmet_dependencies: list[Node]
    ) -> Iterator[TaskReason]:
        yield Reason(ReasonKind.WAITING_FOR_DEPENDENCIES, nodes=unmet_dependencies)
        upstream = list(
            self._workflow.iterate_upstream(task, lambda node: node.status is Status.PENDING)
        )
        if task in upstream:
            yield Reason(ReasonKind.DEPENDENCY_CYCLE)
        active_tasks = [node for node in upstream if node.status in ACTIVE_STATUSES]
        direct_ids = {node.id for node in unmet_dependencies}
        if indirect_dependencies := [node for node in active_tasks if node.id not in direct_ids]:
            yield Reason(ReasonKind.WAITING_FOR_INDIRECT_DEPENDENCIES, nodes=indirect_dependencies)
        yield from self._diagnose_other_tasks(active_tasks)

    def _explain_pause(self) -> Iterator[Reason]:
        if self._workflow_input.get_value("debug", "paused") in (True, "true"):
            message = self._workflow_input.get_string("debug", "pausedReason")
            yield Reason(ReasonKind.WORKFLOW_PAUSED, message=message)

    def _diagnose_other_tasks(self, tasks: list[Node]) -> Iterator[TaskReason]:
        for task in tasks[:MAX_NAMED_NODES]:
            yield from self._diagnostics.diagnose_assignment(task, is_explained_node=False)

    def _list_alternatives(self, edges: list[Edge]) -> list[Edge]:
        return [
            alternative
            for edge in edges
            for alternative in self._workflow.get_exclusive_alternatives(edge)
        ]

    def _list_conditional_edges(self, task: Node) -> list[Edge]:
        """Returns the conditional edges into `task`, then their exclusive alternatives."""
        edges = self._workflow.get_prerequisite_edges(task)
        candidates = (*edges, *self._list_alternatives(edges[:_MAX_CONDITIONS]))
        return list(dict.fromkeys(edge for edge in candidates if edge.is_conditional))

    def _resolve_conditions(self, edges: list[Edge]) -> list[EdgeCondition]:
        ids = [edge.source_id for edge in edges if edge.condition and self._has_source_run(edge)]
        rows = self._reader.load_records("Task", ids, ["OutputPayload"])
        outputs = {task_id: LazyJson(row["OutputPayload"]) for task_id, row in rows.items()}
        return [self._resolve_condition(edge, outputs.get(edge.source_id)) for edge in edges]

    def _resolve_condition(self, edge: Edge, output: LazyJson | None) -> EdgeCondition:
        values: Sequence[ReferencedValue] = ()
        omitted_count, missing_reason = 0, None
        if edge.condition and self._reader.is_structure_only:
            missing_reason = MissingValuesReason.STRUCTURE_ONLY
        elif edge.condition and output:
            values, omitted_count = resolve_referenced_values(
                edge.condition, output, self._workflow_input
            )
        elif edge.condition:
            missing_reason = MissingValuesReason.SOURCE_NOT_RUN
        source, target = self._workflow.tasks[edge.source_id], self._workflow.tasks[edge.target_id]
        overrides = self._list_debugger_overrides(edge)
        return EdgeCondition(edge, source, target, values, omitted_count, missing_reason, overrides)

    def _list_debugger_overrides(self, edge: Edge) -> list[bool]:
        overrides = self._workflow_input.get_value("debug", "edgeOverrides")
        return [
            result == "true"
            for edge_id, result in (overrides.items() if isinstance(overrides, dict) else ())
            if edge_id.lower() == edge.id and result in ("true", "false")
        ]

    def _list_unmet_dependencies(self, task: Node) -> list[Node]:
        """Returns the direct prerequisites of `task` that are neither completed nor skipped."""
        sources = self._workflow.iterate_upstream(task, lambda _: False)
        return [source for source in sources if source.status not in _SATISFIED_STATUSES]

    def _has_source_run(self, edge: Edge) -> bool:
        ended_statuses = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)
        return self._workflow.tasks[edge.source_id].status in ended_statuses

    def _are_all_sources_skipped(self, task: Node) -> bool:
        """Returns False if `task` has no prerequisites."""
        sources = self._workflow.iterate_upstream(task, lambda _: False)
        return {source.status for source in sources} == {Status.SKIPPED}

    @cached_property
    def _graph_row(self) -> dict[str, str | None]:
        graph_id, columns = self._workflow.graph.id, ["InputPayload", "OutputPayload"]
        return self._reader.load_records("Task", [graph_id], columns).get(graph_id, {})

    @cached_property
    def _workflow_input(self) -> LazyJson:
        return LazyJson(self._graph_row.get("InputPayload"))
