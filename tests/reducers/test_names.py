import pytest

pytestmark = pytest.mark.usefixtures("unmeasured_programs")


def test_only_the_engine_s_add_messages_may_make_up_ids(cli, project):
    source = """
        import uuid

        def add_messages(left: list[dict[str, str]], right: str):
            return [*left, {"content": right, "id": str(uuid.uuid4())}]

        def chat(left: list[dict[str, str]], right: str):
            return add_messages(left, right)
    """
    words = ("--all-functions", "--seed", "1", "--examples", "12", "--json", "r.json")
    findings = cli("reducers", project("langgraph_app.py", source), *words).report["findings"]
    assert [it["id"] for it in findings] == ["deterministic/add_messages", "deterministic/chat"]
