"""What a trial makes of an MCP session: its upkeep, and a fault that breaks it."""

from ..endpoints import endpoint_of, route_of
from ..log import Exchange, Log
from ..wire.mcp import Piped, is_message, is_upkeep, session_in
from ..wire.messages import Request


def goes_unlogged(log: Log, request: Request, is_in_node: bool) -> bool:
    """A client may shake hands and list tools around each call. Only the call is an exchange."""
    if not is_in_node and isinstance(request, Piped):
        log.count("held", request.session)
    if not is_in_node or not is_upkeep(request):
        return not is_in_node
    # A saved trial may strike it all the same.
    names = (endpoint_of(request, log.issued), route_of(request, log.issued))
    return not any(fault.endpoint in names for fault in log.point.faults)


def is_left_waiting(sent: Exchange) -> bool:
    """The SDK passes over some failures, such as a reply that is cut short, and waits on."""
    ending, request = sent.fault.ending, sent.request
    is_passed_over = ending == "truncated" or (sent.disturbed and session_in(request.url))
    return ending == "hang" or bool(is_passed_over and is_message(request))


def has_lost_its_session(log: Log) -> bool:
    """Has a server died that a factory started? LangGraph's server calls one for each run."""
    lost = (sent for sent in log.exchanges if sent.fault.ending == "closed")
    requests = (sent.request for sent in lost if sent.attempt.process == log.process)
    return any(isinstance(it, Piped) and log.counts["held", it.session] for it in requests)
