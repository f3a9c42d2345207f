"""ask_question: a stored question to the user, routed like an approval."""

from typing import Annotated

from pydantic import Field

from agentls.policy.access import Access
from agentls.tools.base import Args, Plan, ToolContext, ToolResult, TypedTool
from agentls_protocol.approvals import Answer


class AskQuestionArgs(Args):
    question: Annotated[str, Field(min_length=1, max_length=4000)]
    options: Annotated[list[Annotated[str, Field(max_length=500)]], Field(max_length=12)] = []


class AskQuestion(TypedTool[AskQuestionArgs]):
    name = "ask_question"
    description = (
        "Ask the user something that you cannot find out yourself, and wait for the answer. "
        "`options` are answers to pick from."
    )
    args = AskQuestionArgs

    async def access(self, args: AskQuestionArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Ask: {args.question}")

    async def plan(self, args: AskQuestionArgs, context: ToolContext) -> Plan:
        async def relay(answer: Answer) -> ToolResult:
            return ToolResult(f"The user answered: {answer.answer}")

        return Plan(relay, question=args.question, options=args.options or None)
