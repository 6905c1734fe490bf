"""Runs one tool call: admit it, commit the intent, run it, keep the receipt."""

from isaes.investigation.case import Case
from isaes.investigation.entries import Called, Gains, Receipt
from isaes.investigation.outline import compact
from isaes.investigation.purposes import offered
from isaes.investigation.tools.tool import AnyTool, Arguments, Done
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import ToolCall

MAX_ARGUMENT_BYTES = 256 << 10
MAX_REFUSAL_CHARACTERS = 2000


async def run_tool(case: Case, call: ToolCall) -> None:
    reserved = 0
    try:
        try:
            tool, arguments = _understand(case, call)
            if tool.vet:
                await tool.vet(case, arguments)
        except BadInput:
            await _admit(case, {})
            raise
        await _admit(case, tool.charges)
        reserved = tool.charges.get("executions", 0)
        done = await tool.run(case, arguments)
    except BadInput as refusal:
        done = _refused(case, call, refusal, reserved)
    case.budget.admit(done.charges)
    case.journal.note(
        Receipt(
            step=case.step,
            tool=call.name,
            result=compact(done.result),
            note=done.note,
            gains=done.gains,
            charges=done.charges,
        )
    )
    if done.stop:
        raise done.stop
    if done.gains.child:
        await case.widen()


def _understand(case: Case, call: ToolCall) -> tuple[AnyTool, Arguments]:
    turn, tools = case.state.last_turn, offered(case)
    if turn and turn.reply.ending != "complete":
        raise BadInput("Your reply was cut off, so this call was not run. Send fewer or shorter calls.")
    if call.name not in tools:
        raise BadInput(f"There is no tool {call.name[:80]!r} under this policy; the tools are {', '.join(tools)}.")
    if len(call.arguments) > MAX_ARGUMENT_BYTES:
        raise BadInput(f"The arguments are longer than {MAX_ARGUMENT_BYTES:,} characters.")
    return tools[call.name], tools[call.name].parse(call.arguments)


async def _admit(case: Case, charges: dict[str, int]) -> None:
    """A call that a crash interrupted has been paid for already."""
    if case.state.admitted_step == case.step:
        await case.journal.intend()
    else:
        charges = {"tool_calls": 1, **charges}
        case.budget.admit(charges)
        await case.journal.intend(Called(step=case.step, charges=charges))


def _refused(case: Case, call: ToolCall, refusal: BadInput, reserved_executions: int) -> Done:
    """It costs its tool call, and no execution: a misspelt column has computed nothing."""
    # The refusal itself may quote an invented number, so the report says only that there was one.
    tool = call.name if call.name in offered(case) else None
    text = f"A call to {tool or 'an unknown tool'} was refused"
    decision = Decision(step=case.step, kind="refusal", text=text, tool=tool)
    cause = str(refusal)
    if len(cause) > MAX_REFUSAL_CHARACTERS:
        cause = f"{cause[:MAX_REFUSAL_CHARACTERS]}... (cut short)"
    refund = {"executions": -reserved_executions} if reserved_executions else {}
    return Done({"error": cause}, f"{text}: {cause}", Gains(decision=decision), refund)
