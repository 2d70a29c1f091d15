"""Records action calls and model calls in MJ's log tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any

from explorer.demo.context import Context, format_timestamp
from explorer.demo.definitions import TIMEOUT_SECONDS_BY_ERROR, Action, Prompt
from explorer.demo.messages import build_template_message
from explorer.demo.models import Model
from explorer.demo.rows import Row, serialize_json

_REDACTED_PARAMETERS = {"ApiKey"}
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class CallResult:
    """The result of an action, a prompt or an agent run."""

    pointer_key: str  # the key under which a task or an iteration stores `log_id`
    log_id: str
    output: Row
    error: str | None = None
    cost: Decimal = Decimal(0)
    inputs: Row = field(default_factory=dict)  # an action's resolved parameters


def record_action(context: Context, action: Action, payload: Row) -> CallResult:
    """Adds the `ActionExecutionLog` row of `action`, resolving its inputs against `payload`."""
    inputs = resolve_inputs(action, payload)
    input_parameters = build_parameters(inputs, "Input", _REDACTED_PARAMETERS)
    log_id = context.rows.add_action_log(
        action.name,
        UserID=context.user_id,
        StartedAt=context.now,
        EndedAt=context.advance_clock(
            action.seconds, TIMEOUT_SECONDS_BY_ERROR.get(action.error or "", 0)
        ),
        Params=input_parameters,
        ResultParams=input_parameters + build_parameters(action.outputs, "Output"),
        ResultCode="FAILED" if action.error else "SUCCESS",
        Message=action.error or f"{action.name} completed.",
    )
    if action.is_log_purged:
        context.rows.tables["ActionExecutionLog"].pop()
    output = dict(action.outputs)
    if action.has_circular_output:
        output["request"] = {"response": output}
    return CallResult("actionLogID", log_id, output, action.error, inputs=inputs)


def resolve_inputs(action: Action, payload: Row) -> Row:
    """Returns `action.inputs` with each "payload.…" path replaced by its value in `payload`."""
    return {
        name: reduce(getitem, value.split(".")[1:], payload)
        if isinstance(value, str) and value.startswith("payload.")
        else value
        for name, value in action.inputs.items()
    }


def build_parameters(
    values: Row, direction: str, redacted_names: set[str] | None = None
) -> list[Row]:
    parameters = []
    for name, value in values.items():
        content = {"Value": value}
        if redacted_names and name in redacted_names:
            byte_length = len(serialize_json(value).encode())
            content = {"Logged": False, "Reason": "ParamLogValueFalse", "ByteLength": byte_length}
        parameters.append({"Name": name, **content, "Type": direction})
    return parameters


def record_prompt(context: Context, prompt: Prompt, payload: Row) -> CallResult:
    """Adds the `AIPromptRun` rows of `prompt`, rendering its template with `payload`."""
    messages = [build_template_message(prompt, payload)]
    start = context.now
    call = record_model_call(
        context,
        prompt.name,
        messages,
        prompt.result,
        prompt.model,
        attempt_errors=[prompt.validation_error],
    )
    if prompt.parallel_results:
        # The parent row repeats the figures of the selected child.
        results = {prompt.model: prompt.result, **prompt.parallel_results}
        for order, (model, result) in enumerate(results.items()):
            branch = context.fork_branch(start)
            record_model_call(
                branch,
                prompt.name,
                messages,
                result,
                model,
                RunType="ParallelChild",
                ParentID=call.log_id,
                ExecutionOrder=order,
                WasSelectedResult=model is prompt.model,
            )
            context.now = max(context.now, branch.now)
        context.rows.update_row(
            call.log_id,
            RunType="ParallelParent",
            CompletedAt=context.now,
            ExecutionTimeMS=context.get_elapsed_ms(start),
        )
    return call


def record_model_call(
    context: Context,
    prompt_name: str,
    messages: list[Row],
    result: Row,
    model: Model,
    *,
    attempt_errors: Sequence[str | None] = (None,),
    is_cache_warm: bool = False,
    truncated_text: str | None = None,
    **columns: Any,
) -> CallResult:
    """Adds one `AIPromptRun` row. `attempt_errors` has each attempt's validation error, or None.

    A failed validation fails the row but not the returned result, as in MJ's `Warn` mode.
    `truncated_text` is stored instead of `result`, as a reply that reached the output limit.
    """
    result_text, attempt_count = truncated_text or serialize_json(result), len(attempt_errors)
    message_tokens = [_estimate_tokens(message["content"]) for message in messages]
    cached_tokens = message_tokens[0] if model.has_prompt_cache and len(messages) > 1 else 0
    read_tokens, write_tokens = (cached_tokens, 0) if is_cache_warm else (0, cached_tokens)
    input_tokens = (sum(message_tokens) - cached_tokens) * attempt_count
    output_tokens = _estimate_tokens(result_text) * attempt_count
    cost = model.compute_cost(input_tokens, output_tokens, read_tokens, write_tokens)
    log_id = _add_prompt_run(
        context,
        prompt_name,
        messages,
        model,
        cost,
        0.9 + output_tokens / model.tokens_per_second,
        Result=result_text,
        CostCurrency=None if cost is None else "USD",
        TokensUsed=input_tokens + output_tokens,
        TokensPrompt=input_tokens,
        TokensCompletion=output_tokens,
        TokensCacheRead=read_tokens,
        TokensCacheWrite=write_tokens,
        ModelSpecificResponseDetails=_build_response_details(model, bool(truncated_text)),
    )
    context.rows.update_row(log_id, **_build_validation_columns(context, attempt_errors) | columns)
    return CallResult("promptRunID", log_id, result, cost=cost or Decimal(0))


def record_refused_call(
    context: Context,
    prompt_name: str,
    messages: list[Row],
    model: Model,
    error: str,
    **columns: Any,
) -> CallResult:
    """Adds the `AIPromptRun` row of a call that the vendor refused: no tokens and no cost."""
    log_id = _add_prompt_run(context, prompt_name, messages, model, None, 0.3, Result="")
    columns |= _build_validation_columns(context, [error])
    # MJ counts one failover attempt even where it tried no other vendor.
    columns |= build_failover_columns(context, model, error, "Authentication")
    columns |= {"ErrorMessage": "The result could not be parsed.", "ErrorDetails": error}
    context.rows.update_row(log_id, **columns)
    return CallResult("promptRunID", log_id, {}, error)


def build_failover_columns(context: Context, model: Model, error: str, error_type: str) -> Row:
    """Returns the `AIPromptRun` columns that record one failed call to `model`."""
    failure = {
        "model": context.rows.get_or_add_named_row("AIModel", model.name),
        "vendor": context.rows.get_or_add_named_row("AIVendor", model.vendor),
        "error": error,
        "errorType": error_type,
    }
    return {
        "FailoverAttempts": 1,
        "FailoverErrors": [failure],
        "FailoverDurations": [240],
        "TotalFailoverDuration": 240,
    }


def _add_prompt_run(
    context: Context,
    prompt_name: str,
    messages: list[Row],
    model: Model,
    cost: Decimal | None,
    seconds: float,
    **columns: Any,
) -> str:
    start, model_id = context.now, context.rows.get_or_add_named_row("AIModel", model.name)
    return context.rows.add_prompt_run(
        cost,
        prompt_name,
        ModelID=model_id,
        OriginalModelID=model_id,
        VendorID=context.rows.get_or_add_named_row("AIVendor", model.vendor),
        UserID=context.user_id,
        RunAt=start,
        CompletedAt=context.advance_clock(seconds),
        ExecutionTimeMS=context.get_elapsed_ms(start),
        Messages={"messages": messages},
        FailoverAttempts=0,
        **columns,
    )


def _build_response_details(model: Model, is_truncated: bool) -> Row:
    """Returns the finish reason, where the API of `model` puts it."""
    if model.name.startswith("Claude"):
        return {"stopReason": "max_tokens" if is_truncated else "end_turn"}
    if model.vendor == "Google":
        return {"raw": {"candidates": [{"finishReason": "MAX_TOKENS" if is_truncated else "STOP"}]}}
    return {"raw": {"choices": [{"finish_reason": "length" if is_truncated else "stop"}]}}


def _build_validation_columns(context: Context, attempt_errors: Sequence[str | None]) -> Row:
    timestamp, final_error = format_timestamp(context.now), attempt_errors[-1]
    attempts = [
        {"attemptNumber": number, "success": not error, "timestamp": timestamp}
        | ({"errorMessage": error, "validationErrorCount": 1} if error else {})
        for number, error in enumerate(attempt_errors, 1)
    ]
    return {
        "Status": "Failed" if final_error else "Completed",
        "Success": not final_error,
        "ErrorDetails": final_error and f"Validation failed: {final_error}",
        "ValidationBehavior": "Strict" if len(attempts) > 1 else "Warn",
        "ValidationAttempts": attempts,
        "ValidationAttemptCount": len(attempts),
        "SuccessfulValidationCount": attempt_errors.count(None),
        "FinalValidationPassed": not final_error,
        "FinalValidationError": final_error,
        "CommonValidationError": attempt_errors[0],
    }


def _estimate_tokens(content: str | list[Row]) -> int:
    return (
        len(content if isinstance(content, str) else serialize_json(content))
        // _CHARACTERS_PER_TOKEN
    )
