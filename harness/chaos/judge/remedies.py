"""What to do about a request's failure, in terms that its node and its client can follow.

No remedy names a node: advice with the same remedy has one cause, and is told once.
"""

from typing import Literal

from ..llm import prompt_in
from ..log import Attempt, Exchange, Log
from ..wire.mcp import is_message
from .models import is_model_call

Role = Literal["node", "closed", "tool", "agent-tool", "agent-model", "react-model"]
"""A node or task that takes policies, or one that does not; a `ToolNode`; those of an agent."""
Sdk = Literal["stainless", "langchain-gemini", "gemini", ""]
"""OpenAI's and Anthropic's SDKs, and several others, are generated alike by Stainless."""

TELL = "Let the error reach the engine, or record the failure in the state."
ASK_AGAIN = (
    "If the turn should go on, ask again first: with_retry() on the chain that parses, or a "
    'ToolMessage with status="error" for a wrong call.'
)
LEAVE_LOOP = "Give the loop a way out for such an answer, or count its rounds in the state."
RUN_EACH_CALL = (
    "Run each of tool_calls, as ToolNode does, or tell the model which was not run. "
    "Or ask for one at a time: bind_tools(tools, parallel_tool_calls=False)."
)

_CREATE_AGENT = "langchain.agents.factory"
_CREATE_REACT_AGENT = "langgraph.prebuilt.chat_agent_executor"
_TOOL_NODE = "langgraph.prebuilt.tool_node"
# What comes of reading an error's body as if it were the answer.
_MISREAD = ("AttributeError", "IndexError", "KeyError", "TypeError", "ValidationError")
_THOSE = "retry_on accepts just those failures"
_RETRY: dict[Role, str] = {
    "node": f"Give the node or task a retry_policy whose {_THOSE}.",
    "closed": "Retry in the node's own code, since it takes no retry policy.",
    "tool": "Retry inside the tool, or tell the model: ToolNode(tools, handle_tool_errors=True).",
    "agent-tool": f"Give the agent a ToolRetryMiddleware whose {_THOSE}.",
    "agent-model": 'Give the agent a ModelRetryMiddleware(on_failure="error").',
    "react-model": 'Move to create_agent, with a ModelRetryMiddleware(on_failure="error").',
}


def role_of(attempt: Attempt, log: Log) -> Role:
    graph = attempt.node.rpartition("/")[0]
    makers = {it.module for it in log.attempts if it.node.rpartition("/")[0] == graph}
    if attempt.module == _TOOL_NODE:
        return "agent-tool" if _CREATE_AGENT in makers else "tool"
    if attempt.module == _CREATE_AGENT:
        return "agent-model"
    if attempt.module == _CREATE_REACT_AGENT:
        return "react-model"
    is_closed = attempt.is_handler or makers & {_CREATE_AGENT, _CREATE_REACT_AGENT}
    return "closed" if is_closed else "node"


def is_models_tool(sent: Exchange, log: Log) -> bool:
    """Does it come from a tool that a model called, and whose result the model will read?"""
    if sent.attempt.module == _TOOL_NODE:
        return True
    name, prompts = f'"{sent.tool.name}"'.encode(), filter(is_model_call, log.exchanges)
    return bool(sent.tool.name) and any(name in it.request.body for it in prompts)


def _is_librarys_tool(sent: Exchange, log: Log) -> bool:
    """A model may have called it, or the node's own code."""
    is_langchains = any(site.module.startswith("langchain_") for site in sent.request.sites[:1])
    is_its = (is_langchains and sent.tool.name) or (not sent.stack and is_models_tool(sent, log))
    return bool(is_its) and not is_model_call(sent)


def _sdk_of(sent: Exchange) -> Sdk:
    headers = sent.request.headers
    if not is_model_call(sent):
        return ""
    if "x-stainless-lang" in headers:
        return "stainless"
    agent = headers.get("user-agent", "")
    if "google-genai-sdk" in agent:
        return "langchain-gemini" if "langchain" in agent else "gemini"
    return ""


def for_no_retry(sent: Exchange, log: Log) -> str:
    own = sent.attempt
    if _sdk_of(sent) == "stainless" and not (own.has_retry and own.how == "raised"):
        return "Let the model's client retry, with max_retries=2."
    role = role_of(own, log)
    if own.how != "raised":
        policy = ", or raise each such failure to a retry_policy that accepts it" * (role == "node")
        cause = "The node can carry on without raising, and then no retry policy runs."
        return f"{cause} Retry in its own code{policy}."
    remedy = "Add those failures to the retry policy's retry_on." if own.has_retry else _RETRY[role]
    is_misread = sent.fault.status and own.error.startswith(_MISREAD)
    if is_misread and _is_librarys_tool(sent, log):
        return f"The tool returns its error, so look for that in its result, and raise. {remedy}"
    return f"Check the status, as with raise_for_status(). {remedy}" if is_misread else remedy


