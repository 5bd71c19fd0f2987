"""Middleware with only its sync hook is how LangChain's guides write it."""

import httpx

from stepstorm.chaos import Chaos

URL = "http://127.0.0.1:9"


def test_sync_hooks_run_and_their_retry_is_judged():
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware, wrap_model_call, wrap_tool_call
    from langchain_openai import ChatOpenAI

    @wrap_model_call
    def passing(request, handler):
        return handler(request)

    @wrap_tool_call
    def retrying(request, handler):
        try:
            return handler(request)
        except httpx.HTTPError:
            return handler(request)

    def pay() -> str:
        """Charges the card."""
        return httpx.post(f"{URL}/charges", timeout=5).raise_for_status().text

    own_code = AgentMiddleware.awrap_tool_call.__code__
    model = ChatOpenAI(model="gpt-4o", api_key="key", base_url=f"{URL}/v1")
    chaos = Chaos(create_agent(model, [pay], middleware=[passing, retrying]))
    trial = chaos.run("tools:POST /charges#1:lost")
    assert [finding.check for finding in trial.findings] == ["duplicate-effect"]
    assert trial.nodes == ("model", "tools", "model")
    assert AgentMiddleware.awrap_tool_call.__code__ is own_code
