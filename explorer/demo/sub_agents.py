"""Records the turns in which an agent run delegates to sub-agents."""

from collections.abc import Mapping

from explorer.demo import messages, payload_changes
from explorer.demo.agents import AgentRun
from explorer.demo.context import Context
from explorer.demo.definitions import Agent
from explorer.demo.rows import Row


def call_sub_agent(
    run: AgentRun,
    reasoning: str,
    agent: Agent,
    changes: Row | None = None,
    *,
    upstream_keys: list[str] | None = None,
) -> None:
    """Merges `upstream_keys` (by default all keys) of the sub-agent's final payload."""
    next_step = {"type": "Sub-Agent", "subAgent": _build_sub_agent_request(agent)}
    run.record_turn(reasoning, next_step, changes)
    run.conversation.append(messages.build_delegation_message(agent))
    step_id = _start_sub_agent_step(run, "Execute Sub-Agent", agent)
    child = _run_sub_agent(run, run.context, agent, run.payload)
    run.payload, change_result = payload_changes.merge_sub_agent_payload(
        run.payload or {}, agent.name, child.payload or {}, upstream_keys, run.context.now
    )
    output_data = _build_sub_agent_output(child) | {"payloadChangeResult": change_result}
    run.steps.end_step(step_id, output_data, run.payload, child.result)
    run.conversation.append(
        messages.build_sub_agent_message(agent.name, child.agent_id, child.payload, run.turn_count)
    )


def call_parallel_sub_agents(
    run: AgentRun, reasoning: str, agents_by_key: Mapping[str, Agent]
) -> None:
    """Each sub-agent is scoped to its payload key, and its step stores only that key."""
    agents, payload = list(agents_by_key.values()), run.payload or {}
    requests = [_build_sub_agent_request(agent) for agent in agents]
    run.record_turn(reasoning, {"type": "Sub-Agent", "subAgents": requests})
    run.conversation += map(messages.build_delegation_message, agents)
    step_ids = [_start_sub_agent_step(run, "Execute Parallel Sub-Agent", agent) for agent in agents]
    children = {
        key: _run_sub_agent(run, run.context.fork_branch(), agent, payload[key])
        for key, agent in agents_by_key.items()
    }
    run.context.now = max(child.context.now for child in children.values())
    for step_id, (key, child) in zip(step_ids, children.items(), strict=True):
        output_data = _build_sub_agent_output(child)
        run.steps.end_step(step_id, output_data, {key: child.payload}, child.result)
    run.payload = payload | {key: child.payload for key, child in children.items()}
    run.conversation.append(messages.build_parallel_sub_agents_message(agents))


def _start_sub_agent_step(run: AgentRun, name_prefix: str, agent: Agent) -> str:
    input_data = {
        "agentName": run.name,
        "subAgentName": agent.name,
        "message": agent.request,
        "terminateAfter": False,
        "conversationMessages": run.conversation,
        "parentAgentHierarchy": run.hierarchy,
    }
    name, agent_id = (
        f"{name_prefix}: {agent.name}",
        run.context.rows.get_or_add_named_row("AIAgent", agent.name),
    )
    return run.steps.start_step("Sub-Agent", name, input_data, run.payload, TargetID=agent_id)


def _run_sub_agent(run: AgentRun, context: Context, agent: Agent, payload: Row | None) -> AgentRun:
    child = AgentRun(
        context,
        agent.name,
        agent.request,
        payload,
        model=agent.model,
        parent_hierarchy=run.hierarchy,
        ParentRunID=run.id,
    )
    agent.script(child)
    run.cost += child.cost
    run.token_totals.update(child.token_totals)
    return child


def _build_sub_agent_request(agent: Agent) -> Row:
    return {"name": agent.name, "message": agent.request, "terminateAfter": False}


def _build_sub_agent_output(child: AgentRun) -> Row:
    summary = {"success": True, "finalStep": "Success", "stepCount": child.steps.step_count}
    return {"subAgentResult": summary, "shouldTerminate": False, "nextStep": "retry"}
