"""Records an agent run turn by turn, as MJ 6.2 does."""

from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from explorer.demo import calls, messages, origins, payload_changes
from explorer.demo.calls import CallResult
from explorer.demo.context import Context
from explorer.demo.definitions import Action, ForEach, While, get_step_type
from explorer.demo.models import LARGE_MODEL, Model
from explorer.demo.rows import Row, serialize_json
from explorer.demo.steps import StepRecorder

SHARED_TEMPLATE_NAME = "Loop Agent Type: System Prompt"

_TOKEN_COLUMNS = {  # from the run's column to the prompt run's column that it sums
    "TotalTokensUsed": "TokensUsed",
    "TotalPromptTokensUsed": "TokensPrompt",
    "TotalCompletionTokensUsed": "TokensCompletion",
    "TotalCacheReadTokensUsed": "TokensCacheRead",
    "TotalCacheWriteTokensUsed": "TokensCacheWrite",
}


class AgentRun:
    """A run that is `Running` from construction until `end_run`.

    Each method that takes `reasoning` records one turn: a `Prompt` step and the steps that execute
    its decision. `changes` are the top-level payload values that the model sets in that turn.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        request: str | list[Row],
        payload: Row | None = None,
        *,
        model: Model = LARGE_MODEL,
        history: Sequence[Row] = (),
        parent_hierarchy: Sequence[str] = (),
        read_only_keys: Collection[str] = (),
        added_rules: str = "",
        **columns: Any,
    ) -> None:
        self.context, self.name, self.model, self.payload = context, name, model, payload
        self._chat_history = [*history, messages.build_user_message(request)]
        self.conversation = list(self._chat_history)  # also receives the results of each turn
        self.agent_id = context.rows.get_or_add_named_row("AIAgent", name)
        self.cost = Decimal(0)
        self._rows = context.rows
        self.hierarchy = [*parent_hierarchy, name]
        self._read_only_keys = read_only_keys
        self._added_rules = added_rules
        self._system_message = messages.build_system_message(name, added_rules)
        self._prompt_name = f"{name} Instructions"
        self.token_totals: Counter[str] = Counter()
        self.turn_count = 0
        self._retry_context: Row = {}
        self._request_id: str | None = None
        self.id = self._rows.add_run(
            name,
            Status="Running",
            StartedAt=context.now,
            UserID=context.user_id,
            StartingPayload=payload,
            **{"ContinuationDepth": 0} | columns,
        )
        self.steps = StepRecorder(context, self.id, self.hierarchy)
        self.steps.record_validation()

    def call_action(
        self, reasoning: str, action: Action, changes: Row | None = None, **call_options: Any
    ) -> None:
        """The outputs of `action` reach the conversation, but not the payload."""
        self.record_turn(reasoning, _propose_action(action), changes, **call_options)
        input_data, action_result = self._execute_action(action, self.payload or {})
        self.conversation += messages.build_action_messages(input_data, action_result)
        self._retry_context = {"reason": "Reviewing the result of 1 action"}

    def call_native_tool(self, text: str, action: Action) -> None:
        """The model replies with `text` and a tool call, instead of JSON."""
        mode: Row = {"ToolCallingMode": "Native"}
        step_id = self.record_turn(text, _propose_action(action), Result=text, **mode)
        self._rows.update_row(step_id, NativeToolCallCount=1, NativeToolResultsSent=True, **mode)
        step_data = self._execute_action(action, self.payload or {})
        self.conversation += messages.build_tool_messages(text, f"call_{step_id[:8]}", *step_data)

    def record_truncated_turn(self, reasoning: str, changes: Row, length: int) -> None:
        """The reply that sets `changes` is cut off after `length` characters, and is rejected."""
        error = "The response is not valid JSON: unterminated string."
        change_request = payload_changes.build_change_request(self.payload or {}, changes)
        reply = {
            "taskComplete": True,
            "reasoning": reasoning,
            "payloadChangeRequest": change_request,
        }
        decision = {"step": "Retry", "errorMessage": error}
        self.record_turn(
            reasoning, None, decision=decision, truncated_text=serialize_json(reply)[:length]
        )
        self.conversation.append(messages.build_retry_message(error))

    def compact_first_result(self, length: int) -> None:
        """Later turns receive only `length` characters of the first action's result."""
        index = len(self._chat_history) + 1
        self.conversation[index] = messages.compact_message(self.conversation[index], length)

    def start_action(self, reasoning: str, action: Action, changes: Row | None = None) -> None:
        """Leaves the run `Running`, in the middle of `action`."""
        self.record_turn(reasoning, _propose_action(action), changes)
        step_id, _ = self._start_action_step(action, self.payload or {})
        log_id = calls.record_action(self.context, action, self.payload or {}).log_id
        self._rows.update_row(
            log_id, EndedAt=None, ResultCode=None, Message=None, ResultParams=None
        )
        self._rows.update_row(step_id, TargetLogID=log_id)

    def call_unknown_action(self, reasoning: str, action: Action) -> None:
        """MJ rejects the decision, because the agent has no such `action`."""
        error = f"This agent has no active action named '{action.name}'."
        decision = {"step": "Retry", "errorMessage": error}
        self.record_turn(reasoning, _propose_action(action), decision=decision)
        self.conversation.append(messages.build_retry_message(error))

    def run_loop(self, reasoning: str, loop: ForEach | While, changes: Row | None = None) -> None:
        """Runs `loop`, whose bodies must be actions, as a step with a child per iteration."""
        step_type, settings = get_step_type(loop), loop.build_settings()
        self.record_turn(reasoning, {"type": step_type, **settings}, changes)
        if isinstance(loop, ForEach):
            name = f"ForEach: payload.{loop.collection_key} ({len(loop.bodies)} items)"
            input_data, output_data = settings | {"count": len(loop.bodies)}, {}
        else:
            name = f"While: {loop.condition}"
            input_data, output_data = settings, {"iterations": len(loop.executed_bodies)}
        step_id = self.steps.start_step(step_type, name, input_data, self.payload)
        action_results = []
        for index, action in enumerate(loop.executed_bodies):
            assert isinstance(action, Action)
            variables = loop.bind_variables(self.payload or {}, index)
            action_results.append(self._execute_action(action, variables, ParentID=step_id)[1])
        results = [{"step": "Retry", "priorStepResult": [result]} for result in action_results]
        summary = {"results": results, "errors": [], "finalPayload": self.payload}
        self.steps.end_step(step_id, summary | output_data, self.payload)
        self.conversation.append(
            messages.build_loop_message(
                step_type, loop.bodies[0].name, action_results, self.turn_count
            )
        )
        self._retry_context = {"instructions": f"The {step_type} loop has ended."}

    def complete_task(
        self, reasoning: str, message: str, changes: Row | None = None, **call_options: Any
    ) -> None:
        decision = {"step": "Success", "terminate": True, "reasoning": reasoning}
        self.record_turn(reasoning, None, changes, message, decision, **call_options)
        self.end_run("Completed", FinalStep="Success", Message=message)

    def submit_invalid_payload(
        self, reasoning: str, message: str, changes: Row, validation_error: str
    ) -> None:
        """The model reports completion, and MJ rejects its final payload."""
        instructions = f"Final payload validation failed:\n1. {validation_error}"
        decision = {"step": "Retry", "retryInstructions": instructions}
        self._rows.update_row(
            self.record_turn(reasoning, None, changes, message, decision),
            FinalPayloadValidationResult="Retry",
            FinalPayloadValidationMessages=validation_error,
        )
        self.conversation.append(messages.build_retry_message(instructions))
        self._retry_context = {"instructions": instructions}

    def reply_to_user(self, reasoning: str, message: str, changes: Row | None = None) -> None:
        """Ends the run with `Chat`, for which MJ opens an `AIAgentRequest`."""
        decision = {"step": "Chat", "terminate": True, "reasoning": reasoning}
        step_id = self.record_turn(reasoning, {"type": "Chat"}, changes, message, decision)
        self._request_id = self._rows.add_row(
            "AIAgentRequest",
            AgentID=self.agent_id,
            Status="Requested",
            Request=message,
            RequestedAt=self.context.now,
            RequestForUserID=self.context.user_id,
            OriginatingAgentRunID=self.id,
            OriginatingAgentRunStepID=step_id,
        )
        self.end_run("AwaitingFeedback", FinalStep="Chat", Message=message)

    def resume_conversation(self, response: str, attachment: Row | None = None) -> "AgentRun":
        """Answers the request of `reply_to_user`, and returns the run that continues from it."""
        assert self._request_id
        row = self._rows.get_row(self.id)
        responded_at = self.context.advance_clock(70)
        next_run = AgentRun(
            self.context,
            self.name,
            [{"type": "text", "content": response}, attachment] if attachment else response,
            self.payload,
            model=self.model,
            history=[*self._chat_history, {"role": "assistant", "content": row["Message"]}],
            added_rules=self._added_rules,
            LastRunID=self.id,
            **origins.add_chat_message(
                self.context, row["ConversationID"], response, len(self._chat_history) + 2
            ),
        )
        self._rows.update_row(
            self._request_id,
            Status="Responded",
            Response=response,
            ResponseByUserID=self.context.user_id,
            RespondedAt=responded_at,
            ResumingAgentRunID=next_run.id,
        )
        return next_run

    def record_refused_turn(self, error: str) -> None:
        """The vendor refuses the model call, which fails the run."""
        step_id, request = self._start_prompt_step()
        call = calls.record_refused_call(
            self.context, SHARED_TEMPLATE_NAME, request, self.model, error, **self._prompt_columns
        )
        self.steps.end_step(step_id, None, None, call)
        self.end_run("Failed", FinalStep="Failed", ErrorMessage=error)

    def record_turn(
        self,
        reasoning: str,
        next_step: Row | None,
        changes: Row | None = None,
        message: str | None = None,
        decision: Row | None = None,
        **call_options: Any,
    ) -> str:
        """Records a `Prompt` step and its model call, and returns the step's ID.

        `next_step` is the model's proposal, or None for completion. `decision` is what MJ made of
        it; by default MJ accepts it. `call_options` are passed to `record_model_call`.
        """
        step_id, request = self._start_prompt_step()
        content: Row = {"message": message} if message else {}
        if changes:
            change_request = payload_changes.build_change_request(self.payload or {}, changes)
            content["payloadChangeRequest"] = change_request
        result = {"taskComplete": next_step is None, "reasoning": reasoning, **content}
        if next_step:
            result["nextStep"] = next_step
            decision = decision or {
                "step" if key == "type" else key: value for key, value in next_step.items()
            }
        call_options.setdefault("is_cache_warm", self.turn_count > 1)
        call = calls.record_model_call(
            self.context,
            SHARED_TEMPLATE_NAME,
            request,
            result,
            self.model,
            **self._prompt_columns | call_options,
        )
        defaults = {"terminate": False, "reasoning": "Proceeding to the next step"}
        output_data = {"nextStep": defaults | (decision or {}) | content}
        if changes:
            self.payload, output_data["payloadChangeResult"] = payload_changes.apply_model_changes(
                self.payload or {}, changes, self._read_only_keys, self.context.now
            )
        self.steps.end_step(step_id, output_data, self.payload, call)
        self.cost += call.cost
        for run_column, prompt_column in _TOKEN_COLUMNS.items():
            self.token_totals[run_column] += self._rows.get_row(call.log_id)[prompt_column]
        return step_id

    def end_run(self, status: str, **columns: Any) -> None:
        """Sets `status` and the run's totals. `CompletedAt` stays NULL if `status` is `Paused`."""
        end = self.context.advance_clock(0.02)
        self._rows.update_row(
            self.id,
            Status=status,
            Success=status not in ("Failed", "Cancelled"),
            CompletedAt=None if status == "Paused" else end,
            FinalPayload=self.payload,
            Result=self.payload,
            TotalPromptIterations=self.turn_count,
            TotalCost=self.cost,
            **self.token_totals,
            **columns,
        )
        if reply_id := self._rows.get_row(self.id).get("ConversationDetailID"):
            self._rows.update_row(
                reply_id,
                AgentID=self.agent_id,
                Status="Error" if status == "Failed" else "Complete",
                Message=columns.get("Message") or columns.get("ErrorMessage"),
            )

    @property
    def result(self) -> CallResult:
        error = self._rows.get_row(self.id).get("ErrorMessage")
        return CallResult("agentRunID", self.id, self.payload or {}, error, self.cost)

    @property
    def _prompt_columns(self) -> Row:
        child_prompt_id = self._rows.get_or_add_named_row("AIPrompt", self._prompt_name)
        return {"AgentID": self.agent_id, "ChildPromptID": child_prompt_id}

    def _start_prompt_step(self) -> tuple[str, list[Row]]:
        """Returns the new step's ID and the messages to send to the model."""
        self.turn_count += 1
        self.conversation = [
            message
            for message in self.conversation
            if not messages.is_expired(message, self.turn_count)
        ]
        prompt_id = self._prompt_columns["ChildPromptID"]
        input_data = {
            "promptId": prompt_id,
            "promptName": self._prompt_name,
            "isRetry": self.turn_count > 1,
            **({"retryContext": self._retry_context} if self.turn_count > 1 else {}),
            "conversationMessages": self.conversation,
        }
        self._retry_context = {}
        step_id = self.steps.start_step(
            "Prompt", "Execute Agent Prompt", input_data, self.payload, TargetID=prompt_id
        )
        state = messages.build_runtime_state_message(self.context.now, self.payload)
        return step_id, [self._system_message, *self.conversation, state]

    def _start_action_step(self, action: Action, variables: Row, **columns: Any) -> tuple[str, Row]:
        """Returns the new step's ID and its `InputData`."""
        inputs = calls.resolve_inputs(action, variables)
        input_data = {"actionName": action.name, "actionParams": inputs}
        columns["TargetID"] = self._rows.get_or_add_named_row("Action", action.name)
        name = f"Execute Action: {action.name}"
        step_id = self.steps.start_step("Actions", name, input_data, self.payload, **columns)
        return step_id, input_data

    def _execute_action(self, action: Action, variables: Row, **columns: Any) -> tuple[Row, Row]:
        """Records an `Actions` step, and returns its `InputData` and its `actionResult`."""
        step_id, input_data = self._start_action_step(action, variables, **columns)
        call = calls.record_action(self.context, action, variables)
        log = self._rows.get_row(call.log_id)
        action_result = {
            "success": not call.error,
            "resultCode": log["ResultCode"],
            "message": log["Message"],
            "parameters": calls.build_parameters(call.inputs, "Input")
            + calls.build_parameters(call.output, "Output"),
        }
        self.steps.end_step(step_id, {"actionResult": action_result}, self.payload, call)
        return input_data, action_result


def _propose_action(action: Action) -> Row:
    return {"type": "Actions", "actions": [{"name": action.name, "params": action.inputs}]}