def for_needless_retry(sent: Exchange, log: Log, is_by_policy: bool) -> str:
    role = role_of(sent.attempt, log)
    if is_by_policy:
        where = "the retry policy's retry_on"
    elif role == "agent-tool":
        where = "ToolRetryMiddleware's retry_on, or the tool's own retries,"
    elif role == "agent-model":
        where = "ModelRetryMiddleware's retry_on"
    elif _sdk_of(sent):
        where = "with_retry's retry_if_exception_type, or your own retries,"
    else:
        where = "the retries in your code or its client"
    return f"Limit {where} to 429, 5xx and connection errors."


def for_multiplied_retries(sent: Exchange) -> str:
    how = {
        "stainless": "give the model's client max_retries=0",
        "langchain-gemini": "give the model max_retries=1, which for Gemini means one try",
    }.get(_sdk_of(sent), "turn off the retries in your code or its client")
    return f"Retry in one place: {how}, or drop the retry policy."


def for_no_timeout(sent: Exchange, log: Log) -> str:
    sdk, is_embedding = _sdk_of(sent), "embed" in sent.request.path.rpartition("/")[2].lower()
    if is_message(sent.request):
        return (
            "Give the MCP session a read_timeout_seconds, as with the connection's "
            '"session_kwargs": {"read_timeout_seconds": timedelta(seconds=60)}.'
        )
    if sdk == "gemini":
        return 'Give the client a timeout, as in genai.Client(http_options={"timeout": 60_000}).'
    if sdk == "stainless" and is_embedding:
        return "Give the embeddings a timeout, as in OpenAIEmbeddings(timeout=60)."
    if sdk and not is_embedding:
        return "Give the model a timeout where it is made, as in init_chat_model(..., timeout=60)."
    if sdk:
        return "These embeddings take no timeout, so await them under asyncio.timeout(60)."
    if _is_librarys_tool(sent, log):
        return "The tool is a library's. Give it a timeout, or put one of your own in its place."
    return "Give the request, or the client that sends it, a timeout."


def for_silence(sent: Exchange, log: Log) -> str:
    if is_models_tool(sent, log):
        return "Let the tool raise, or return the error for the model to read."
    return TELL


def _is_agents(sent: Exchange, log: Log) -> bool:
    return role_of(sent.attempt, log) == "agent-model"


def for_failed_answer(bad: Exchange, culprit: Attempt | None, log: Log, is_parser: bool) -> str:
    role, kind = role_of(culprit or bad.attempt, log), bad.fault.name
    if role == "agent-tool":
        return "Give the agent a ToolErrorMiddleware, so that the model reads the tool's error."
    if role == "tool":
        return "Let the model read the tool's error: ToolNode(tools, handle_tool_errors=True)."
    if is_parser and role == "agent-model":
        return "Use response_format=ToolStrategy(schema, handle_errors=True), which asks again."
    if is_parser:
        return (
            "Ask again, as with with_structured_output(schema).with_retry(), or catch the error "
            "and fall back. With include_raw=True, look at parsing_error."
        )
    if kind == "doubled":
        return RUN_EACH_CALL
    prompt = prompt_in(bad.request, bad.answer)
    may_choose = prompt and prompt.tools and prompt.tool_choice == "auto"
    if kind == "unknown-tool" or (kind == "bad-arguments" and may_choose):
        return (
            'Answer a call whose name or arguments are wrong with a ToolMessage(status="error"), '
            "as ToolNode does, and look at invalid_tool_calls."
        )
    return (
        "Check the answer before you use it: tool_calls can be empty, text need not parse, and "
        "with_structured_output can give None. Then ask again, fall back, or raise a clear error."
    )


def for_accepted_answer(bad: Exchange, log: Log) -> str:
    what = {
        "empty": "that the answer has text or tool_calls",
        "capped": "finish_reason in response_metadata (stop_reason for Anthropic)",
    }.get(bad.fault.name, "for invalid_tool_calls, and that the answer has the form you asked for")
    if _is_agents(bad, log):
        return (
            f"In a wrap_model_call middleware, check {what}, and call the handler again or raise."
        )
    return f"Check {what}. Then ask again, raise, or record the failure in the state."


def for_doubled_call(bad: Exchange, log: Log) -> str:
    how = (
        'request.override(model_settings={"parallel_tool_calls": False}) in wrap_model_call'
        if _is_agents(bad, log)
        else "bind_tools(tools, parallel_tool_calls=False)"
    )
    one_call = f", or ask for one call at a time with {how}" * ("gemini" not in _sdk_of(bad))
    return f"If twice is never meant, derive the idempotency key from the arguments{one_call}."
